#pragma once

// How wild the next day will be, from how wild the last ones were.

#include <array>
#include <span>

#include "src/series/series.hpp"

namespace symnmf {

/// 1 for the last day, and half as much for each `half_life` before it. All 1 if that is 0.
std::vector<double> decay_weights(Index days, double half_life);

/// Entry t is the variance expected on day t after the `squares` before it, and there is one for
/// the day after the last. It mixes the means with half-lives of `half_life` and an eighth of that,
/// by how well each mixture forecast the series, so steady data get a steady forecast. Each square
/// counts as `draws` independent ones.
std::vector<double> forecast_variances(std::span<const double> squares, double half_life,
                                       double draws = 1);

/// Two daily series of squares: the market's, and the mean of the instruments' standardised
/// residuals from the market.
class Regime {
 public:
  Regime() = default;
  /// `facts` are the FoldFacts of this rank's instruments.
  Regime(const Small& facts, double half_life);

  /// Adds the days of `series`, on which the market had these returns. Collective.
  void observe(const Comm& comm, const Series& series, const std::vector<double>& market);
  /// Each series' forecast for the day after the first so many.
  std::array<double, 2> forecast(Index days) const;

  std::vector<double> market_squares;
  std::vector<double> other_squares;

 private:
  double half_life_ = 0;
  double draws_ = 1;
  Array<float> lines_;  ///< each instrument's slope and intercept
  Array<float> inverse_deviations_;
  std::vector<float> counted_;
};

}  // namespace symnmf
