#pragma once

#include "kernels/series/rows.hpp"
#include "kernels/solvers/elastic_net.hpp"
#include "src/series/series.hpp"

namespace symnmf {

struct Factors {
  Small returns;  ///< observations × k; NaN marks a gap
  std::vector<std::string> names;
  std::vector<std::string> dates;  ///< ISO, or empty
};

/// The mean return of each cluster's members that have one, at each observation. Collective.
Factors cluster_factors(const Comm& comm, const Series& series, const std::vector<int>& labels,
                        Index k);
/// Every instrument of a series as a factor. Collective.
Factors factors_of(const Comm& comm, const Series& series);

struct Regression {
  /// For each of this rank's instruments, k exposures and then the RegressionColumns.
  Array<float> results;
  Index observations = 0;  ///< that the series and the factors share
};

/// Matches observations by date if both sides have dates, else by position. Does not communicate.
Regression regress(const Series& series, const Factors& factors, const ElasticNet& net);

struct Placement {
  std::vector<int> labels;  ///< -1 where no cluster fits
  std::vector<float> margins;
  std::vector<int> runners_up;
  std::vector<float> strengths;    ///< the correlation with the cluster's factor, or NaN
  std::vector<bool> outsiders;     ///< no closer to it than chance
  std::vector<History> histories;  ///< over the observations that the factors have
  std::vector<Exclusion> reasons;
  Index observations = 0;
};

/// Puts each of this rank's instruments in the cluster whose factor it follows most closely, once
/// the factors' common move is taken out of both. Does not communicate.
Placement place_instruments(const Series& series, const Factors& factors);

/// observations × count: each portfolio's weighted mean over the instruments that have a return, or
/// NaN. weigh(local rows, weights) gives a column a portfolio. One with no weights is all zero.
/// Collective.
Small portfolio_returns(const Comm& comm, const Series& series, Index count,
                        const std::function<void(Range, Out)>& weigh);

}  // namespace symnmf
