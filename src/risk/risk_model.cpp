#include "src/risk/risk_model.hpp"

#include <cmath>

#include "src/risk/cross_sections.hpp"
#include "src/risk/links.hpp"
#include "src/risk/outliers.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Exposures change more slowly than variances, and need more days.
constexpr double half_lives_of_exposures = 3;

/// The market's part of F follows the market's own forecast. A cluster's factor and its members'
/// specific variances follow the cluster's, and all else the common one.
void follow_regime(const Levels& scales, const std::vector<int>& labels, RiskModel& model) {
  Small& covariance = model.factor_covariance;
  const Small with_market = covariance.columns({0, 1});
  const Small of_market =
      (covariance(0, 0) > 0 ? 1 / covariance(0, 0) : 0) * (with_market * transpose(with_market));
  std::vector<double> roots(covariance.rows, std::sqrt(scales.common));
  for (std::size_t c = 0; c < scales.clusters.size() && scales.clusters.size() > 1; ++c)
    roots[1 + c] = std::sqrt(scales.clusters[c]);
  covariance = scales.market * of_market +
               scale_columns(transpose(scale_columns(covariance - of_market, roots)), roots);
  covariance = 0.5 * (covariance + transpose(covariance));
  for (std::size_t i = 0; i < labels.size(); ++i)
    model.specific_variances[i] *= static_cast<float>(scales.of(labels[i]));
}

}  // namespace

void RiskModel::subtract_from(Range rows, Range days, Out block) const {
  mix(exposures.slice(rows), -1 * transpose(factors.returns.slice(days)), block, true);
}

RiskModel fit_risk_model(const Comm& comm, const Series& series, const Clustering& clustering,
                         const std::vector<Exclusion>& reasons, double half_life,
                         double market_variance) {
  const std::unique_ptr<Series> tamed = without_outliers(comm, series);
  Exposures exposures =
      fit_exposures(comm, series, *tamed, clustering, half_lives_of_exposures * half_life);
  std::vector<double> market = exposures.portfolios.columns({0, 1}).values;
  for (Index t = 0; t < series.observations; ++t)
    market[t] = exposures.gaps(t, 0) > 0 ? NAN : market[t];
  Regime regime(exposures.facts, clustering.labels, clustering.k(), half_life);
  regime.observe(comm, series, market);
  const std::vector<double> weights = exposures.day_weights(half_life);
  const CrossSections found =
      regress_cross_sections(comm, series, *tamed, exposures, weights, regime.common());
  RiskModel model{{{found.returns, exposures.names, series.dates},
                   found.covariance,
                   std::move(exposures.fits.back()),
                   {found.specific_variances.begin(), found.specific_variances.end()},
                   half_life},
                  found.returns.cols};
  exposures.fits.clear();
  add_links(comm, series, weights, found.leverages, model);
  Levels scales = regime.scales(weights);
  if (market_variance > 0)
    model.daily_regime = market_variance / regime.forecast(series.observations).market;
  scales.market *= model.daily_regime;
  follow_regime(scales, clustering.labels, model);

  std::vector<float> known(reasons.size(), 1);
  for (Index i = 0; i < std::ssize(known); ++i) {
    if (reasons[i] == Exclusion::nearly_empty || exposures.facts(i, days_fact) < 3)
      known[i] = model.specific_variances[i] = NAN;
  }
  scale_rows(upload("known", known), model.exposures, model.exposures);
  return model;
}

Array<float> residuals_of(const Series& series, const RiskModel& model) {
  const Range days{0, series.observations};
  Array<float> residuals("residuals", series.rows.local(), days.size(), Contents::unset);
  series.for_blocks(days, "residuals", [&](Range rows, Out block) {
    model.subtract_from(rows, days, block);
    copy(block, residuals.slice(rows));
  });
  return residuals;
}

}  // namespace symnmf
