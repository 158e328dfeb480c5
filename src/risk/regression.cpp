#include "src/risk/regression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/series/histories.hpp"
#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/significance.hpp"
#include "src/series/measure.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// The observations that a series shares with factors that have no gap there.
struct Shared {
  std::vector<int> times;  ///< in the series
  Small factors;
};

Shared shared_observations(const Series& series, const Factors& factors) {
  const bool dated = !series.dates.empty() && !factors.dates.empty();
  const Index k = factors.returns.cols;
  if (!dated && series.observations != factors.returns.rows) {
    throw InputError(
        fmt::format("the series has {} returns and the factors {}; without dates on both sides "
                    "they must be equally long",
                    series.observations, factors.returns.rows));
  }
  Shared shared{{}, Small(0, k)};
  Index other_periods = 0;
  for (int t = 0; t < series.observations; ++t) {
    Index at = t;
    if (dated) {
      at = std::lower_bound(factors.dates.begin(), factors.dates.end(), series.dates[t]) -
           factors.dates.begin();
      if (at == factors.returns.rows || factors.dates[at] != series.dates[t]) continue;
      if (t > 0 && at > 0 && factors.dates[at - 1] != series.dates[t - 1]) {
        ++other_periods;
        continue;
      }
    }
    const auto row = factors.returns.values.begin() + at * k;
    if (std::any_of(row, row + k, [](double value) { return std::isnan(value); })) continue;
    shared.times.push_back(t);
    shared.factors.values.insert(shared.factors.values.end(), row, row + k);
    ++shared.factors.rows;
  }
  if (other_periods > std::ssize(shared.times)) {
    throw InputError(
        fmt::format("{} returns of the series end on a date of the factors but cover another "
                    "period, as monthly and daily returns do; give both at one frequency",
                    other_periods));
  }
  if (shared.times.size() < 3) {
    throw InputError(fmt::format(
        "the series and the factors share only {} dates on which every factor has a return",
        shared.times.size()));
  }
  return shared;
}

void for_shared_blocks(const Series& series, const Shared& shared,
                       const std::function<void(Range, Out)>& visit) {
  const Array<int> times = upload("shared times", shared.times);
  Array<float> space;
  series.for_blocks({0, series.observations}, "regressing", [&](Range rows, Out block) {
    const Out y = space.workspace("shared returns", block.rows, times.rows);
    take_columns(block, times, y);
    visit(rows, y);
  });
}

}  // namespace

Factors cluster_factors(const Comm& comm, const Series& series, const std::vector<int>& labels,
                        Index k) {
  const Array<int> device_labels = upload("labels", labels);
  const auto members = [&](Range rows, Out weights) {
    indicate(device_labels.slice(rows), {}, weights);
  };
  Factors factors{portfolio_returns(comm, series, k, members), {}, series.dates};
  for (Index c = 0; c < k; ++c) factors.names.push_back(fmt::format("cluster_{}", c));
  return factors;
}

Factors factors_of(const Comm& comm, const Series& series) {
  constexpr Index most_factors = 500;
  if (series.rows.n > most_factors)
    throw InputError(
        fmt::format("{} factors are more than the limit of {}", series.rows.n, most_factors));
  const Array<float> local("factors", series.rows.local(), series.observations);
  comm.agree([&] { series.read(series.rows.mine(), {0, series.observations}, local); });
  const std::vector<float> all = comm.join(download(local));
  Small by_factor(series.rows.n, series.observations);
  by_factor.values.assign(all.begin(), all.end());
  Factors factors{transpose(by_factor), series.names, series.dates};
  for (Index j = std::ssize(factors.names); j < series.rows.n; ++j)
    factors.names.push_back(fmt::format("factor_{}", j));
  return factors;
}

Regression regress(const Series& series, const Factors& factors, const ElasticNet& net) {
  const Shared shared = shared_observations(series, factors);
  const Index k = shared.factors.cols;
  Small ones(shared.factors.rows, 1);
  std::fill(ones.values.begin(), ones.values.end(), 1);
  const Small design = side_by_side(ones, shared.factors);
  const Array<double> moments =
      upload("factor moments", (transpose(design) * design).values, k + 1);
  const Array<double> device_factors = upload("factors", shared.factors.values, k);
  Regression regression{Array<float>("exposures", series.rows.local(), k + regression_extras),
                        shared.factors.rows};
  for_shared_blocks(series, shared, [&](Range rows, Out y) {
    elastic_net_rows(y, device_factors, moments, net, regression.results.slice(rows));
  });
  return regression;
}

// The default measure, between an instrument and each factor: ranks, less their part along the
// factors' mean. It needs far fewer observations than k exposures do.
Placement place_instruments(const Series& series, const Factors& factors) {
  const Shared shared = shared_observations(series, factors);
  const Index k = shared.factors.cols;
  const Index local = series.rows.local();
  const Array<int> counts("counts", std::max(local, k));
  const auto to_ranks = [&](Out x, View<Exclusion> reasons) {
    screen_rows(x, fewest_returns(x.cols), counts, reasons);
    rank_rows(x);
    centre_rows(x, true);
  };
  const Array<float> storage = upload_rounded("ranked factors", transpose(shared.factors).values);
  const Out centres = storage.reshaped(k, shared.factors.rows);
  const Array<Exclusion> empty_clusters("reasons of clusters", k);
  to_ranks(centres, empty_clusters);
  const Array<float> market = upload_rounded("market", column_sums(centres));
  const auto less_market = [&](Out x, View<Exclusion> reasons) {
    if (k > 1) remove_market(x, market.reshaped(1, x.cols), reasons);
  };
  less_market(centres, empty_clusters);
  finish_rows(centres, true);
  const Array<float> squared = clone(centres);
  apply_transform(Transform::squared, squared);

  const Array<float> closeness("closeness", local, k);
  const Array<History> histories("histories", local);
  const Array<Exclusion> reasons("reasons", local);
  const Array<float> ones = upload("ones", std::vector<float>(counts.rows, 1));
  const Array<int> labels = upload("labels", std::vector<int>(local, -1));
  Array<float> present_space;
  Array<float> seen_space;
  for_shared_blocks(series, shared, [&](Range rows, Out y) {
    mend_stale_rows(y, IdleDays::spread, histories.slice(rows));
    to_ranks(y, reasons.slice(rows));
    less_market(y, reasons.slice(rows));
    const Out present = present_space.workspace("present", y.rows, y.cols);
    const Out seen = seen_space.workspace("centres' squares", y.rows, k);
    mark_present(y, present);
    multiply(present, squared, seen, {.transpose_b = true});
    finish_rows(y, true);
    multiply(y, centres, closeness.slice(rows), {.transpose_b = true});
    finish_closeness(seen, ones, ones, labels, ones, closeness.slice(rows));
  });
  const Array<int> runners("runners-up", local);
  const Array<float> margins("margins", local);
  label_rows(closeness, ones, 0, labels, margins);
  runners_up(closeness, labels, runners, margins);
  Placement placed{download(labels),    download(margins), download(runners),  {}, {},
                   download(histories), download(reasons), shared.factors.rows};
  placed.strengths = own_entries(placed.labels, closeness);
  for (Index i = 0; i < local; ++i) {
    placed.outsiders.push_back(placed.reasons[i] == Exclusion::none &&
                               score_of(placed.strengths[i], placed.histories[i].moves) <
                                   significant_score(k));
    if (placed.labels[i] < 0) placed.strengths[i] = NAN;
  }
  return placed;
}

}  // namespace symnmf
