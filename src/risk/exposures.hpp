#pragma once

// Each instrument's exposures, fitted once on all days and once without each block of them.

#include "kernels/solvers/fold_regression.hpp"
#include "src/clustering/labels/labels.hpp"
#include "src/risk/regression.hpp"

namespace symnmf {

/// Arrays have a row for each of this rank's instruments. Fit b leaves out block b, and the last
/// fit none.
struct Exposures {
  /// The market, each cluster's portfolio less its part along the market, and then any styles.
  std::vector<std::string> names;
  Small portfolios;  ///< days × the factors that are no style: their centred returns, or 0
  Small gaps;        ///< likewise: 1 where that is for lack of members
  std::vector<Range> blocks;
  std::vector<Array<float>> fits;
  /// A column for each fit: an instrument's weight in a cross-section, about 1/d.
  Array<float> precisions;
  Array<float> presence;              ///< the share of each block's days with a return
  Small facts;                        ///< the FoldFacts
  std::vector<double> own_variances;  ///< of the residuals of the last fit

  /// 1 for the last day, and half as much for each `half_life` before it, unless that is 0. A day
  /// that has no market has next to none.
  std::vector<double> day_weights(double half_life) const;
  /// All styles but `low_beta`.
  Range price_styles() const {
    return {std::min(portfolios.cols + 1, std::ssize(names)), std::ssize(names)};
  }
};

/// The portfolios hold the `tamed` returns. Old days fade with `half_life`, unless that is 0.
/// Collective.
Exposures fit_exposures(const Comm& comm, const Series& series, const Series& tamed,
                        const Clustering& clustering, double half_life);

/// observations × (1 + k): the equal-weighted market of the labelled instruments, and the portfolio
/// of each of k columns of H. NaN where few members have a return. Collective.
Small market_and_clusters(const Comm& comm, const Series& series, const Clustering& clustering,
                          Index k);

}  // namespace symnmf
