#pragma once

#include <nlohmann/json.hpp>

#include "src/app/options.hpp"
#include "symnmf/core/timer.hpp"
#include "symnmf/io/outputs.hpp"

namespace symnmf::app {

using Json = nlohmann::ordered_json;

/// What every command is given.
struct Job {
  const Comm& comm;
  const Options& options;
  Stopwatch clock;

  /// Prints to standard output, once.
  void say(const std::string& text) const;
  /// Seconds that the slowest rank took over `work`.
  double timed(const std::function<void()>& work) const;
  /// The input series, which is planted or read. `length` is for planted sectors with none given.
  std::unique_ptr<Series> open_input(Index length = 0) const;
};

struct PhaseSeconds {
  double load = 0;
  double build = 0;
  double solve = 0;
};

/// Adds the fields that every summary has, writes summary.json and commits the outputs. Returns the
/// whole summary. Collective.
Json finish_outputs(const Job& job, OutputSet& outputs, const Json& fields,
                    const PhaseSeconds& seconds);
/// Build, library, hardware and scheduler facts. Collective.
Json provenance(const Job& job);

inline std::string instrument_name(const std::vector<std::string>& names, Index i) {
  return names.empty() ? std::to_string(i) : names[i];
}
std::vector<std::string> all_names(const std::vector<std::string>& names, Index n);
/// Name and reason of every instrument for which `left_out(local row)`, with a warning. Collective.
Json report_excluded(const Job& job, const Partition& rows, const std::vector<std::string>& names,
                     const std::vector<Exclusion>& reasons,
                     const std::function<bool(Index)>& left_out = {});

/// From now on SIGUSR1 and SIGTERM only make the returned function true.
std::function<bool()> catch_stop_signals();

void run_cluster(const Job& job);
void run_factor(const Job& job);
void run_monitor(const Job& job);
void run_matrix(const Job& job);
void run_generate(const Job& job);
void run_pca(const Job& job);
void run_regress(const Job& job);
void run_plan(const Job& job);
void run_info(const Job& job);

}  // namespace symnmf::app
