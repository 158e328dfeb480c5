#include "src/risk/exposures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/solvers/assignment.hpp"
#include "src/core/phrase.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

constexpr Index most_blocks = 12;
constexpr Index fewest_days = 10;  ///< or a block that is left out would take most of them
constexpr Index days_of_momentum = 252;
constexpr std::array styles{"low_beta", "volatility", "momentum", "short_momentum"};

void weigh_portfolios(const Clustering& clustering, View<const int> in_market, Range rows,
                      Out weights) {
  indicate(in_market.slice(rows), {}, weights.columns({0, 1}));
  copy(clustering.loadings.slice(rows).columns({0, weights.cols - 1}),
       weights.columns({1, weights.cols}));
}

Array<int> market_labels(std::vector<int> labels) {
  for (int& label : labels) label = std::min(label, 0);
  return upload("in the market", labels);
}

/// Centres each column over its own days, takes the market out of the others, and sets their gaps
/// to 0. Returns the matrix that does the same to portfolios.
Small separate_from_market(Small& factors, Small& gaps) {
  Small separation = identity(factors.cols);
  gaps = Small(factors.rows, factors.cols);
  for (Index j = 0; j < factors.cols; ++j) {
    std::vector<Index> days;
    for (Index t = 0; t < factors.rows; ++t) {
      gaps(t, j) = std::isnan(factors(t, j)) ? 1 : 0;
      if (gaps(t, j) == 0) days.push_back(t);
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
      factors(t, j) = gaps(t, j) > 0 ? 0 : factors(t, j) - mean - (j == 0 ? 0 : beta * market(t));
    separation(0, j) -= beta;
  }
  return separation;
}

/// The factors times this are uncorrelated with unit variance, and as like the factors as can be.
/// The clusters nearly add up to the market. What is left of that direction is the noise of a few
/// instruments, which would be regressed on themselves, so it is dropped.
Small whitening_of(const Small& factors) {
  const Small covariance = (1 / static_cast<double>(factors.rows)) * (transpose(factors) * factors);
  const double largest = eigenpairs(correlations_of(covariance)).values[0];
  return inverse_root_of(covariance, 0.03 / std::max(largest, 1.0));
}

/// Of blocks with equal weight.
std::vector<Index> edges_of(const std::vector<double>& weights) {
  const double each = std::accumulate(weights.begin(), weights.end(), 0.0) / most_blocks;
  std::vector<Index> edges{0};
  double sum = 0;
  for (Index t = 0; t + 1 < std::ssize(weights); ++t) {
    sum += weights[t];
    if (sum >= each * static_cast<double>(edges.size())) edges.push_back(t + 1);
  }
  edges.push_back(std::ssize(weights));
  return edges;
}

/// Two columns for each fit, which sum its days of the last year, and the later half of those.
Small momentum_windows(Index days, const std::vector<Range>& blocks) {
  Small windows(days, 2 * (std::ssize(blocks) + 1));
  const Range year = Range{days - days_of_momentum, days}.within({0, days});
  for (Index b = 0; 2 * b < windows.cols; ++b) {
    const Range left_out = b < std::ssize(blocks) ? blocks[b].within(year) : Range();
    Index to_come = (year.size() - left_out.size()) / 2;
    for (Index t = year.end - 1; t >= year.begin; --t) {
      if (left_out.contains(t)) continue;
      windows(t, 2 * b) = 1;
      windows(t, 2 * b + 1) = to_come-- > 0 ? 1 : 0;
    }
  }
  return windows;
}

/// Sets a fit's weights in cross-sections, and its styles if it has columns for them. `holdings`
/// has the weights of each factor's portfolio.
void finish_fit(const Comm& comm, const Small& facts, const Small& variances, Small momenta,
                In holdings, Out precisions, Out fit) {
  std::vector<double> specific(facts.rows);
  std::vector<double> sums(6);  // the count, Σ ln d, and each momentum's sum and squares
  for (Index i = 0; i < facts.rows; ++i) {
    if (facts(i, variance_fact) == 0) continue;
    // An instrument that is most of a factor seems to have no risk of its own.
    specific[i] = std::max(variances(i, 0), 0.01 * facts(i, variance_fact));
    const std::array terms{1.0,           std::log(specific[i]),
                           momenta(i, 0), std::pow(momenta(i, 0), 2),
                           momenta(i, 1), std::pow(momenta(i, 1), 2)};
    std::ranges::transform(sums, terms, sums.begin(), std::plus<>());
  }
  sums = comm.sum(sums);
  const auto mean = [&](Index at) { return sums[at] / std::max(sums[0], 1.0); };
  const double least = std::exp(mean(1)) / 10;
  std::vector<double> weights(facts.rows);
  std::vector<double> sizes(facts.rows);
  Small scores(facts.rows, std::ssize(styles));
  for (Index i = 0; i < facts.rows; ++i) {
    if (specific[i] == 0) continue;
    weights[i] = least / std::max(specific[i], least);
    sizes[i] = std::min(variances(i, 0) / least, 1.0);
    scores(i, 0) = 1;
    scores(i, 1) = std::clamp(std::log(specific[i]) - mean(1), -3.0, 3.0);
    for (const Index j : {0, 1}) {
      const double centre = mean(2 + 2 * j);
      const double deviation = std::sqrt(std::max(mean(3 + 2 * j) - centre * centre, 1e-30));
      scores(i, 2 + j) = std::clamp((momenta(i, j) - centre) / deviation, -3.0, 3.0);
    }
  }
  copy(upload_rounded("weights", weights), precisions);
  if (fit.cols == holdings.cols) return;
  // No factor's portfolio has a style, and nor has what holds little risk of its own: a fund that
  // tracks those portfolios, or a bill.
  const Out own = fit.columns({holdings.cols, fit.cols});
  const Array<float> whole = upload_rounded("styles", scores.values, scores.cols);
  mix(fit.columns({0, holdings.cols}), -1 * gram(comm, holdings, whole), whole, true);
  // A beta far under 0 is no error of estimation.
  clamp(whole.columns({0, 1}), -HUGE_VALF, 1.25F);
  scale_rows(upload_rounded("sizes", sizes), whole, own);
}

}  // namespace

