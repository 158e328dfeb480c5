#pragma once

// The risk of a portfolio under a model. `weights` are this rank's, and 0 wherever the model has
// NaN. Calls that take a Comm are collective.

#include "src/risk/forecast.hpp"
#include "src/risk/risk_model.hpp"

namespace symnmf {

struct PortfolioRisk {
  double variance = 0;
  double specific = 0;  ///< its part of that
  /// The exponential of the entropy of the variance over uncorrelated sources.
  double effective_bets = 0;
  double correction = 1;  ///< by the portfolio's own history; all variances include it
  std::vector<double> factor_exposures;
  std::vector<double> factor_parts;  ///< of the variance, which they make up with `specific`
  std::vector<double> covariances;   ///< of this rank's instruments with the portfolio

  double volatility() const { return std::sqrt(variance); }
  /// Multiplies all variances.
  void scale(double factor);
};

/// What the portfolios of one model share. The model must outlive it.
class Attribution {
 public:
  explicit Attribution(const FactorModel& model);
  /// Without a history, the variance is wᵀΣw.
  PortfolioRisk of(const Comm& comm, const std::vector<double>& weights,
                   const OwnHistory* history = nullptr) const;

 private:
  const FactorModel& model_;
  Array<float> exposures_;  ///< with 0 for NaN
  Small sources_;           ///< times factor exposures, the volatilities of uncorrelated sources
};

/// The weights of least variance that add up to 1, on the instruments where `allowed` is 1.
std::vector<double> least_variance(const Comm& comm, const RiskModel& model,
                                   const std::vector<double>& allowed);

/// Each position's share of the gross weight.
std::vector<double> gross_shares(const Comm& comm, std::vector<double> weights);

/// days × the columns of `holdings`: what they would have earned. A gap counts as the return that
/// `model` fits to that day of its own series, or without one as 0.
Small earnings_of(const Comm& comm, const Series& series, In holdings, const RiskModel* model);
/// days × the columns of `shares`: their sums over the instruments that have a return.
Small coverage_of(const Comm& comm, const Series& series, In shares);

}  // namespace symnmf
