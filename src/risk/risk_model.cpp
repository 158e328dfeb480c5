#include "src/risk/risk_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/closeness.hpp"
#include "src/risk/regression.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// What a cluster's typical member tells of an instrument is worth so many of its own returns.
constexpr double prior_days = 60;
/// An instrument that is most of a factor would otherwise seem to have no risk of its own.
constexpr double least_specific_share = 0.01;

/// a to that power, for a symmetric a, within the span of its eigenvalues that are not rounding.
Small power_of(const Small& a, double exponent) {
  Eigenpairs pairs = eigenpairs(a);
  const double floor = 1e-9 * pairs.values[0];
  for (double& value : pairs.values) value = value > floor ? std::pow(value, exponent) : 0;
  return scale_columns(pairs.vectors, pairs.values) * transpose(pairs.vectors);
}

/// Column 0 weighs all labelled instruments alike, and the others are H.
Small raw_factors(const Comm& comm, const Series& series, const Clustering& clustering) {
  std::vector<int> labelled = clustering.labels;
  for (int& label : labelled) label = std::min(label, 0);
  const Array<int> in_market = upload("in the market", labelled);
  const Index k = clustering.k() > 1 ? clustering.k() : 0;
  return portfolio_returns(comm, series, 1 + k, [&](Range rows, Out weights) {
    indicate(in_market.slice(rows), {}, weights.columns({0, 1}));
    copy(clustering.loadings.slice(rows).columns({0, k}), weights.columns({1, 1 + k}));
  });
}

/// Centres each column over its own days, takes the market out of the others, and sets their gaps
/// to 0. Returns for each the root of one over its count, which gives a late cluster its true
/// variance.
std::vector<double> separate_from_market(Small& factors) {
  std::vector<double> scales;
  for (Index j = 0; j < factors.cols; ++j) {
    std::vector<Index> days;
    for (Index t = 0; t < factors.rows; ++t) {
      if (!std::isnan(factors(t, j))) days.push_back(t);
    }
    const auto mean_of = [&](const auto& term) {
      double sum = 0;
      for (const Index t : days) sum += term(t);
      return sum / std::max(static_cast<double>(days.size()), 1.0);
    };
    const double mean = mean_of([&](Index t) { return factors(t, j); });
    const double market_mean = mean_of([&](Index t) { return factors(t, 0); });
    const auto market = [&](Index t) { return factors(t, 0) - market_mean; };
    const double beta =
        j == 0 ? 0 : mean_of([&](Index t) {
                       return factors(t, j) * market(t);
                     }) / (mean_of([&](Index t) { return market(t) * market(t); }) + 1e-300);
    for (Index t = 0; t < factors.rows; ++t)
      factors(t, j) =
          std::isnan(factors(t, j)) ? 0 : factors(t, j) - mean - (j == 0 ? 0 : beta * market(t));
    scales.push_back(1 / std::sqrt(std::max(static_cast<double>(days.size()) - 1, 1.0)));
  }
  return scales;
}

std::vector<double> centred_squares(const Comm& comm, const Series& series) {
  const Array<double> squares("squares of returns", series.rows.local());
  series.for_blocks(comm, {0, series.observations}, "variances", [&](Range rows, Out block) {
    centre_rows(block, false);
    finish_rows(block, false);
    add_row_dots(block, block, squares.slice(rows));
  });
  return download(squares);
}

/// Least squares for each instrument, with its degrees of freedom.
std::vector<double> regress_on_factors(const Comm& comm, const Series& series, RiskModel& model) {
  // Coordinate descent is quick on uncorrelated factors, and clusters can be nearly collinear.
  const Small& returns = model.factors.returns;
  const Small whitening = power_of(transpose(returns) * returns, -0.5);
  Regression fit;
  comm.agree([&] {
    fit = regress(series, {returns * whitening}, {.tolerance = 1e-7, .max_sweeps = 1000});
  });
  const Index f = returns.cols;
  const std::vector<float> extras =
      download(clone(fit.results.columns({f, f + regression_extras})));
  finish_rows(fit.results, false);
  model.exposures = Array<float>("exposures", fit.results.rows, f);
  mix(fit.results.columns({0, f}), whitening, model.exposures);
  const std::vector<double> squares = centred_squares(comm, series);
  std::vector<double> freedom(squares.size());
  for (std::size_t i = 0; i < squares.size(); ++i) {
    const float* const row = &extras[i * regression_extras];
    const double count = row[count_column];
    freedom[i] = std::isnan(row[r_squared_column]) ? 0 : count - static_cast<double>(f) - 1;
    model.specific_variances.push_back(static_cast<float>(
        freedom[i] > 0
            ? squares[i] * std::max<double>(1 - row[r_squared_column], least_specific_share) /
                  freedom[i]
            : squares[i] / std::max(count - 1, 1.0)));
  }
  return freedom;
}

