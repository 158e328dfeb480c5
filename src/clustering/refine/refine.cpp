#include "src/clustering/refine/refine.hpp"

#include <numeric>

#include "src/clustering/labels/agreement.hpp"
#include "src/clustering/refine/moves.hpp"

namespace symnmf {
namespace {

/// k can double in each round, so this limit is only a safeguard.
constexpr int most_rounds_of_moves = 24;
/// A round that adds under this share to the score is the last.
constexpr double least_progress = 0.005;
constexpr int steps_between_moves = 2;
/// With many clusters, splits barely interact, so one cluster in this many may split in the same
/// round.
constexpr Index spare_splits_in = 8;
/// Fine clusters within a broad one are unrelated if their correlations are within so many standard
/// errors of the usual one. Choosing the broad clusters alone brings them near 2.
constexpr double most_errors_if_unrelated = 2.25;

bool has_risen(double before, double after) {
  return after > before + least_progress * std::abs(before);
}

/// The clusters that the diagnosis condemns, whatever they score: empty ones, those that short
/// histories or the market's residue made up and, if `too_alike`, one half of each group that was
/// cut in two.
std::vector<int> condemned_by(const Faults& faults, bool too_alike) {
  if (!faults.empty.empty()) return faults.empty;
  if (!faults.cohorts.empty()) return faults.cohorts;
  if (faults.alike.empty() || !too_alike) return faults.hollow;
  std::vector<int> halves;
  for (const auto& [kept, gone] : faults.alike) halves.push_back(gone);
  return halves;
}

void prune(const Comm& comm, RowSpace& space, Grouping& grouping, Index fewest, Index most,
           bool too_alike) {
  while (grouping.k > fewest) {
    const Faults faults = find_faults(comm, space, grouping);
    if (dissolve_clusters(comm, space, grouping, condemned_by(faults, too_alike), fewest, most) ==
        0)
      return;
    grouping.k = std::max(grouping.k, fewest);
    settle(comm, space, grouping, steps_between_moves);
  }
}

/// Returns whether most instruments are in broad clusters that merely collect unrelated fine ones.
bool heaps_together(const Comm& comm, const RowSpace& space, const Grouping& broad,
                    const Grouping& fine) {
  const Small overlaps = contingency(comm, fine.labels, broad.labels, fine.k);
  const Small correlations = space.centre_correlations();
  const std::vector<double> sizes = cluster_sizes(comm, fine.labels, fine.k);
  const std::vector<double> days = sums_by_cluster(
      comm, fine.labels, fine.k, {space.observations.begin(), space.observations.end()});
  std::vector<Index> parents;
  std::vector<double> all;
  for (Index c = 0; c < fine.k; ++c) {
    const std::span row(&overlaps.values[c * overlaps.cols], overlaps.cols);
    parents.push_back(std::ranges::max_element(row) - row.begin());
    for (Index d = 0; d < c; ++d) all.push_back(correlations(c, d));
  }
  const auto usual = all.begin() + std::ssize(all) / 2;
  std::ranges::nth_element(all, usual);
  double balance = 0;
  std::vector<double> squares;  // in standard errors
  for (Index c = 0; c < fine.k; ++c) {
    const std::size_t before = squares.size();
    for (Index d = 0; d < fine.k; ++d) {
      if (d != c && parents[d] == parents[c])
        squares.push_back(std::pow(correlations(c, d) - *usual, 2) * days[c] / sizes[c]);
    }
    balance += squares.size() > before ? sizes[c] : -sizes[c];
  }
  const double errors = std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0) /
                                  static_cast<double>(squares.size()));
  return balance > 0 && errors < most_errors_if_unrelated;
}

}  // namespace

// Three changes are tried. A split goes beyond `most` clusters and then merges back, so that it
// must gain more than the cheapest merge loses. Dissolving a cluster may pay once its members are
// reassigned. And a faulty cluster that a fixed k keeps in place may give way to a tiny group,
// whose members no split finds because they are scattered over the other clusters.
bool refine(const Comm& comm, const Partition& rows, RowSpace& space, Grouping& grouping,
            Index fewest, Index most) {
  enum class Move { split, dissolve, seed };
  const Index given = grouping.k;
  prune(comm, space, grouping, fewest, most, true);
  bool changed = grouping.k != given;
  Index faults = find_faults(comm, space, grouping).count();
  double score = score_of(comm, space, grouping);
  const auto improves = [&](Move move) {
    Grouping trial{grouping.k, grouping.labels};
    close_ranks(comm, trial);
    settle(comm, space, trial, 0);
    const Index spare = std::max(faults, 1 + most / spare_splits_in);
    const Index before = trial.k;
    if (move == Move::split) split_clusters(comm, space, trial, most - trial.k + spare);
    if (move == Move::dissolve) dissolve_clusters(comm, space, trial, {}, fewest, trial.k - 1);
    if (move == Move::seed) seed_clusters(comm, rows, space, trial, most + spare);
    if (trial.k == before) return false;
    trial.k = std::max(trial.k, fewest);
    settle(comm, space, trial,
           move == Move::dissolve ? usual_settling_steps : 2 * steps_between_moves);
    prune(comm, space, trial, fewest, most, true);
    const Index left = find_faults(comm, space, trial).count();
    const double reached = score_of(comm, space, trial);
    if (left > faults || (left == faults && !has_risen(score, reached))) return false;
    grouping = std::move(trial);
    std::tie(faults, score, changed) = std::tuple(left, reached, true);
    return true;
  };
  for (int round = 0; round < most_rounds_of_moves; ++round) {
    if (improves(Move::split)) continue;
    if (!(grouping.k > fewest ? improves(Move::dissolve)
                              : faults > 0 && grouping.k > 1 && improves(Move::seed)))
      break;
  }
  settle(comm, space, grouping, changed ? usual_settling_steps : 0);
  return changed;
}

Grouping coarsened(const Comm& comm, RowSpace& space, Grouping grouping, Index most) {
  settle(comm, space, grouping, 0);
  prune(comm, space, grouping, 1, most, false);
  settle(comm, space, grouping);
  return grouping;
}

FinestLevel finest_level(const Comm& comm, const Partition& rows, RowSpace& space,
                         const Grouping& broad, Index most) {
  Grouping now{broad.k, broad.labels};
  close_ranks(comm, now);
  settle(comm, space, now, 0);
  for (double score = score_of(comm, space, now), round = 0; round < most_rounds_of_moves;
       ++round) {
    if (now.k > 1) {
      const Index k = now.k;
      seed_clusters(comm, rows, space, now, most);
      if (now.k != k) settle(comm, space, now, steps_between_moves);
    }
    const bool was_lone = now.k == 1;
    if (split_clusters(comm, space, now, most - now.k) > 0)
      settle(comm, space, now, steps_between_moves);
    if (was_lone && now.k > 1) continue;
    if (dissolve_clusters(comm, space, now, {}, 2, most) > 0) settle(comm, space, now, 1);
    const double last = std::exchange(score, score_of(comm, space, now));
    if (!has_risen(last, score)) break;
  }
  settle(comm, space, now);
  prune(comm, space, now, 1, most, false);
  // Strong groups can be split by how their members differ, which says nothing of the broad level.
  Grouping distinct{now.k, now.labels};
  settle(comm, space, distinct, 0);
  prune(comm, space, distinct, 1, most, true);
  const bool is_needed =
      distinct.k > broad.k && (broad.k == 1 || heaps_together(comm, space, broad, distinct));
  return {std::move(is_needed ? distinct : now), is_needed};
}

}  // namespace symnmf
