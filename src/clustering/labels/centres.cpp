#include "src/clustering/labels/centres.hpp"

#include <algorithm>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/significance.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Even an outsider counts a little, so that a cluster of them has a centre.
constexpr double least_share_in_centre = 0.1;

/// Row t totals the rows before t, or their squares.
Array<double> running_totals(In by_day, bool squared) {
  Array<double> totals("running totals", by_day.rows + 1, by_day.cols, Contents::unset);
  add_up_rows(by_day, squared, totals);
  return totals;
}

Array<float> as_columns(const Small& sums) {
  Array<float> columns("centres", sums.cols, sums.rows, Contents::unset);
  copy_transposed(upload_rounded(sums), columns);
  return columns;
}

}  // namespace

Centres::Centres(const Small& sums, const std::vector<double>& sizes)
    : columns_(as_columns(sums)),
      totals_(running_totals(columns_, false)),
      squares_(running_totals(columns_, true)),
      sizes_(upload_rounded("sizes", sizes)) {}

void Centres::measure(In block, RowFacts facts, View<const int> labels, In weights, Out closeness) {
  const Out seen = space_.workspace("centres' squares", block.rows, columns_.cols);
  own_day_squares(block, facts, totals_, squares_, seen);
  multiply(block, columns_, closeness, {.exact = true});
  finish_closeness(seen, facts.lengths, weights, labels, sizes_, closeness);
}

// Outsiders would blur a centre, and draw more of their kind to it. So a row counts in full only
// when it is twice as close to some cluster as chance could bring it.
float centre_weight(float closeness, int observations, Index k) {
  const double share = std::clamp(score_of(closeness, observations) / (2 * significant_score(k)),
                                  least_share_in_centre, 1.0);
  return static_cast<float>(share * share);
}

}  // namespace symnmf