Small market_and_clusters(const Comm& comm, const Series& series, const Clustering& clustering,
                          Index k) {
  const Array<int> in_market = market_labels(clustering.labels);
  const auto weigh = [&](Range rows, Out weights) {
    weigh_portfolios(clustering, in_market, rows, weights);
  };
  // Before a cluster lists, its column of H holds only the small loadings of others.
  return portfolio_returns(comm, series, 1 + k, weigh, 0.35);
}

std::vector<double> Exposures::day_weights(double half_life) const {
  std::vector<double> weights(gaps.rows);
  double weight = 1;
  for (Index t = gaps.rows - 1; t >= 0; --t) {
    // The floor leaves some weight to an instrument that stopped trading long ago.
    weights[t] = std::max(gaps(t, 0) > 0 ? 0 : weight, 1e-7);
    weight *= half_life > 0 ? std::exp2(-1 / half_life) : 1;
  }
  return weights;
}

Exposures fit_exposures(const Comm& comm, const Series& series, const Series& tamed,
                        const Clustering& clustering, double half_life) {
  const Index local = series.rows.local();
  const Index days = series.observations;
  const Index f = clustering.k() > 1 ? 1 + clustering.k() : 1;
  if (days < std::max(2 * f + 1, fewest_days)) {
    throw InputError(
        fmt::format("a risk model of {} factors needs at least {} returns, and there are {}{}", f,
                    std::max(2 * f + 1, fewest_days), days,
                    days < fewest_days ? "" : phrase("; give a smaller <--k>")));
  }
  Exposures result{{"market"}, market_and_clusters(comm, tamed, clustering, f - 1)};
  for (Index c = 0; c + 1 < f; ++c) result.names.push_back(fmt::format("cluster_{}", c));
  const auto labelled = std::ranges::count_if(clustering.labels, [](int c) { return c >= 0; });
  if (comm.sum(static_cast<double>(labelled)) >= static_cast<double>(2 * f + 20))
    result.names.insert(result.names.end(), styles.begin(), styles.end());
  const Small separation = separate_from_market(result.portfolios, result.gaps);
  const Small whitening = whitening_of(result.portfolios);
  const std::vector<double> weights =
      result.day_weights(half_life > 0 ? std::max(half_life, 5 * static_cast<double>(f)) : 0);
  const std::vector<Index> edges = edges_of(weights);
  for (std::size_t b = 1; b < edges.size(); ++b) result.blocks.push_back({edges[b - 1], edges[b]});
  const Index fits = std::ssize(edges);

  require_memory(comm, 4.0 * static_cast<double>(local * (fits + 4) * (f + 8)), "the risk model");
  for (Index b = 0; b < fits; ++b)
    result.fits.emplace_back("exposures", local, std::ssize(result.names));
  result.presence = Array<float>("presence", local, fits - 1);
  result.precisions = Array<float>("precisions", local, fits);
  const Array<float> facts("facts", local, fold_facts);
  const Array<float> variances("residual variances", local, fits);
  const Array<float> momenta("momenta", local, 2 * fits);
  const Array<int> labels = upload("labels", clustering.labels);
  const Array<float> windows = upload_rounded(momentum_windows(days, result.blocks));
  const Array<float> to_factors = upload_rounded(whitening);
  FoldRegression regression(result.portfolios * whitening, weights, edges);
  Array<float> space;
  series.for_blocks(comm, {0, days}, "exposures", [&](Range rows, Out block) {
    const Out coefficients = space.workspace("coefficients", block.rows, fits * (f + 1));
    regression.fit(
        block, labels.slice(rows),
        {coefficients, variances.slice(rows), result.presence.slice(rows), facts.slice(rows)});
    for (Index b = 0; b < fits; ++b) {
      multiply(coefficients.columns(Range{0, f}.shifted(b * (f + 1))), to_factors,
               result.fits[b].slice(rows).columns({0, f}), {.transpose_b = true, .exact = true});
    }
    finish_rows(block, false);
    multiply(block, windows, momenta.slice(rows), {.exact = true});
  });
  result.facts = on_host(facts);
  // The slope was on the first whitened factor, which is the market over its volatility.
  for (Index i = 0; i < local; ++i) result.facts(i, beta_fact) *= whitening(0, 0);
  result.own_variances = on_host(variances.columns({fits - 1, fits})).values;

  const Array<float> members("members of portfolios", local, f);
  const Array<float> holdings("holdings of factors", local, f);
  weigh_portfolios(clustering, market_labels(clustering.labels), {0, local}, members);
  std::vector<double> shares = comm.sum(column_sums(members));
  for (double& share : shares) share = share > 0 ? 1 / share : 0;
  mix(members, scale_columns(identity(f), shares) * separation, holdings);
  for (Index b = 0; b < fits; ++b) {
    finish_fit(comm, result.facts, on_host(variances.columns({b, b + 1})),
               on_host(momenta.columns({2 * b, 2 * b + 2})), holdings,
               result.precisions.columns({b, b + 1}), result.fits[b]);
  }
  return result;
}

}  // namespace symnmf
