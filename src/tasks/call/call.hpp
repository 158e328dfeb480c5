#pragma once

#include <optional>

#include "src/core/call_scope.hpp"
#include "src/core/timer.hpp"
#include "src/core/traffic.hpp"
#include "src/io/output/checkpoint.hpp"
#include "src/io/output/folder_lock.hpp"
#include "src/io/output/outputs.hpp"
#include "src/tasks/call/context.hpp"
#include "src/tasks/options/option.hpp"
#include "src/tasks/results/own_files.hpp"

namespace symnmf {

struct PhaseSeconds {
  double load = 0;
  double build = 0;
  double solve = 0;
};

std::string host_name();

/// One run of a task, with its own options, warnings, timings and folder. All of it is collective.
class Call {
 public:
  /// Waits its turn, and throws unless each option has a value that its flag would take.
  template <class Task>
  Call(Context& context, const char* name, const Input& given, Task task)
      : Call(context, name, given) {
    Task defaults;
    OptionTable table;
    OptionTable default_table;
    add_rows(table, task);
    add_rows(default_table, defaults);
    begin(table, default_table);
  }
  static void set_origin(Context& context, Origin origin);

  /// Makes `output` this call's folder, if it is not empty. Refuses if that would replace the
  /// input, the deck, one of `also_read`, or a file that no run wrote.
  void open_folder(const std::string& output, bool resume = false,
                   std::vector<std::string> also_read = {});
  /// The same for a command that writes one file.
  void open_file(const std::filesystem::path& output);
  /// Where a streamed matrix goes; empty without a folder.
  std::filesystem::path scratch();

  /// Seconds that the slowest rank took over `work`.
  double timed(const std::function<void()>& work) const;
  /// The same for `seconds.solve`, and counts its traffic.
  void time_solve(const std::function<void()>& work);
  bool stop_requested() const { return scope_.stop_requested && scope_.stop_requested(); }
  /// In the call's folder. Once it has been asked whether to stop, a stop waits a little for it.
  Checkpoint& checkpoint(const Partition& rows, double fingerprint, bool resume, double interval);
  /// Removes the checkpoint that this call wrote or resumed, now that its results are whole.
  void drop_checkpoint() const;

  /// `fields` with those that every summary has.
  Json summary(const Json& fields) const;
  /// Build, library, hardware and scheduler facts.
  Json provenance() const;

 private:
  std::unique_lock<std::recursive_mutex> turn_;
  CallScope scope_;
  std::optional<FolderLock> lock_;  ///< on rank 0, and it outlasts the outputs

 public:
  Comm& comm;
  const ContextOptions& machine;
  const std::string command;
  const std::string input;  ///< its path, or a mark
  std::string identity;     ///< the options that shape the result and are not at their defaults
  std::optional<OutputSet> outputs;
  PhaseSeconds seconds;

 private:
  Call(Context& context, const char* name, const Input& given);
  void begin(OptionTable& table, OptionTable& defaults);

  const Origin& origin_;
  std::string input_path_;
  std::size_t input_kind_;
  Json options_;
  std::optional<Checkpoint> checkpoint_;
  Stopwatch clock_;
  Traffic earlier_traffic_ = traffic();
  Traffic before_solve_;
  Traffic after_solve_;
  double earlier_communication_ = seconds_spent(Activity::communication);
  double earlier_io_ = seconds_spent(Activity::io);
};

}  // namespace symnmf
