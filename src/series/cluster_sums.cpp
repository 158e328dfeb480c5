#include "src/series/cluster_sums.hpp"

#include <algorithm>

#include "kernels/dense/products.hpp"
#include "kernels/runtime/runtime.hpp"
#include "kernels/solvers/assignment.hpp"

namespace symnmf {

Array<float> memberships(const std::vector<int>& labels, Index k, In weights) {
  Array<float> members("members", std::ssize(labels), k, Contents::unset);
  indicate(upload("labels", labels), weights, members);
  return members;
}

Small local_cluster_sums(const std::vector<int>& labels, Index k, In weights, In x) {
  const Array<float> members = memberships(labels, k, weights);
  if (on_gpu() || x.cols < 128) return transpose(local_gram(x, members));
  // A CPU adds each long row to its own cluster alone, in FP32 for a few thousand rows at a time.
  const Array<float> part("sums of members", k, x.cols, Contents::unset);
  Small sums(k, x.cols);
  for_pieces({0, x.rows}, 4096, [&](Range rows) {
    multiply_skipping_zeros(members.slice(rows), x.slice(rows), part);
    const std::vector<float> values = download(part);
    std::transform(values.begin(), values.end(), sums.values.begin(), sums.values.begin(),
                   std::plus<>());
  });
  return sums;
}

}  // namespace symnmf
