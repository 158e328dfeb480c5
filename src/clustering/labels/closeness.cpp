#include "src/clustering/labels/closeness.hpp"

#include <cmath>

#include "kernels/solvers/assignment.hpp"

namespace symnmf {

std::vector<float> Closeness::strengths(const Grouping& grouping) const {
  return own_entries(grouping.labels, grouping.closeness);
}

std::array<std::vector<float>, 2> RowSpace::closeness_to(const std::vector<int>& labels, Index k,
                                                         const std::vector<int>& others) {
  Grouping grouping{k, labels};
  measure_plainly(grouping);
  return {own_entries(labels, grouping.closeness), own_entries(others, grouping.closeness)};
}

std::vector<double> cluster_sizes(const Comm& comm, const std::vector<int>& labels, Index k) {
  std::vector<double> sizes(k);
  for (const int label : labels) {
    if (label >= 0) ++sizes[label];
  }
  return comm.sum(sizes);
}

std::vector<double> sums_by_cluster(const Comm& comm, const std::vector<int>& labels, Index k,
                                    const std::vector<double>& values) {
  std::vector<double> sums(k);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] >= 0) sums[labels[i]] += values[i];
  }
  return comm.sum(sums);
}

Small cosines(const Small& centres) {
  const Small products = centres * transpose(centres);
  std::vector<double> inverses(products.rows);
  for (Index c = 0; c < products.rows; ++c)
    inverses[c] = products(c, c) > 0 ? 1 / std::sqrt(products(c, c)) : 0;
  return scale_columns(transpose(scale_columns(products, inverses)), inverses);
}

std::vector<float> own_entries(const std::vector<int>& labels, In scores) {
  const Array<float> own("own entries", scores.rows, 1, Contents::unset);
  take_own(scores, upload("labels", labels), own);
  return download(own);
}

}  // namespace symnmf
