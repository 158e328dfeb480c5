#include "src/risk/regime.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/solvers/fold_regression.hpp"
#include "src/series/market.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Before the first day, it is the mean of all, which counts as 20 days.
std::vector<double> running_means(std::span<const double> squares, double half_life) {
  const double mean =
      std::accumulate(squares.begin(), squares.end(), 1e-100) / static_cast<double>(squares.size());
  std::vector<double> means(squares.size() + 1, mean);
  double weight = 20;
  const double kept = half_life > 0 ? std::exp2(-1 / half_life) : 0;
  for (std::size_t t = 0; t < squares.size() && half_life > 0; ++t) {
    weight = kept * weight + 1;
    means[t + 1] = std::max(means[t] + (squares[t] - means[t]) / weight, 1e-4 * mean);
  }
  return means;
}

}  // namespace

std::vector<double> decay_weights(Index days, double half_life) {
  std::vector<double> weights(days, 1);
  // The floor leaves some weight to an instrument that stopped trading long ago.
  for (Index t = 0; t < days && half_life > 0; ++t)
    weights[t] = std::max(std::exp2(static_cast<double>(t + 1 - days) / half_life), 1e-7);
  return weights;
}

std::vector<double> forecast_variances(std::span<const double> squares, double half_life,
                                       double draws) {
  std::vector<double> slow = running_means(squares, half_life);
  const std::vector<double> fast = running_means(squares, half_life / 8);
  constexpr std::array shares{0.0, 0.25, 0.5, 0.75, 1.0};
  std::array<double, shares.size()> log_likelihoods{};
  for (std::size_t at = 0; at < shares.size(); ++at) {
    for (std::size_t t = 0; t < squares.size(); ++t) {
      const double variance = std::lerp(slow[t], fast[t], shares[at]);
      log_likelihoods[at] -= draws * (std::log(variance) + squares[t] / variance) / 2;
    }
  }
  double total = 0;
  double share = 0;
  for (std::size_t at = 0; at < shares.size(); ++at) {
    const double posterior = std::exp(log_likelihoods[at] - std::ranges::max(log_likelihoods));
    total += posterior;
    share += posterior * shares[at];
  }
  for (std::size_t t = 0; t < slow.size(); ++t)
    slow[t] = std::lerp(slow[t], fast[t], share / total);
  return slow;
}

Regime::Regime(const Small& facts, double half_life)
    : half_life_(half_life),
      lines_(upload_rounded(facts.columns({beta_fact, alpha_fact + 1}))),
      counted_(facts.rows) {
  std::vector<double> inverses(facts.rows);
  for (Index i = 0; i < facts.rows; ++i) {
    counted_[i] = facts(i, rest_fact) > 0 ? 1 : 0;
    inverses[i] = counted_[i] > 0 ? 1 / std::sqrt(facts(i, rest_fact)) : 0;
  }
  inverse_deviations_ = upload_rounded("inverse deviations", inverses);
}

void Regime::observe(const Comm& comm, const Series& series, const std::vector<double>& market) {
  Small negated(2, series.observations);
  for (Index t = 0; t < negated.cols; ++t) {
    negated(0, t) = std::isnan(market[t]) ? 0 : -market[t];
    negated(1, t) = -1;
    market_squares.push_back(negated(0, t) * negated(0, t));
  }
  DayTotals totals(negated.cols);
  series.for_blocks(comm, {0, negated.cols}, "volatility by day", [&](Range rows, Out block) {
    mix(lines_.slice(rows), negated, block, true);
    scale_rows(inverse_deviations_.slice(rows), block, block);
    clamp(block, -5, 5);
    totals.add(block, {counted_.begin() + rows.begin, counted_.begin() + rows.end}, false, true);
  });
  totals.finish(comm);
  // Residuals move together, so many instruments tell no more than a few independent ones.
  if (other_squares.empty()) draws_ = std::clamp(std::ranges::max(totals.counts) / 4, 1.0, 5.0);
  for (const double mean : totals.means()) other_squares.push_back(mean > 0 ? mean : 1);
}

std::array<double, 2> Regime::forecast(Index days) const {
  return {forecast_variances(std::span(market_squares).first(days), half_life_).back(),
          forecast_variances(std::span(other_squares).first(days), half_life_, draws_).back()};
}

}  // namespace symnmf
