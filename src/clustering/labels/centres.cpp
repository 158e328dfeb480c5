#include "src/clustering/labels/centres.hpp"

#include <algorithm>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/significance.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Row t totals the columns of `centres` before t, or their squares.
Array<double> running_totals(const Small& centres, bool squared) {
  Small totals(centres.cols + 1, centres.rows);
  for (Index t = 0; t < centres.cols; ++t) {
    for (Index c = 0; c < centres.rows; ++c)
      totals(t + 1, c) = totals(t, c) + (squared ? centres(c, t) : 1) * centres(c, t);
  }
  return upload("running totals", totals.values, centres.rows);
}

}  // namespace

Centres::Centres(const Small& sums, const std::vector<double>& sizes)
    : columns_(transpose(sums)),
      totals_(running_totals(sums, false)),
      squares_(running_totals(sums, true)),
      sizes_(upload_rounded("sizes", sizes)) {}

void Centres::measure(In block, RowFacts facts, View<const int> labels, In weights, Out closeness) {
  const Out seen = space_.workspace("centres' squares", block.rows, columns_.cols);
  own_day_squares(block, facts, totals_, squares_, seen);
  mix(block, columns_, closeness);
  finish_closeness(seen, facts.lengths, weights, labels, sizes_, closeness);
}

// Outsiders would blur a centre, and draw more of their kind to it. So a row counts in full only
// when it is twice as close to some cluster as chance could bring it.
float centre_weight(float closeness, int observations, Index k) {
  const double share =
      std::clamp(score_of(closeness, observations) / (2 * significant_score(k)), 0.1, 1.0);
  return static_cast<float>(share * share);
}

}  // namespace symnmf
