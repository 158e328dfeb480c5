#pragma once

// From first labels to settled ones, and what is wrong with those. All calls are
// collective.

#include <array>
#include <vector>

#include "kernels/series/rows.hpp"
#include "src/clustering/labels/closeness.hpp"
#include "src/comm/comm.hpp"
#include "src/matrix/source.hpp"

namespace symnmf {

/// Loadings with the hard labels that follow from them. Column c of H is cluster c.
struct Clustering {
  Array<float> loadings;       ///< this rank's rows
  std::vector<int> labels;     ///< this rank's; -1 for a row of zeros
  std::vector<float> margins;  ///< this rank's
  std::vector<Index> sizes;
  /// For this rank's rows. Without inertia a label is the column of the largest closeness, and a
  /// margin is how far that lies above the runner-up's, or above zero if that is more.
  Array<float> closeness;
  std::vector<int> runners_up;
  std::vector<float> strengths;  ///< the correlation with the rest of the cluster, or NaN
  std::vector<bool> outsiders;   ///< no closer to the cluster than chance; known from a series only

  Index k() const { return loadings.cols; }
  /// Cluster c becomes cluster numbers[c].
  void renumber(const std::vector<int>& numbers);
};

/// Labels by spherical k-means on the rows of H, from the largest loadings. Rows with a reason
/// become zero. Collective.
Clustering label_loadings(const Comm& comm, Array<float> loadings,
                          const std::vector<Exclusion>& reasons);

/// New numbers that put clusters in order of size, and equal ones in order of first member.
/// Collective.
std::vector<int> numbers_by_size(const Comm& comm, const Partition& rows,
                                 const Clustering& clustering);

/// Row c is the mean of x over the members of cluster c. Collective.
Small cluster_means(const Comm& comm, const std::vector<int>& labels, Index k, In x);

/// The global indices of each cluster's members with the largest loadings on it. Collective.
std::vector<std::vector<Index>> leading_members(const Comm& comm, const Partition& rows,
                                                const Clustering& clustering, Index most);

/// Labels each row by its largest loading once H's columns have unit length, since the raw largest
/// follows the strongest factor. Rows with a reason, and what is left of dead columns, become zero.
Grouping first_grouping(const Comm& comm, Out loadings, const std::vector<Exclusion>& reasons);

/// A row keeps its earlier label, unless another cluster is closer by `lead`.
struct Inertia {
  std::vector<int> earlier = {};  ///< for this rank's rows
  double lead = 0;

  /// `labels` are the closest clusters. Does not communicate.
  void hold(In closeness, std::vector<int>& labels) const;
};

constexpr int usual_settling_steps = 20;

/// Spherical k-means: moves every row to its closest cluster, until hardly any moves.
void settle(const Comm& comm, Closeness& space, Grouping& grouping,
            int most_steps = usual_settling_steps, const Inertia& inertia = {});

/// What is wrong with a settled grouping.
struct Faults {
  std::vector<int> empty;
  std::vector<int> hollow;
  std::vector<int> cohorts;  ///< the hollow ones that short histories made up
  /// Pairs that are one cluster cut in two, those with the most members first, and in each the
  /// larger half.
  std::vector<std::array<int, 2>> alike;
  std::vector<bool> outsiders;

  /// Of the clusters that are not distinct.
  Index count() const;
  bool any() const { return !empty.empty() || !hollow.empty() || !alike.empty(); }
};
Faults find_faults(const Comm& comm, const Closeness& space, const Grouping& grouping);

/// One loading a row, in S's true units: a power step from a constant within each cluster.
Array<float> block_loadings(Operator& s, const std::vector<int>& labels, Index k);

/// Sets the strengths and outsiders from the series, for labels that are to stay as they are.
void judge_members(const Comm& comm, const Standardised& series, Clustering& clustering);

/// Places the rows that see under half the days of a measure of tails by their rank correlation
/// with the clusters, which has ten times the days to go by.
void place_thin_rows(SeriesSource& source, Clustering& clustering);

/// Puts a settled grouping together with the loadings.
Clustering describe_grouping(const Comm& comm, const Closeness& space, Grouping grouping,
                             Array<float> loadings);
Clustering describe_grouping(const Comm& comm, Grouping grouping, std::vector<float> strengths,
                             Array<float> loadings);

}  // namespace symnmf
