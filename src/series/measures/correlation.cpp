#include "kernels/sparse/neighbours.hpp"
#include "src/series/measures/traits.hpp"

namespace symnmf {
namespace {

/// Makes unit rows of a block, and adds them to the totals.
void centre_and_weigh(Range rows, View<const Exclusion> reasons, Out block, Standardised& result,
                      DayTotals& totals) {
  centre_rows(block, true);
  std::vector<int> moves;
  for (const History& history : download(result.histories.slice(rows)))
    moves.push_back(history.moves);
  weigh_rows(rows, moves, reasons, block, result, totals);
}

/// Ranks bend the market's part of a return, and what is left of it would choose the neighbours.
bool ranks_twice(const MeasureOptions& options) {
  return options.transform == Transform::neighbours && options.measure == Measure::spearman &&
         options.market == Market::remove;
}

/// Calls visit(local rows, block) on the unit rows with the market in, and returns their totals.
DayTotals for_unit_rows(const Comm& comm, const Series& series, Range time,
                        const MeasureOptions& options, View<Exclusion> reasons,
                        Standardised& result, const std::function<void(Range, Out)>& visit) {
  const Array<int> counts("counts", series.rows.local());
  const bool mended = series.spread_histories.cols > 0;
  if (mended) result.histories = upload("histories", download(series.spread_histories));
  DayTotals totals(time.size());
  series.for_blocks(comm, time, "standardising returns", [&](Range rows, Out block) {
    if (!mended) mend_stale_rows(block, IdleDays::spread, result.histories.slice(rows));
    screen_rows(block, fewest_returns(time.size()), counts.slice(rows), reasons.slice(rows));
    if (const auto score = traits_of(options.measure).score) score(series, block);
    if (ranks_twice(options)) normal_scores(block, counts.slice(rows));
    centre_and_weigh(rows, reasons.slice(rows), block, result, totals);
    visit(rows, block);
  });
  totals.finish(comm);
  return totals;
}

}  // namespace

void find_market(const Comm& comm, const Series& series, Range time, const MeasureOptions& options,
                 Standardised& result) {
  if (options.market == Market::keep) return;
  const Array<Exclusion> reasons("reasons", series.rows.local());
  result.market =
      for_unit_rows(comm, series, time, options, reasons, result, [](Range, Out) {}).mean_row();
}

DayTotals correlation_rows(const Comm& comm, const Series& series, Range time,
                           const MeasureOptions& options, Standardised& result) {
  const Index local = series.rows.local();
  const Array<Exclusion> reasons("reasons", local);
  result.z = Array<float>("Z", local, time.size(), Contents::unset);
  result.transform = options.transform;
  DayTotals totals =
      for_unit_rows(comm, series, time, options, reasons, result, [&](Range rows, Out block) {
        if (options.market == Market::keep) finish_rows(block, false);
        copy(block, result.z.slice(rows));
      });
  const auto remove = [&](In market, Out correlations,
                          const std::function<void(Range, Out)>& then) {
    for_pieces({0, local}, block_height(time.size()), [&](Range rows) {
      const Out block = result.z.slice(rows);
      project_market(block, market, row_facts(result).slice(rows), reasons.slice(rows),
                     correlations.slice(rows));
      then(rows, block);
    });
  };
  const auto finish = [&](Range rows, Out block) {
    finish_rows(block, true);
    scale_rows(result.lengths.slice(rows), block, block);
  };
  if (options.market == Market::remove && result.market.cols == 0)
    result.market = totals.mean_row();
  if (ranks_twice(options)) {
    DayTotals residuals(time.size());
    remove(result.market, result.market_correlations, [&](Range rows, Out block) {
      rank_rows(block);
      centre_and_weigh(rows, reasons.slice(rows), block, result, residuals);
    });
    residuals.finish(comm);
    remove(residuals.mean_row(), Array<float>("second correlations", local), finish);
  } else if (options.market == Market::remove) {
    remove(result.market, result.market_correlations, finish);
  }
  result.reasons = download(reasons);
  return totals;
}

const MeasureTraits pearson_measure{};
const MeasureTraits spearman_measure{.score = [](const Series& series, Out block) {
  if (!series.ranked) rank_rows(block);
}};

}  // namespace symnmf