// The error of least squares goes with one over the degrees of freedom. A whole history is left as
// it is, since shrinking those raised the risk of optimised portfolios.
void steady_short_histories(const Comm& comm, const Clustering& clustering,
                            const std::vector<double>& freedom, double most, RiskModel& model) {
  const std::vector<int>& labels = clustering.labels;
  const Index k = clustering.k();
  std::vector<float> trust(labels.size());
  std::vector<float> doubt(labels.size());
  Small totals(k, 2);
  std::vector<float>& specific = model.specific_variances;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    trust[i] = labels[i] < 0 ? 1
                             : static_cast<float>(freedom[i] / (freedom[i] + prior_days) *
                                                  (most + prior_days) / most);
    doubt[i] = 1 - trust[i];
    if (labels[i] < 0) continue;
    totals(labels[i], 0) += trust[i];
    totals(labels[i], 1) += trust[i] * specific[i];
  }
  totals = comm.sum(totals);
  const Array<float> weights = upload("trust", trust);
  Small means = comm.sum(local_cluster_sums(labels, k, weights, model.exposures));
  for (Index c = 0; c < k; ++c) {
    for (Index j = 0; j < means.cols; ++j) means(c, j) /= std::max(totals(c, 0), 1e-9);
  }
  scale_rows(weights, model.exposures, model.exposures);
  mix(memberships(labels, k, upload("doubt", doubt)), means, model.exposures, true);
  // A few quiet days are no proof of a low risk, but a few wild ones are a warning.
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] < 0) continue;
    const double typical = totals(labels[i], 1) / std::max(totals(labels[i], 0), 1e-9);
    specific[i] += doubt[i] * std::max(static_cast<float>(typical) - specific[i], 0.0F);
  }
}

}  // namespace

RiskModel fit_risk_model(const Comm& comm, const Series& series, const Clustering& clustering,
                         const std::vector<Exclusion>& reasons) {
  RiskModel model{{raw_factors(comm, series, clustering), {"market"}, series.dates}};
  Small& returns = model.factors.returns;
  const Index most_freedom = returns.rows - returns.cols - 1;
  if (most_freedom < returns.cols) {
    throw InputError(
        fmt::format("a risk model of {} factors needs at least {} returns, and there are {}; give "
                    "a smaller --k",
                    returns.cols, 2 * returns.cols + 1, returns.rows));
  }
  for (Index c = 0; c + 1 < returns.cols; ++c)
    model.factors.names.push_back(fmt::format("cluster_{}", c));
  const std::vector<double> scales = separate_from_market(returns);
  const Small scaled = scale_columns(returns, scales);
  model.factor_covariance = transpose(scaled) * scaled;
  const std::vector<double> freedom = regress_on_factors(comm, series, model);
  steady_short_histories(comm, clustering, freedom, static_cast<double>(most_freedom), model);
  std::vector<float> known(freedom.size(), 1);
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (reasons[i] == Exclusion::nearly_empty ||
        (freedom[i] == 0 && clustering.labels[i] < 0 && reasons[i] != Exclusion::constant))
      known[i] = model.specific_variances[i] = NAN;
  }
  scale_rows(upload("known", known), model.exposures, model.exposures);
  return model;
}

// The sources are each specific risk, and the uncorrelated factors that are closest to the model's
// own: those that the symmetric root of their correlations gives.
PortfolioRisk portfolio_risk(const Comm& comm, const RiskModel& model,
                             const std::vector<double>& weights) {
  const Array<float> exposures = clone(model.exposures);
  finish_rows(exposures, false);
  const Small held = gram(comm, exposures, upload_rounded("weights", weights), Sums::exact);
  const Small& covariance = model.factor_covariance;
  const Array<float> marginal("covariances with the portfolio", exposures.rows);
  mix(exposures, covariance * held, marginal);
  const std::vector<float> common = download(marginal);

  std::vector<double> deviations(held.rows);
  std::vector<double> inverses(held.rows);
  for (Index j = 0; j < held.rows; ++j) {
    deviations[j] = std::sqrt(covariance(j, j));
    inverses[j] = deviations[j] > 0 ? 1 / deviations[j] : 0;
  }
  const Small correlations =
      scale_columns(transpose(scale_columns(covariance, inverses)), inverses);
  const Small sources = scale_columns(power_of(correlations, 0.5), deviations) * held;

  PortfolioRisk risk{.factor_exposures = held.values, .contributions = weights};
  const auto v_log_v = [](double v) { return v > 0 ? v * std::log(v) : 0; };
  std::vector<double> totals(2);  // of the specific variances v, and of v·ln v
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double specific =
        weights[i] == 0 ? 0 : weights[i] * weights[i] * model.specific_variances[i];
    risk.contributions[i] = weights[i] * common[i] + specific;
    totals[0] += specific;
    totals[1] += v_log_v(specific);
  }
  totals = comm.sum(totals);
  for (const double source : sources.values) totals[1] += v_log_v(source * source);
  const double variance = totals[0] + dot(sources, sources);
  if (variance == 0) return risk;
  risk.volatility = std::sqrt(variance);
  risk.specific_share = totals[0] / variance;
  risk.effective_bets = variance * std::exp(-totals[1] / variance);
  for (double& contribution : risk.contributions) contribution /= risk.volatility;
  return risk;
}

}  // namespace symnmf
