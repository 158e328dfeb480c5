#pragma once

#include "symnmf/analysis/factorize.hpp"

namespace symnmf {

/// The best H of `options.restarts` runs: probe, rank and solve. Of its clustering, only the
/// loadings are set. Collective.
Factorization search_loadings(Operator& s, const FactorOptions& options,
                              const FactorContext& context = {});

/// The context for factoring `standardised`, which was made from that stretch of the series. Both
/// must outlive the result.
FactorContext series_context(const Comm& comm, const Series& series, Range time,
                             const MeasureOptions& options, const Standardised& standardised);

}  // namespace symnmf
