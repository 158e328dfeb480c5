#pragma once

// What a portfolio's own history adds to the model's forecast: the returns that today's weights
// would have earned. Nothing here communicates.

#include <vector>

#include "symnmf/types.hpp"

namespace symnmf {

/// Losses, as multiples of the forecast volatility.
struct Tail {
  double value_at_risk = 0;
  double expected_shortfall = 0;
  std::vector<double> day_weights;  ///< the shortfall is the sum of these times the days' losses
};

/// The fewest days of which one lies beyond the level.
Index days_for_level(double level);

class OwnHistory {
 public:
  /// `covered` is each day's share of the gross weight that has a return; by default, all of it.
  OwnHistory(std::vector<double> earned, double half_life, std::vector<double> covered = {});

  /// The factor on the model's variance, of which `specific` comes from so many effective
  /// `positions`. It is 1 unless the history contradicts the model beyond its own noise.
  double correction(double variance, double specific, double positions) const;
  /// The variance of so many days over that of the next one.
  double growth_over(Index days) const;
  /// By filtered historical simulation: each day's return counts in units of its own forecast.
  Tail tail(double level) const;

  std::vector<double> returns;
  double mean = 0;
  /// For each day, from the days before it, and for the day after the last.
  std::vector<double> variances;

 private:
  double half_life_;
  std::vector<double> covered_;
};

}  // namespace symnmf
