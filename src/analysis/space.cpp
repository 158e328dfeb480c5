#include "src/analysis/space.hpp"

#include <cmath>

#include "symnmf/kernels/assignment.hpp"
#include "symnmf/solvers/tall.hpp"

namespace symnmf {

std::vector<double> cluster_sizes(const Comm& comm, const std::vector<int>& labels, Index k) {
  std::vector<double> sizes(k);
  for (const int label : labels) {
    if (label >= 0) ++sizes[label];
  }
  return comm.sum(sizes);
}

Small local_cluster_sums(const std::vector<int>& labels, Index k, In weights, In x) {
  const Array<float> members("members", x.rows, k, Contents::unset);
  indicate(upload("labels", labels), weights, members);
  return transpose(local_gram(x, members));
}

Small cosines(const Small& centres) {
  const Small products = centres * transpose(centres);
  std::vector<double> inverses(products.rows);
  for (Index c = 0; c < products.rows; ++c)
    inverses[c] = products(c, c) > 0 ? 1 / std::sqrt(products(c, c)) : 0;
  return scale_columns(transpose(scale_columns(products, inverses)), inverses);
}

std::vector<float> own_entries(const std::vector<int>& labels, In scores) {
  const Array<float> members("members", scores.rows, scores.cols, Contents::unset);
  const Array<double> own("own entries", scores.rows);
  indicate(upload("labels", labels), {}, members);
  add_row_dots(scores, members, own);
  const std::vector<double> values = download(own);
  return {values.begin(), values.end()};
}

}  // namespace symnmf
