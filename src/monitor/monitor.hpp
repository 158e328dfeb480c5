#pragma once

#include "src/monitor/restatements.hpp"
#include "src/monitor/windows.hpp"

namespace symnmf {

struct MonitorOptions {
  FitSettings fit;
  bool keep_loadings = false;
  /// Each finished window is stored here as a file of its own, unless this is empty.
  std::filesystem::path store;
  bool resume = false;
  /// Unless resuming, rank 0 calls this before the first window is stored.
  std::function<void()> make_room;
  /// Stored windows are refused unless they were made with the same text here.
  std::string identity;
  /// Whether this rank has been asked to stop; asked between windows.
  std::function<bool()> stop_requested;
  double inertia = 0;
  /// Rank 0 calls this before windows of an earlier method are replaced.
  std::function<void()> keep_a_copy;
};

/// How the input differs from what the stored windows were made of.
struct Revisions {
  std::vector<std::string> restated;
  std::vector<std::string> added;
  std::vector<std::string> dropped;
  std::vector<Renaming> renamed;  ///< since the first run
};

struct Timeline {
  Index k = 0;  ///< the largest so far, to which the tables of all are padded
  RankRule rule = RankRule::given;
  /// By measure, then by window. Cluster numbers are matched from each window to the next.
  std::vector<std::vector<WindowResult>> results;
  /// Whether the last window is off the grid, and only there to judge the last day. It is not
  /// stored.
  bool provisional = false;
  Revisions revisions;
  Index reused = 0;   ///< windows taken from the store
  Index updated = 0;  ///< those of them that an earlier method had labelled, and were solved again
  /// The number in the store of each window, which is its place unless some have been lost.
  std::vector<Index> numbers;
  Index first_new = 0;  ///< the number after those that stand
  /// With `keep_loadings` and no store: by window, then by measure.
  std::vector<std::vector<Array<float>>> loadings;
};

/// Each window of a series goes on from the labels of the one before. The result is for the rows of
/// all ranks, whatever groups of them made it. Collective.
Timeline watch_windows(WindowSource& source, const MonitorOptions& options);

}  // namespace symnmf
