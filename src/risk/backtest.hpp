#pragma once

// A walk forward through a series. Each forecast is made from the days before it.

#include "src/clustering/fit.hpp"
#include "src/risk/risk_model.hpp"

namespace symnmf {

struct BacktestOptions {
  double half_life = 0;
  double level = 0.99;
  /// This rank's weights of the user's portfolio, if there is one.
  std::optional<std::vector<double>> portfolio;
  std::function<Factorization(const Series&)> cluster;
};

/// One portfolio's record over a calendar year, or without dates over 252 days.
struct BacktestYear {
  std::string year;
  std::string portfolio;
  Index days = 0;
  double squares = 0;  ///< of each return over its forecast volatility
  Index breaches = 0;  ///< days with a loss over the value at risk

  double bias() const { return std::sqrt(squares / static_cast<double>(days)); }
};

/// Throws unless a series of so many returns is long enough.
void require_days_to_backtest(Index days, double level);
/// In order of year. Collective.
std::vector<BacktestYear> backtest(const Comm& comm, const Series& series,
                                   const BacktestOptions& options);

}  // namespace symnmf
