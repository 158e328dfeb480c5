#include "src/rectangular/factor_penalty.hpp"

#include "kernels/dense/device_sums.hpp"
#include "kernels/dense/elementwise.hpp"
#include "kernels/solvers/nmf_sums.hpp"

namespace symnmf {

PenaltyModel::PenaltyModel(const Comm& comm, const FactorPenalty& penalty, const Rectangle* graph,
                           Index k)
    : separable{penalty.l1, penalty.l2, penalty.upper_bound},
      value("penalty", 1),
      curvature("curvature of the penalty", k, k),
      comm_(comm),
      penalty_(penalty),
      graph_(graph),
      graph_sums_("sums over the graph", 2),
      pulls_("pulls", k) {
  if (graph == nullptr) return;
  const Array<float> twice_the_weight("ones", graph->local);
  fill(twice_the_weight, static_cast<float>(2 * penalty.graph_weight));
  ridges = neighbours_sum(twice_the_weight);
}

void PenaltyModel::look_at(In x, View<const double> moments) {
  if (penalty_.angular > 0 || graph_ != nullptr) pull = Array<float>("pull", x.rows, x.cols);
  if (graph_ != nullptr) add_graph(x);
  model_penalty(penalty_, moments, graph_sums_, value, curvature, pulls_);
  if (penalty_.angular == 0) return;
  const Array<float> held("held slopes", x.rows, x.cols, Contents::unset);
  scale_columns(x, pulls_, held);
  combine(1, pull, 1, held, pull);
}

// With degrees D and links A, the Laplacian D − A lies under 2D.
void PenaltyModel::add_graph(In x) {
  const Array<float> linked = neighbours_sum(x);
  const Array<float> weighted("degrees times X", x.rows, x.cols, Contents::unset);
  scale_rows(ridges, x, weighted);
  local_dot(x, weighted, graph_sums_.slice({0, 1}));
  local_dot(x, linked, graph_sums_.slice({1, 2}));
  comm_.device().all_reduce(graph_sums_.data, 2);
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
