#pragma once

// From first labels to settled ones, and from too many clusters to the distinct ones. All calls are
// collective.

#include <array>

#include "src/analysis/space.hpp"
#include "symnmf/analysis/clustering.hpp"
#include "symnmf/matrix/operator.hpp"

namespace symnmf {

/// Labels each row by its largest loading once H's columns have unit length, since the raw largest
/// follows the strongest factor. Rows with a reason, and what is left of dead columns, become zero.
Grouping first_grouping(const Comm& comm, Out loadings, const std::vector<Exclusion>& reasons);

/// Spherical k-means: moves every row to its closest cluster, until hardly any moves.
void settle(const Comm& comm, Space& space, Grouping& grouping, int most_steps = 20);

/// What is wrong with a settled grouping.
struct Faults {
  std::vector<int> empty;
  std::vector<int> hollow;
  std::vector<int> cohorts;  ///< the hollow ones that short histories made up
  /// Pairs that are one cluster cut in two, those with the most members first.
  std::vector<std::array<int, 2>> alike;
  std::vector<std::array<int, 2>> nearest;  ///< all pairs, by what merging them would lose
  std::vector<bool> outsiders;

  bool any() const { return !empty.empty() || !hollow.empty() || !alike.empty(); }
};
Faults find_faults(const Comm& comm, const Space& space, const Grouping& grouping);

/// Merges alike clusters and dissolves hollow ones, until there is no fault or `fewest` are left.
/// Then merges the nearest until at most `most` are.
Grouping thin_out(const Comm& comm, Space& space, const Grouping& grouping, Index fewest,
                  Index most);

/// One loading a row, in S's true units: a power step from a constant within each cluster.
Array<float> block_loadings(Operator& s, const std::vector<int>& labels, Index k);

/// Sets the strengths and outsiders from the series, for labels that are to stay as they are.
void judge_members(const Comm& comm, const Standardised& series, Clustering& clustering);

/// Places the rows that see under half the days of `tail` by their `rank_correlation` with the
/// clusters, which has ten times the days to go by.
void place_thin_rows(const Comm& comm, const Standardised& tail,
                     const std::function<Standardised()>& rank_correlation, Clustering& clustering);

/// Puts a settled grouping together with the loadings.
Clustering describe_grouping(const Comm& comm, const Space& space, Grouping grouping,
                             Array<float> loadings);
Clustering describe_grouping(const Comm& comm, Grouping grouping, std::vector<float> strengths,
                             Array<float> loadings);

}  // namespace symnmf
