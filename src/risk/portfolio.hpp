#pragma once

// The risk of a portfolio under a model. `weights` are this rank's, and 0 wherever the model has
// NaN. Calls that take a Comm are collective.

#include "src/risk/risk_model.hpp"

namespace symnmf {

/// Contributions are to the volatility, and add up to it.
struct PortfolioRisk {
  double volatility = 0;
  double specific_share = 0;  ///< of the variance
  double market_share = 0;    ///< of the variance, that moves with the market
  /// The exponential of the entropy of the variance over uncorrelated sources.
  double effective_bets = 0;
  std::vector<double> factor_exposures;
  std::vector<double> contributions;  ///< of this rank's positions
};

PortfolioRisk portfolio_risk(const Comm& comm, const RiskModel& model,
                             const std::vector<double>& weights);

/// The weights of least variance that add up to 1, on the instruments where `allowed` is 1.
std::vector<double> least_variance(const Comm& comm, const RiskModel& model,
                                   const std::vector<double>& allowed);

/// days × the columns of `holdings`: what they would have earned. A gap counts as the return that
/// `model` fits to that day of its own series, or without one as 0.
Small earnings_of(const Comm& comm, const Series& series, In holdings, const RiskModel* model);

/// Losses, as multiples of the forecast volatility.
struct Tail {
  double value_at_risk = 0;
  double expected_shortfall = 0;
};

/// The fewest days of which one lies beyond the level.
Index days_for_level(double level);
/// By filtered historical simulation: each day's return counts in units of its own forecast.
Tail tail_of(std::vector<double> returns, double half_life, double level);

}  // namespace symnmf
