#include "src/solvers/factor_penalty.hpp"

#include <cmath>
#include <numeric>

#include "symnmf/kernels/elementwise.hpp"
#include "symnmf/solvers/tall.hpp"

namespace symnmf {

PenaltyModel::PenaltyModel(const Comm& comm, const FactorPenalty& penalty, const Rectangle* graph)
    : separable{penalty.l1, penalty.l2, penalty.upper_bound},
      comm_(comm),
      penalty_(penalty),
      graph_(graph) {
  if (graph == nullptr) return;
  const Array<float> twice_the_weight("ones", graph->local);
  fill(twice_the_weight, static_cast<float>(2 * penalty.graph_weight));
  ridges = neighbours_sum(twice_the_weight);
}

void PenaltyModel::look_at(In x, const Small& gram) {
  value = penalty_.l2 * trace(gram) / 2;
  curvature = Small(x.cols, x.cols);
  if (penalty_.angular > 0 || graph_ != nullptr) pull = Array<float>("pull", x.rows, x.cols);
  if (penalty_.l1 > 0) {
    const std::vector<double> sums = column_sums(x);
    value += penalty_.l1 * comm_.sum(std::accumulate(sums.begin(), sums.end(), 0.0));
  }
  if (penalty_.l21 > 0) add_column_lengths(gram);
  if (penalty_.angular > 0) add_angles(x, gram);
  if (graph_ != nullptr) add_graph(x);
}

// ‖x‖ ≤ (‖x‖²/‖x₀‖ + ‖x₀‖)/2
void PenaltyModel::add_column_lengths(const Small& gram) {
  for (Index c = 0; c < gram.rows; ++c) {
    value += penalty_.l21 * std::sqrt(gram(c, c));
    curvature(c, c) += std::min(penalty_.l21 / std::sqrt(gram(c, c)), 1e30);
  }
}

// The slope of Σ cos(x_c, x_d) in x_c is Σ x_d/(‖x_c‖‖x_d‖) − x_c·Σ cos/‖x_c‖², over d ≠ c. With
// d = c in both sums, the first part is convex, and the second is held at its value.
void PenaltyModel::add_angles(In x, const Small& gram) {
  const auto inverse_length = [&](Index c) {
    return gram(c, c) > 1e-30 ? 1 / std::sqrt(gram(c, c)) : 0;
  };
  Small held(gram.rows, gram.rows);
  for (Index c = 0; c < gram.rows; ++c) {
    for (Index d = 0; d < gram.rows; ++d) {
      const double weight = penalty_.angular * inverse_length(c) * inverse_length(d);
      curvature(c, d) += weight;
      held(c, c) += weight * gram(c, d) * inverse_length(c) * inverse_length(c);
      if (d < c) value += weight * gram(c, d);
    }
  }
  mix(x, held, pull, true);
}

// With degrees D and links A, the Laplacian D − A lies under 2D.
void PenaltyModel::add_graph(In x) {
  const Array<float> linked = neighbours_sum(x);
  const Array<float> weighted("degrees times X", x.rows, x.cols, Contents::unset);
  scale_rows(ridges, x, weighted);
  value += dot(comm_, x, weighted) / 4 - penalty_.graph_weight * dot(comm_, x, linked) / 2;
  combine(0.5F, weighted, static_cast<float>(penalty_.graph_weight), linked, linked);
  combine(1, pull, 1, linked, pull);
}

Array<float> PenaltyModel::neighbours_sum(In x) const {
  const Partition rows = comm_.partition(graph_->cols);
  const Array<float> own = padded_copy(x);
  const Array<float> inward("links in", rows.n, own.cols, Contents::unset);
  const Array<float> outward("links out", own.rows, own.cols, Contents::unset);
  Array<float> gathered;
  graph_->transposed_times(own, inward);
  graph_->times(comm_.gather_rows(rows, own, gathered).slice({0, rows.n}), outward);
  combine(0.5F, outward, 0.5F, inward.slice(rows.mine()), outward);
  return clone(outward.columns({0, x.cols}));
}

}  // namespace symnmf
