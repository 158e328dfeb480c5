#pragma once

#include "symnmf/analysis/windows.hpp"

namespace symnmf {

struct MonitorOptions {
  FactorOptions factor;
  bool keep_loadings = false;
  /// Each finished window is stored here as a file of its own, unless this is empty.
  std::filesystem::path store;
  bool resume = false;
  /// Stored windows are refused unless they were made with the same text here.
  std::string identity;
  /// Whether this rank has been asked to stop; asked between windows.
  std::function<bool()> stop_requested;
  Index landmarks = 0;  ///< with sampled storage; 0 for as many as k calls for
};

struct Timeline {
  Index k = 0;
  RankRule rule = RankRule::given;
  /// By measure, then by window. Cluster numbers are matched from each window to the next.
  std::vector<std::vector<WindowResult>> results;
  double solve_seconds = 0;
  Index reused = 0;   ///< windows taken from the store
  Index updated = 0;  ///< those of them that an earlier method had labelled, and were solved again
  /// With `keep_loadings` and no store: by window, then by measure.
  std::vector<std::vector<Array<float>>> loadings;
};

/// Factors every window on its own, from the same seed and at one rank. Collective.
Timeline run_monitor(const Comm& comm, WindowSource& source, const MonitorOptions& options);

/// This rank's rows of a stored window's loadings.
Array<float> stored_loadings(const WindowSource& source, const std::filesystem::path& store,
                             Index window, Index measure);

}  // namespace symnmf
