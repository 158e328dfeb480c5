#include "src/risk/placement.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/centres.hpp"
#include "src/clustering/labels/residuals.hpp"
#include "src/clustering/labels/significance.hpp"
#include "src/series/lead_lag.hpp"
#include "src/series/market.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

struct Measured {
  Array<float> closeness;
  std::vector<int> seen;  ///< columns of Z
  Index columns = 0;
  std::vector<History> histories;
  std::vector<Exclusion> reasons;
};

/// The mean of the centres, or none if there is only one.
Array<float> market_of(const Comm& alone, const Standardised& centres, bool any_sign) {
  if (centres.active < 2) return {};
  std::vector<float> signs(centres.z.rows, 1);
  if (any_sign) {
    const Small leading = eigenpairs(cosines(on_host(centres.z))).vectors;
    for (Index c = 0; c < leading.rows; ++c) signs[c] = leading(c, 0) < 0 ? -1 : 1;
  }
  return weighted_market(alone, centres, signs);
}

/// `factors` and `series` cover the same days. The factors give the market and the joint tail.
Measured measure_closeness(const Series& series, const Series& factors, MeasureOptions options) {
  const Comm alone;
  const bool any_sign = ignores_signs(options);
  options.market = Market::keep;
  options.transform = Transform::identity;
  const Range days{0, series.observations};
  const Standardised outline = standardise(alone, factors, days, options);
  const Index k = outline.z.rows;
  const Array<float> market = market_of(alone, outline, any_sign);
  const Array<float> rest("centres less the market", k, outline.z.cols);
  for_blocks_less(outline, market, Array<float>("correlations", k),
                  [&](Range rows, In block) { copy(block, rest.slice(rows)); });
  Centres centres(on_host(rest), std::vector<double>(k, 2));

  Measured all{.closeness = Array<float>("closeness", series.rows.local(), k),
               .columns = outline.z.cols};
  for_pieces({0, series.rows.local()}, 8 * block_height(days.size()), [&](Range piece) {
    const Standardised some =
        standardise_within(alone, *own_instruments(series, piece), days, options, outline);
    const Array<int> no_labels = upload("labels", std::vector<int>(piece.size(), -1));
    const Array<float> correlations("correlations", piece.size());
    for_blocks_less(some, market, correlations, [&](Range rows, In block) {
      centres.measure(block, row_facts(some).slice(rows), no_labels.slice(rows),
                      correlations.slice(rows), all.closeness.slice(rows.shifted(piece.begin)));
    });
    std::ranges::copy(download(some.seen), std::back_inserter(all.seen));
    std::ranges::copy(download(some.histories), std::back_inserter(all.histories));
    std::ranges::copy(some.reasons, std::back_inserter(all.reasons));
  });
  if (any_sign) apply_transform(Transform::absolute, all.closeness);
  return all;
}

/// As in a run, an instrument that has under half the days of the tail goes by rank correlation.
void measure_thin_rows_again(const Series& series, const Series& factors, Measured& tail) {
  const auto thin = [&](int seen) { return 2 * Index{seen} < tail.columns; };
  if (std::ranges::none_of(tail.seen, thin)) return;
  const Measured ranks = measure_closeness(series, factors, {});
  for (Index i = 0; i < std::ssize(tail.seen); ++i) {
    if (!thin(tail.seen[i])) continue;
    copy(ranks.closeness.slice({i, i + 1}), tail.closeness.slice({i, i + 1}));
    tail.seen[i] = ranks.seen[i];
    tail.reasons[i] = ranks.reasons[i];
  }
}

}  // namespace

Factors oriented_factors(const Comm& comm, const Series& series, const MeasureOptions& measure,
                         const std::vector<int>& labels, Index k) {
  if (!ignores_signs(measure)) return cluster_factors(comm, series, labels, k);
  const Standardised z = standardise(comm, series, {0, series.observations}, measure);
  return cluster_factors(comm, series, labels, k,
                         upload("signs", Residuals(comm, z, {k, labels}).signs));
}

Placement place_instruments(const Series& series, const Factors& factors, const Recipe& recipe) {
  const Shared shared = shared_observations(series, factors, Needs::any_factor);
  const Index k = shared.factors.cols;
  const Index local = series.rows.local();
  const auto own_days = chosen_days(series, shared.times);
  const auto held = series_of_rows(
      upload_rounded("factors", transpose(shared.factors).values, shared.factors.rows));
  const auto own_sums = overlapping_sums(*own_days, recipe.overlap);
  const auto factor_sums = overlapping_sums(*held, recipe.overlap);
  Measured found = measure_closeness(*own_sums, *factor_sums, recipe.measure);
  if (of_tails(recipe.measure.measure)) measure_thin_rows_again(*own_sums, *factor_sums, found);

  const Array<int> labels("labels", local);
  const Array<int> runners("runners-up", local);
  const Array<float> margins("margins", local);
  label_rows(found.closeness, upload("ones", std::vector<float>(k, 1)), 0, labels, margins);
  runners_up(found.closeness, labels, runners, margins);
  Placement placed{download(labels), download(margins), download(runners),  {}, {},
                   found.histories,  found.reasons,     shared.factors.rows};
  placed.strengths = own_entries(placed.labels, found.closeness);
  for (Index i = 0; i < local; ++i) {
    const auto draws = static_cast<double>(independent_days(found.seen[i], recipe.overlap));
    placed.outsiders.push_back(placed.reasons[i] == Exclusion::none &&
                               score_of(placed.strengths[i], draws) < significant_score(k));
    if (placed.labels[i] < 0) placed.strengths[i] = NAN;
  }
  return placed;
}

}  // namespace symnmf
