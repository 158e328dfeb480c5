#pragma once

// What a window of returns shows to have changed: in its last days, or since the window a width
// before it. The clusters of that window are held fixed, so no refit adds its noise. Collective.

#include <array>
#include <cmath>

#include "src/monitor/daily_signals.hpp"
#include "src/series/measure.hpp"

namespace symnmf {

/// The mean square of the market, in units of a rank correlation.
struct RecentLevel {
  double recent = NAN;
  double usual = NAN;     ///< over the window's other days
  double variance = NAN;  ///< of `recent`, were the last days like the others
};

struct Changes {
  /// For this rank's instruments: the cluster that each clearly prefers, or -1.
  std::vector<int> firm;
  /// The other cluster that each now clearly prefers, if it was firm a width earlier; else -1.
  std::vector<int> moved_to;
  double tested = 0;  ///< instruments that were firm then, and have returns now
  double moved = 0;
  std::array<RecentLevel, 2> levels;  ///< of the last three weeks, and of the last one
  /// For pairs of the earlier clusters, the days on which both fell far behind the market: the
  /// recent ones, and how many the other days lead one to expect. Empty with too few clusters.
  Small shocks;
  Small expected_shocks;
  NewestDays newest;
};

/// Fewer clusters than this are themselves the market when two of them fall.
constexpr Index fewest_clusters_for_shocks = 5;

/// `ranks` is the window's rank correlation with the market kept. No day of a stride is passed
/// over.
std::array<RecentLevel, 2> recent_levels(const Standardised& ranks, Index stride);
/// For each pair of clusters, on how many days both were among their own worst `days`. `centres`
/// are their daily means.
Small count_joint_crashes(const Comm& comm, const Standardised& ranks, const Small& centres,
                          const std::vector<int>& labels, Index days);
/// The labels first take so many steps of k-means on the ranks.
std::vector<int> firm_members(const Comm& comm, const Standardised& ranks,
                              const std::vector<int>& labels, Index k, int steps);
void find_moves(const Comm& comm, const Standardised& ranks, const std::vector<int>& earlier_firm,
                Index k, Changes& changes);
void find_shocks(const Comm& comm, const Standardised& ranks, const std::vector<int>& earlier_firm,
                 Index k, Changes& changes);

}  // namespace symnmf
