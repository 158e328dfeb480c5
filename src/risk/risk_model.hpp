#pragma once

// Σ = B·F·Bᵀ + diag(specific), for the period after the series' last.

#include "src/clustering/labels/labels.hpp"
#include "src/risk/regime.hpp"
#include "src/risk/regression.hpp"

namespace symnmf {

struct FactorModel {
  /// The market, the clusters, the styles and the links, with their returns.
  Factors factors;
  Small factor_covariance;
  /// For this rank's instruments. Both are NaN with too few returns, and 0 for a constant price.
  Array<float> exposures;
  std::vector<float> specific_variances;
  double half_life = 0;
  /// Where a period is several days, the factor by which the daily returns change the forecast of
  /// the market's variance. A storm can cancel out within a period.
  double daily_regime = 1;
};

struct RiskModel : FactorModel {
  Index first_link = 0;  ///< among the factors

  /// Turns a block of these local rows' returns on those days into residuals.
  void subtract_from(Range rows, Range days, Out block) const;
};

/// `market_variance`, if not 0, is a better forecast of it than the series gives. Collective.
RiskModel fit_risk_model(const Comm& comm, const Series& series, const Clustering& clustering,
                         const std::vector<Exclusion>& reasons, double half_life,
                         double market_variance = 0);

/// This rank's instruments × days, and NaN where there is no return. Does not communicate.
Array<float> residuals_of(const Series& series, const RiskModel& model);

}  // namespace symnmf
