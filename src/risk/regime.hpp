#pragma once

// How wild the next day will be, from how wild the last ones were.

#include <span>

#include "src/series/series.hpp"

namespace symnmf {

/// Entry t is the variance expected on day t after the `squares` before it, and there is one for
/// the day after the last. It mixes the means with half-lives of `half_life` and an eighth of that,
/// by how well each mixture forecast the series, so steady data get a steady forecast. Each square
/// counts as `draws` independent ones, and NaN for none. A mixture's record fades with the
/// half-life `memory`.
std::vector<double> forecast_variances(std::span<const double> squares, double half_life,
                                       double draws = 1, double memory = INFINITY);

/// A variance for the market, for the residuals from it, and for those of each cluster's members.
struct Levels {
  double market = 0;
  double common = 0;
  std::vector<double> clusters;

  double of(int label) const { return label < 0 ? common : clusters[label]; }
};

/// Daily series of the market's square, and of mean squares of standardised residuals from it.
class Regime {
 public:
  /// `facts` are the FoldFacts of this rank's instruments, and `labels` their clusters out of k.
  Regime(const Small& facts, std::vector<int> labels, Index k, double half_life);

  /// Adds the days of `series`, on which the market had these returns, or NaN. Collective.
  void observe(const Comm& comm, const Series& series, const std::vector<double>& market);
  /// For the day after the first so many. A cluster's forecast mixes one from its own series with
  /// one from its ratio to the common series.
  Levels forecast(Index days) const;
  /// The forecast after these days, over the means that have these weights.
  Levels scales(const std::vector<double>& weights) const;
  /// The mean square of all residuals, by day.
  const std::vector<double>& common() const { return common_; }

 private:
  double half_life_;
  std::vector<int> labels_;
  Array<float> lines_;  ///< each instrument's slope and intercept
  Array<float> inverse_deviations_;
  std::vector<double> draws_;  ///< that a day's mean is worth: each cluster's, and the common one
  std::vector<double> market_, common_;
  std::vector<std::vector<double>> clusters_;
};

}  // namespace symnmf
