#include "src/series/measures.hpp"
#include "symnmf/kernels/reductions.hpp"

namespace symnmf {

std::vector<double> correlation_rows(const Comm& comm, const Series& series, Range time,
                                     const MeasureOptions& options, Standardised& result) {
  const Index local = series.rows.local();
  const Array<int> counts("counts", local);
  const Array<Exclusion> reasons("reasons", local);
  result.z = Array<float>("Z", local, time.size(), Contents::unset);
  result.transform = options.transform;
  const Array<double> totals("sums of days", time.size());
  series.for_blocks(time, "standardising returns", [&](Range rows, Out block) {
    screen_rows(block, fewest_returns(time.size()), counts.slice(rows), reasons.slice(rows));
    if (options.measure == Measure::spearman && !series.ranked) rank_rows(block);
    centre_rows(block, true);
    add_column_sums(block, false, totals);
    if (options.market == Market::keep) finish_rows(block, false);
    copy(block, result.z.slice(rows));
  });
  std::vector<double> sums = comm.sum(download(totals));
  if (options.market == Market::remove) {
    remove_market(result.z,
                  upload("market", std::vector<float>(sums.begin(), sums.end()), time.size()),
                  reasons);
    finish_rows(result.z, true);
  }
  result.reasons = download(reasons);
  return sums;
}

}  // namespace symnmf
