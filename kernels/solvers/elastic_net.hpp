#pragma once

#include "kernels/runtime/array.hpp"
#include "src/core/small.hpp"
#include "symnmf/choices.hpp"

namespace symnmf {

/// The columns of a result, after the k exposures.
enum RegressionColumn : Index {
  intercept_column,
  r_squared_column,
  count_column,
  converged_column,
  regression_extras
};

/// Factors F, time × k and centred or not, on the device.
struct Regressors {
  explicit Regressors(const Small& by_day);

  Array<double> factors;
  Array<double> moments;  ///< [1 F]ᵀ[1 F]
};

/// Regresses each row of `y` on the factors by coordinate descent, over the observations that the
/// row has. A row with too few, or a constant one, gets NaN.
void elastic_net_rows(In y, const Regressors& regressors, const ElasticNet& net, Out results);

}  // namespace symnmf
