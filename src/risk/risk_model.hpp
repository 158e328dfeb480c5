#pragma once

// Σ = B·F·Bᵀ + diag(specific), per period of the series. All calls are collective.

#include "src/clustering/labels/labels.hpp"
#include "src/risk/regression.hpp"

namespace symnmf {

struct RiskModel {
  /// The market, and then each cluster's portfolio less its part along the market.
  Factors factors;
  Small factor_covariance;
  /// For this rank's instruments. Both are NaN with too few returns, and 0 for a constant price.
  Array<float> exposures;
  std::vector<float> specific_variances;
};

RiskModel fit_risk_model(const Comm& comm, const Series& series, const Clustering& clustering,
                         const std::vector<Exclusion>& reasons);

/// Contributions are to the volatility, and add up to it.
struct PortfolioRisk {
  double volatility = 0;
  double specific_share = 0;  ///< of the variance
  /// The exponential of the entropy of the variance over uncorrelated sources.
  double effective_bets = 0;
  std::vector<double> factor_exposures;
  std::vector<double> contributions;  ///< of this rank's positions
};

/// `weights` are this rank's, and 0 wherever the model has NaN.
PortfolioRisk portfolio_risk(const Comm& comm, const RiskModel& model,
                             const std::vector<double>& weights);

}  // namespace symnmf
