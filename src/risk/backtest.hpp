#pragma once

// A walk forward through a series. Each forecast is made from the days before it.

#include "src/clustering/fit.hpp"
#include "src/risk/risk_model.hpp"

namespace symnmf {

struct BacktestOptions {
  double half_life = 0;
  double level = 0.99;
  /// The user's portfolios by name, with this rank's weights.
  std::vector<std::pair<std::string, std::vector<double>>> portfolios;
  std::function<Factorization(const Series&)> cluster;
};

/// One day of one portfolio, with the forecasts that the days before it gave.
struct BacktestDay {
  Index day = 0;
  std::string portfolio;
  double earned = 0;
  double mean = 0;  ///< of the days before
  double volatility = 0;
  double value_at_risk = 0;
};

/// The p-value of Kupiec's test that so many of the days are breaches at the rate 1 − level.
double kupiec_test(Index days, Index breaches, double level);

/// Throws unless a series of so many returns is long enough.
void require_days_to_backtest(Index days, double level);
/// In order of day. Collective.
std::vector<BacktestDay> backtest(const Comm& comm, const Series& series,
                                  const BacktestOptions& options);

}  // namespace symnmf
