#pragma once

// Σ = B·F·Bᵀ + diag(specific), for the period after the series' last.

#include "src/clustering/labels/labels.hpp"
#include "src/risk/regime.hpp"
#include "src/risk/regression.hpp"

namespace symnmf {

struct RiskModel {
  /// The market, the clusters, the styles and the links, with their returns.
  Factors factors;
  Small factor_covariance;
  /// For this rank's instruments. Both are NaN with too few returns, and 0 for a constant price.
  Array<float> exposures;
  std::vector<float> specific_variances;
  Index first_link = 0;  ///< among the factors
  Regime regime;
  double half_life = 0;

  /// Turns a block of these local rows' returns on those days into residuals.
  void subtract_from(Range rows, Range days, Out block) const;
};

/// Collective.
RiskModel fit_risk_model(const Comm& comm, const Series& series, const Clustering& clustering,
                         const std::vector<Exclusion>& reasons, double half_life);

/// This rank's instruments × days, and NaN where there is no return. Does not communicate.
Array<float> residuals_of(const Series& series, const RiskModel& model);

}  // namespace symnmf
