#include "src/risk/risk_model.hpp"

#include <cmath>
#include <numeric>

#include "src/risk/cross_sections.hpp"
#include "src/risk/links.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Exposures change more slowly than variances, and need more days.
constexpr double half_lives_of_exposures = 3;

/// The market's part of F follows the market's own forecast, and all else that of the residuals.
void follow_regime(const std::vector<double>& weights, RiskModel& model) {
  const auto mean_of = [&](const std::vector<double>& squares) {
    return std::inner_product(weights.begin(), weights.end(), squares.begin(), 1e-100) /
           std::accumulate(weights.begin(), weights.end(), 0.0);
  };
  const auto [market, other] = model.regime.forecast(std::ssize(weights));
  const double of_market = market / mean_of(model.regime.market_squares);
  const double of_others = other / mean_of(model.regime.other_squares);
  Small& covariance = model.factor_covariance;
  const Small with_market = covariance.columns({0, 1});
  const double per_variance = covariance(0, 0) > 0 ? 1 / covariance(0, 0) : 0;
  covariance = of_others * covariance +
               (of_market - of_others) * per_variance * (with_market * transpose(with_market));
  covariance = 0.5 * (covariance + transpose(covariance));
  for (float& variance : model.specific_variances) variance *= static_cast<float>(of_others);
}

}  // namespace

void RiskModel::subtract_from(Range rows, Range days, Out block) const {
  mix(exposures.slice(rows), -1 * transpose(factors.returns.slice(days)), block, true);
}

RiskModel fit_risk_model(const Comm& comm, const Series& series, const Clustering& clustering,
                         const std::vector<Exclusion>& reasons, double half_life) {
  Exposures exposures =
      fit_exposures(comm, series, clustering, half_lives_of_exposures * half_life);
  Regime regime(exposures.facts, half_life);
  regime.observe(comm, series, exposures.portfolios.columns({0, 1}).values);
  const std::vector<double> weights = decay_weights(series.observations, half_life);
  const CrossSections found =
      regress_cross_sections(comm, series, exposures, weights, regime.other_squares);
  RiskModel model{{found.returns, exposures.names, series.dates},
                  found.covariance,
                  std::move(exposures.fits.back()),
                  {found.specific_variances.begin(), found.specific_variances.end()},
                  found.returns.cols,
                  std::move(regime),
                  half_life};
  exposures.fits.clear();
  add_links(comm, series, weights, found.leverages, model);
  follow_regime(weights, model);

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
