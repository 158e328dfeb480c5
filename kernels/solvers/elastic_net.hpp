#pragma once

#include "src/core/view.hpp"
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

/// Regresses each row of `y` on the factors (time × k, FP64, centred or not) by coordinate descent,
/// over the observations that the row has. `moments` is [1 F]ᵀ[1 F] over all of them. A row with
/// too few, or a constant one, gets NaN.
void elastic_net_rows(In y, View<const double> factors, View<const double> moments,
                      const ElasticNet& net, Out results);

}  // namespace symnmf
