#pragma once

// Share classes and close competitors move together beyond any factor. Each such group gets a
// factor of its own, a link, without which a spread within it would seem far too risky. Calls are
// collective.

#include "src/risk/risk_model.hpp"

namespace symnmf {

/// Pairs of instruments whose residuals may be alike or opposite, the most alike first. It takes
/// time in proportion to n, and past 2,048 instruments may miss pairs that correlate under 0.8.
std::vector<std::array<Index, 2>> likely_partners(const Comm& comm, const Series& series,
                                                  const std::vector<double>& weights,
                                                  const std::vector<double>& leverages,
                                                  const RiskModel& model);

/// Moves what each group shares from its specific variances to a new factor. `weights` are of the
/// days, and `leverages` of this rank's instruments.
void add_links(const Comm& comm, const Series& series, const std::vector<double>& weights,
               const std::vector<double>& leverages, RiskModel& model);

}  // namespace symnmf
