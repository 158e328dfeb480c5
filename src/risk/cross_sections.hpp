#pragma once

// Factor returns and specific variances, measured on days that the exposures never saw. An
// optimiser then cannot hedge with the errors of the exposures, since those show as risk.

#include "src/risk/exposures.hpp"

namespace symnmf {

struct CrossSections {
  Small returns;     ///< days × factors
  Small covariance;  ///< of those, less what specific risk puts in them
  /// For this rank's instruments.
  std::vector<double> specific_variances;
  std::vector<double> leverages;  ///< the share of its own return in its fitted one
};

/// Both kinds of variance are means over the days with these `weights`. `levels` has each day's
/// mean squared residual, to any scale, so that a short history can stand for a whole one.
/// The factors follow the `tamed` returns. Collective.
CrossSections regress_cross_sections(const Comm& comm, const Series& series, const Series& tamed,
                                     const Exposures& exposures, const std::vector<double>& weights,
                                     const std::vector<double>& levels);

}  // namespace symnmf
