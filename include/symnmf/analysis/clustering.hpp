#pragma once

#include <vector>

#include "symnmf/comm/comm.hpp"
#include "symnmf/kernels/rows.hpp"

namespace symnmf {

/// Loadings with the hard labels that follow from them. Column c of H is cluster c.
struct Clustering {
  Array<float> loadings;       ///< this rank's rows
  std::vector<int> labels;     ///< this rank's; -1 for a row of zeros
  std::vector<float> margins;  ///< this rank's
  std::vector<Index> sizes;
  /// For this rank's rows. A label is the column of the largest closeness, and a margin is how far
  /// that lies above the runner-up's, or above zero if that is more.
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

}  // namespace symnmf
