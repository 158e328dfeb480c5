#pragma once

#include "symnmf/analysis/factorize.hpp"

namespace symnmf {

/// The best H of `options.restarts` runs: probe, rank and solve. Of its clustering, only the
/// loadings are set. `pause` is called between steps, where there is no checkpoint. Collective.
Factorization search_loadings(Operator& s, const FactorOptions& options,
                              const FactorContext& context = {},
                              const std::function<void()>& pause = {});

struct Searched {
  Factorization fit;
  /// For later work to call now and then. If asked to stop, it saves the finished search and
  /// throws.
  std::function<void()> pause;
};
/// The options and the context must outlive the result. Collective.
Searched search_and_hold(Operator& s, const FactorOptions& options, const FactorContext& context);

/// Renumbers the clusters by numbers_by_size(), and returns those. Collective.
std::vector<int> number_by_size(const Comm& comm, const Partition& rows, Factorization& fit);

/// The context for factoring `standardised`, which was made from that stretch of the series. Both
/// must outlive the result.
FactorContext series_context(const Comm& comm, const Series& series, Range time,
                             const MeasureOptions& options, const Standardised& standardised);

}  // namespace symnmf
