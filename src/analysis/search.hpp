#pragma once

#include "symnmf/analysis/factorize.hpp"

namespace symnmf {

/// The best H of `options.restarts` runs: probe, rank and solve. Of its clustering, only the
/// loadings are set. Collective.
Factorization search_loadings(Operator& s, const FactorOptions& options,
                              const FactorContext& context = {});

}  // namespace symnmf
