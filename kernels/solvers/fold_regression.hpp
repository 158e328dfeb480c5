#pragma once

// Weighted least squares of each row on the same factors: once without each block of days, and once
// on all of them.

#include <vector>

#include "kernels/runtime/array.hpp"
#include "src/core/small.hpp"

namespace symnmf {

/// The columns of a row's facts.
enum FoldFact : Index {
  days_fact,      ///< with a value
  variance_fact,  ///< of the row itself; 0 if it is constant or has under three values
  beta_fact,      ///< the slope, intercept and residual variance on the first factor alone
  alpha_fact,
  rest_fact,
  fold_facts
};

/// A row for each of those regressed. Fit b leaves out block b, and the last fit none.
struct FoldFits {
  Out coefficients;  ///< of each fit in turn: the factors', and an intercept
  Out variances;     ///< of each fit's residuals
  Out presence;      ///< the share of each block's days with a value
  Out facts;
};

class FoldRegression {
 public:
  /// `factors` is days × f. Its columns are uncorrelated with unit variance, or zero: the market,
  /// and then one for each cluster. Block b is the days from edges[b] to edges[b + 1].
  FoldRegression(const Small& factors, const std::vector<double>& weights,
                 const std::vector<Index>& edges);

  /// A row with gaps (NaN) is drawn toward a typical member of its cluster, in proportion to its
  /// own residual variance and to the share of days that it lacks.
  void fit(In y, View<const int> labels, FoldFits fits);

 private:
  std::vector<Index> edges_;
  Array<Index> device_edges_;
  Array<double> design_;  ///< the factors, and a column of ones
  Array<double> weights_;
  Array<float> weighted_design_;
  Array<double> grams_;     ///< a row for each block
  Array<double> inverses_;  ///< a row for each fit
  Array<float> filled_, products_;
};

}  // namespace symnmf
