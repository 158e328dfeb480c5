#pragma once

#include "kernels/series/rows.hpp"
#include "kernels/solvers/elastic_net.hpp"
#include "src/series/series.hpp"

namespace symnmf {

struct Factors {
  Small returns;  ///< observations × k; NaN marks a gap
  std::vector<std::string> names;
  std::vector<std::string> dates;  ///< ISO, or empty
  /// The last column of returns has no name. It is a risk-free rate, to take from those regressed.
  bool ends_with_rate = false;
};

/// The mean return of each cluster's members that have one, at each observation. `signs`, if given,
/// turn some over. Collective.
Factors cluster_factors(const Comm& comm, const Series& series, const std::vector<int>& labels,
                        Index k, In signs = {});
/// Every instrument of a series as a factor. Collective.
Factors factors_of(const Comm& comm, const Series& series);

/// The observations that a series shares with factors.
struct Shared {
  std::vector<int> times;  ///< in the series
  Small factors;
};
enum class Needs { every_factor, any_factor };
/// Matches by date if both sides have dates, else by position.
Shared shared_observations(const Series& series, const Factors& factors, Needs needs);

struct Regression {
  /// For each of this rank's instruments, k exposures and then the RegressionColumns.
  Array<float> results;
  Index observations = 0;  ///< that the series and the factors share
};

/// Whether both are monthly and share more months than dates. `regress` then matches them by month.
bool label_months_differently(const Series& series, const Factors& factors);

/// Does not communicate.
Regression regress(const Series& series, const Factors& factors, const ElasticNet& net);

/// observations × count: each portfolio's weighted mean over the instruments that have a return, or
/// NaN. weigh(local rows, weights) gives a column a portfolio. One with no weights is all zero.
/// A day is a gap too where the share of a portfolio's weight that has a return is under
/// `least_cover` times that of the first portfolio, or the first's is as far under that of the
/// last month. Collective.
Small portfolio_returns(const Comm& comm, const Series& series, Index count,
                        const std::function<void(Range, Out)>& weigh, double least_cover = 0);

}  // namespace symnmf
