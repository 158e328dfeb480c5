#include "src/risk/portfolio.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/solvers/tall.hpp"

namespace symnmf {

void PortfolioRisk::scale(double factor) {
  variance *= factor;
  specific *= factor;
  for (double& part : factor_parts) part *= factor;
  for (double& covariance : covariances) covariance *= factor;
}

// The sources are each specific risk, the market, and the uncorrelated factors that are closest to
// the rest of the model's own: those that the symmetric root of their correlations gives. A link
// is uncorrelated as it is.
Attribution::Attribution(const FactorModel& model)
    : model_(model),
      exposures_(clone(model.exposures)),
      sources_(exposures_.cols, exposures_.cols) {
  finish_rows(exposures_, false);
  const Small& covariance = model.factor_covariance;
  const Small with_market =
      (covariance(0, 0) > 0 ? 1 / std::sqrt(covariance(0, 0)) : 0) * covariance.columns({0, 1});
  const Range mixed{1, std::ranges::count_if(model.factors.names, [](const std::string& name) {
                      return !name.starts_with("link_");
                    })};
  const Small rest = covariance - with_market * transpose(with_market);
  const Small root = symmetric_power(correlations_of(rest.slice(mixed).columns(mixed)), 0.5);
  for (Index j = 0; j < rest.rows; ++j) {
    const double deviation = std::sqrt(std::max(rest(j, j), 0.0));
    sources_(0, j) = with_market(j, 0);
    if (j >= mixed.end) sources_(j, j) = deviation;
    for (Index s = mixed.begin; s < mixed.end && mixed.contains(j); ++s)
      sources_(s, j) = root(s - 1, j - 1) * deviation;
  }
}

PortfolioRisk Attribution::of(const Comm& comm, const std::vector<double>& weights,
                              const OwnHistory* history) const {
  const Small held = exact_gram(comm, exposures_, upload_rounded("weights", weights));
  const Small with_factors = model_.factor_covariance * held;
  const Array<float> common("covariances with the portfolio", exposures_.rows);
  mix(exposures_, with_factors, common);
  PortfolioRisk risk{.factor_exposures = held.values,
                     .factor_parts = held.values,
                     .covariances = on_host(common).values};
  std::ranges::transform(held.values, with_factors.values, risk.factor_parts.begin(),
                         std::multiplies<>());
  const auto v_log_v = [](double v) { return v > 0 ? v * std::log(v) : 0; };
  enum Total { of_v, of_v_log_v, of_squares, count };  // over the specific variances v
  std::vector<double> totals(count);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    risk.covariances[i] += weights[i] * model_.specific_variances[i];
    const double v = weights[i] * weights[i] * model_.specific_variances[i];
    totals[of_v] += v;
    totals[of_v_log_v] += v_log_v(v);
    totals[of_squares] += v * v;
  }
  totals = comm.sum(totals);
  risk.specific = totals[of_v];
  risk.variance = std::max(dot(held, with_factors), 0.0) + risk.specific;
  if (risk.variance == 0) return risk;
  for (const double source : (sources_ * held).values)
    totals[of_v_log_v] += v_log_v(source * source);
  risk.effective_bets = risk.variance * std::exp(-totals[of_v_log_v] / risk.variance);
  const double positions = risk.specific > 0 ? std::pow(risk.specific, 2) / totals[of_squares] : 0;
  // The history is in periods too, so it is set against the model without what the days added.
  const double added = (1 - 1 / model_.daily_regime) * std::pow((sources_ * held)(0, 0), 2);
  if (history != nullptr)
    risk.correction = history->correction(risk.variance - added, risk.specific, positions);
  risk.scale(risk.correction);
  return risk;
}

// With u = D^−½·1 and C = D^−½·B·F^½, Woodbury's identity gives D^½·Σ⁻¹·1 = u − C(I + CᵀC)⁻¹Cᵀu.
std::vector<double> least_variance(const Comm& comm, const RiskModel& model,
                                   const std::vector<double>& allowed) {
  std::vector<double> weights = allowed;
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] = allowed[i] > 0 ? 1 / std::sqrt(model.specific_variances[i]) : 0;
  const Array<float> u = upload_rounded("inverse deviations", weights);
  const Array<float> scaled = clone(model.exposures);
  finish_rows(scaled, false);
  scale_rows(u, scaled, scaled);
  const Array<float> c("scaled exposures", scaled.rows, scaled.cols);
  mix(scaled, symmetric_power(model.factor_covariance, 0.5, 0), c);
  const Small inverse = symmetric_power(identity(c.cols) + exact_gram(comm, c, c), -1, 0);
  mix(c, -1 * (inverse * exact_gram(comm, c, u)), u, true);
  std::ranges::transform(weights, download(u), weights.begin(), std::multiplies<>());
  const double total = comm.sum(std::accumulate(weights.begin(), weights.end(), 0.0));
  for (double& weight : weights) weight /= total;
  return weights;
}

std::vector<double> gross_shares(const Comm& comm, std::vector<double> weights) {
  for (double& weight : weights) weight = std::abs(weight);
  const double gross = comm.sum(std::accumulate(weights.begin(), weights.end(), 0.0));
  for (double& weight : weights) weight = gross > 0 ? weight / gross : 0;
  return weights;
}

Small earnings_of(const Comm& comm, const Series& series, In holdings, const RiskModel* model) {
  const Array<double> sums("earnings", series.observations, holdings.cols);
  const Small by_factor = model == nullptr ? Small() : transpose(model->factors.returns);
  Array<float> space;
  series.for_blocks(comm, {0, sums.rows}, "portfolio returns", [&](Range rows, Out block) {
    if (model != nullptr) {
      const Out fitted = space.workspace("fitted returns", block.rows, block.cols);
      mix(model->exposures.slice(rows), by_factor, fitted);
      fill_gaps(fitted, block);
    }
    finish_rows(block, false);
    add_product(block, holdings.slice(rows), sums, {.transpose_a = true, .exact = true});
  });
  return comm.sum(on_host(sums));
}

Small coverage_of(const Comm& comm, const Series& series, In shares) {
  const Array<double> sums("coverage", series.observations, shares.cols);
  series.for_blocks(comm, {0, sums.rows}, "portfolio returns", [&](Range rows, Out block) {
    mark_present(block, block);
    add_product(block, shares.slice(rows), sums, {.transpose_a = true, .exact = true});
  });
  return comm.sum(on_host(sums));
}

}  // namespace symnmf
