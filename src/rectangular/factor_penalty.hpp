#pragma once

#include "src/rectangular/rectangle.hpp"

namespace symnmf {

/// The penalties of one side of an NMF. Those that are not row-wise least squares already become,
/// around the factor X that was last looked at, ½·tr(X·curvature·Xᵀ) + ½Σ ridgeᵢ‖xᵢ‖² − ⟨pull, X⟩.
class PenaltyModel {
 public:
  /// `graph`, which may be null, has a row and a column for each row of X. Collective.
  PenaltyModel(const Comm& comm, const FactorPenalty& penalty, const Rectangle* graph, Index k);
  /// From this rank's rows of X, and its moments. The host does not wait. Collective.
  void look_at(In x, View<const double> moments);

  Penalty separable;
  Array<double> value;
  Array<double> curvature;
  Array<float> pull;    ///< this rank's rows, or no columns
  Array<float> ridges;  ///< likewise

 private:
  void add_graph(In x);
  /// The graph's symmetric part times x.
  Array<float> neighbours_sum(In x) const;

  const Comm& comm_;
  FactorPenalty penalty_;
  const Rectangle* graph_;
  Array<double> graph_sums_;
  Array<float> pulls_;
};

}  // namespace symnmf
