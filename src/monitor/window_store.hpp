#pragma once

// A monitor's finished windows, one file each, numbered from its first run. Calls are collective
// over the communicator, which may be that of a group of ranks.

#include "src/io/hdf5/hdf5.hpp"
#include "src/io/output/outputs.hpp"
#include "src/monitor/monitor.hpp"
#include "src/monitor/restatements.hpp"
#include "src/monitor/windows.hpp"

namespace symnmf {

class WindowStore {
 public:
  WindowStore(WindowSource& source, const MonitorOptions& options, Timeline& timeline);

  /// Finds the windows that stand, and has the source go on from them. A missing one is solved
  /// again if the input has its days, and is else passed over. Throws if the folder is damaged, or
  /// belongs to other options or data.
  void resume();
  bool stands(Index window) const { return window < std::ssize(stands_) && stands_[window]; }
  /// Appends a window that stands to the timeline.
  void load(Index window) const;
  void save(Index window, const std::vector<Array<float>>& loadings);

 private:
  struct Head {
    std::string end;
    bool up_to_date = false;
    std::vector<double> state;
  };

  std::filesystem::path path(Index window) const;
  Head read_head(Index number) const;
  /// For windows without digests: those of matrices, and of earlier releases.
  void check_by_sum(Index window, const Head& head) const;
  void check_by_digests();
  /// What is stored, and the same of today's input if it still has those days.
  std::optional<std::pair<Digests, Digests>> digests(Index window) const;

  const Comm& comm_;
  WindowSource& source_;
  const MonitorOptions& options_;
  Timeline& timeline_;
  std::vector<std::string> names_;  ///< numbers, where the source has none
  std::vector<bool> stands_;        ///< up to the last window that does
  std::optional<OutputSet> outputs_;
};

std::string window_file(Index number);
/// In rising order. Does not communicate.
std::vector<Index> stored_numbers(const std::filesystem::path& store);

/// What a run must know of its stored windows before it reads its input.
struct NewestWindow {
  std::vector<Measure> measures;  ///< none for matrices
  std::string end;
};
/// Does not communicate.
std::optional<NewestWindow> newest_window(const std::filesystem::path& store);

/// These rows of a stored window's loadings.
Array<float> stored_loadings(const std::filesystem::path& store, const WindowSource& source,
                             const Partition& rows, const std::vector<Renaming>& renamed,
                             Index number, Index measure);

}  // namespace symnmf
