#include <cmath>

#include "kernels/dense/elementwise.hpp"
#include "kernels/series/rows.hpp"
#include "src/risk/regression.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {

Small portfolio_returns(const Comm& comm, const Series& series, Index count,
                        const std::function<void(Range, Out)>& weigh) {
  const Array<float> sums("sums of returns", series.observations, count);
  const Array<float> totals("weights with a return", series.observations, count);
  Array<float> weight_space;
  Array<float> present_space;
  series.for_blocks(comm, {0, series.observations}, "factor returns", [&](Range rows, Out block) {
    const Out weights = weight_space.workspace("weights", block.rows, count);
    const Out present = present_space.workspace("present", block.rows, block.cols);
    weigh(rows, weights);
    mark_present(block, present);
    finish_rows(block, false);
    multiply(block, weights, sums, {.transpose_a = true, .add = true, .exact = true});
    apply_transform(Transform::absolute, weights);
    multiply(present, weights, totals, {.transpose_a = true, .add = true, .exact = true});
  });
  const auto over_ranks = [&](In local) {
    const std::vector<float> values = download(local);
    Small small(local.rows, local.cols);
    small.values.assign(values.begin(), values.end());
    return comm.sum(small);
  };
  Small returns = over_ranks(sums);
  const Small weights = over_ranks(totals);
  for (Index c = 0; c < count; ++c) {
    const Small column = weights.columns({c, c + 1});
    if (dot(column, column) == 0) continue;
    for (Index t = 0; t < returns.rows; ++t)
      returns(t, c) /= weights(t, c) > 0 ? weights(t, c) : NAN;
  }
  return returns;
}

}  // namespace symnmf
