#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/series/measures.hpp"

namespace symnmf {

Index MeasureOptions::columns(Index observations) const {
  if (measure != Measure::tpdm) return observations;
  const auto share = static_cast<Index>(tail_fraction * static_cast<double>(observations) + 1e-9);
  return std::min(std::max<Index>(share, 30), observations);
}

Index fewest_returns(Index observations) { return std::clamp<Index>(observations / 2, 3, 20); }

std::string describe(Exclusion reason) {
  constexpr std::array texts{"no loading on any cluster",
                             "too few returns",
                             "constant series",
                             "nothing is left of it once the market is removed (see --market keep)",
                             "too few returns on the days of the joint tail",
                             "its row of the matrix is zero",
                             "constant, or with too few returns, in every window"};
  return texts[static_cast<int>(reason)];
}

void weigh_rows(Range rows, const std::vector<int>& seen, View<const Exclusion> reasons, Out block,
                Standardised& result, DayTotals& totals) {
  const std::vector<Exclusion> left_out = download(reasons);
  const std::vector<History> histories = download(result.histories.slice(rows));
  std::vector<float> lengths(rows.size());
  std::vector<float> weights(rows.size());
  for (Index i = 0; i < rows.size(); ++i) {
    if (left_out[i] == Exclusion::none)
      lengths[i] = static_cast<float>(std::sqrt(seen[i] / static_cast<double>(block.cols)));
    weights[i] = market_weight(histories[i]);
  }
  copy(upload("lengths", lengths), result.lengths.slice(rows));
  const bool whole = *std::min_element(lengths.begin(), lengths.end()) == 1;
  if (!whole) scale_rows(result.lengths.slice(rows), block, block);
  totals.add(block, weights, whole);
}

Standardised standardise(const Comm& comm, const Series& series, Range time,
                         const MeasureOptions& options) {
  const Index local = series.rows.local();
  Standardised result{.rows = series.rows,
                      .histories = Array<History>("histories", local),
                      .lengths = Array<float>("lengths", local),
                      .market_correlations = Array<float>("correlations with the market", local)};
  const auto rows_of = options.measure == Measure::tpdm ? tail_rows : correlation_rows;
  const DayTotals totals = rows_of(comm, series, time, options, result);

  const std::vector<History> histories = download(result.histories);
  std::vector<float> lengths = download(result.lengths);
  double diagonal = 0;
  double partial = 0;
  for (Index i = 0; i < local; ++i) {
    diagonal += std::pow(market_weight(histories[i]) * lengths[i], 2);
    if (result.reasons[i] != Exclusion::none) lengths[i] = 0;
    partial += lengths[i] > 0 && lengths[i] < 1 ? 1 : 0;
  }
  result.lengths = upload("lengths", lengths);
  result.complete = comm.sum(partial) == 0;
  result.active = std::llround(comm.sum(static_cast<double>(
      std::count(result.reasons.begin(), result.reasons.end(), Exclusion::none))));
  // ‖Σz‖² is the sum of all entries of ZZᵀ. Each is a dependence times the share of days that its
  // pair has, and the counts give the sum of those shares in the same way.
  const auto squares = [](const std::vector<double>& v) {
    return std::inner_product(v.begin(), v.end(), v.begin(), 0.0);
  };
  diagonal = comm.sum(diagonal);
  const double shares = squares(totals.counts) / static_cast<double>(result.z.cols) - diagonal;
  if (result.active > 1 && shares > 0)
    result.mean_dependence = (squares(totals.sums) - diagonal) / shares;
  return result;
}

}  // namespace symnmf
