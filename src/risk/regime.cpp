#include "src/risk/regime.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/series/rows.hpp"
#include "kernels/solvers/fold_regression.hpp"
#include "src/series/cluster_sums.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

double mean_of(std::span<const double> squares, const std::vector<double>& weights) {
  double sum = 1e-100;
  double total = 1e-50;
  for (std::size_t t = 0; t < squares.size(); ++t) {
    if (std::isnan(squares[t])) continue;
    sum += weights[t] * squares[t];
    total += weights[t];
  }
  return sum / total;
}

/// Before the first day, it is the mean of all, which counts as 20 days.
std::vector<double> running_means(std::span<const double> squares, double half_life) {
  const double mean = mean_of(squares, std::vector<double>(squares.size(), 1));
  std::vector<double> means(squares.size() + 1, mean);
  double weight = 20;
  const double kept = half_life > 0 ? std::exp2(-1 / half_life) : 0;
  for (std::size_t t = 0; t < squares.size() && half_life > 0; ++t) {
    means[t + 1] = means[t];
    if (std::isnan(squares[t])) continue;
    weight = kept * weight + 1;
    means[t + 1] = std::max(means[t] + (squares[t] - means[t]) / weight, 1e-4 * mean);
  }
  return means;
}

/// A mixture of two series of forecasts, in shares that are weighed by their likelihoods.
std::vector<double> blend(std::span<const double> squares, std::vector<double> first,
                          const std::vector<double>& second, double draws,
                          double memory = INFINITY) {
  const double kept = std::exp2(-1 / memory);
  constexpr std::array shares{0.0, 0.25, 0.5, 0.75, 1.0};
  std::array<double, shares.size()> log_likelihoods{};
  for (std::size_t at = 0; at < shares.size(); ++at) {
    for (std::size_t t = 0; t < squares.size(); ++t) {
      if (std::isnan(squares[t])) continue;
      const double variance = std::lerp(first[t], second[t], shares[at]);
      log_likelihoods[at] =
          kept * log_likelihoods[at] - draws * (std::log(variance) + squares[t] / variance) / 2;
    }
  }
  double total = 0;
  double share = 0;
  for (std::size_t at = 0; at < shares.size(); ++at) {
    const double posterior = std::exp(log_likelihoods[at] - std::ranges::max(log_likelihoods));
    total += posterior;
    share += posterior * shares[at];
  }
  for (std::size_t t = 0; t < first.size(); ++t)
    first[t] = std::lerp(first[t], second[t], share / total);
  return first;
}

}  // namespace

std::vector<double> forecast_variances(std::span<const double> squares, double half_life,
                                       double draws, double memory) {
  return blend(squares, running_means(squares, half_life), running_means(squares, half_life / 8),
               draws, memory);
}

Regime::Regime(const Small& facts, std::vector<int> labels, Index k, double half_life)
    : half_life_(half_life),
      labels_(std::move(labels)),
      lines_(upload_rounded(facts.columns({beta_fact, alpha_fact + 1}))),
      clusters_(k) {
  std::vector<double> inverses(facts.rows);
  for (Index i = 0; i < facts.rows; ++i) {
    const bool varies = facts(i, rest_fact) > 0;
    inverses[i] = varies ? 1 / std::sqrt(facts(i, rest_fact)) : 0;
    if (!varies) labels_[i] = -1;
  }
  inverse_deviations_ = upload_rounded("inverse deviations", inverses);
}

void Regime::observe(const Comm& comm, const Series& series, const std::vector<double>& market) {
  const Index k = std::ssize(clusters_);
  Small negated(2, series.observations);
  for (Index t = 0; t < negated.cols; ++t) {
    negated(0, t) = -market[t];
    negated(1, t) = -1;
    market_.push_back(market[t] * market[t]);
  }
  Small sums(k, negated.cols);
  Small counts = sums;
  Array<float> space;
  series.for_blocks(comm, {0, negated.cols}, "volatility by day", [&](Range rows, Out block) {
    const std::vector<int> labels(labels_.begin() + rows.begin, labels_.begin() + rows.end);
    const Out present = space.workspace("present", block.rows, block.cols);
    mix(lines_.slice(rows), negated, block, true);
    scale_rows(inverse_deviations_.slice(rows), block, block);
    mark_present(block, present);
    finish_rows(block, false);
    clamp(block, -5, 5);
    apply_transform(Transform::squared, block);
    add_cluster_sums(labels, {}, block, sums);
    add_cluster_sums(labels, {}, present, counts);
  });
  sums = comm.sum(sums);
  counts = comm.sum(counts);
  std::vector<double> most(k + 1);
  for (Index t = 0; t < sums.cols; ++t) {
    double sum = 0;
    double count = 0;
    for (Index c = 0; c < k; ++c) {
      clusters_[c].push_back(sums(c, t) > 0 ? sums(c, t) / counts(c, t) : NAN);
      sum += sums(c, t);
      count += counts(c, t);
      most[c] = std::max(most[c], counts(c, t));
    }
    common_.push_back(sum > 0 ? sum / count : 1);
    most[k] = std::max(most[k], count);
  }
  // Residuals move together, so many instruments tell no more than a few independent ones.
  for (Index c = std::ssize(draws_); c <= k; ++c)
    draws_.push_back(std::clamp(most[c] / 4, 1.0, c < k ? 2.0 : 5.0));
}

Levels Regime::forecast(Index days) const {
  const std::vector<double> common =
      forecast_variances(std::span(common_).first(days), half_life_, draws_.back());
  Levels levels{forecast_variances(std::span(market_).first(days), half_life_).back(),
                common.back()};
  std::vector<double> ratios(days);
  for (std::size_t c = 0; c < clusters_.size(); ++c) {
    const std::span own = std::span(clusters_[c]).first(days);
    std::transform(own.begin(), own.end(), common_.begin(), ratios.begin(), std::divides<>());
    std::vector<double> in_step = forecast_variances(ratios, half_life_, draws_[c]);
    std::ranges::transform(in_step, common, in_step.begin(), std::multiplies<>());
    levels.clusters.push_back(
        blend(own, in_step, forecast_variances(own, half_life_, draws_[c]), draws_[c]).back());
  }
  return levels;
}

Levels Regime::scales(const std::vector<double>& weights) const {
  if (half_life_ == 0) return {1, 1, std::vector<double>(clusters_.size(), 1)};
  Levels levels = forecast(std::ssize(weights));
  levels.market /= mean_of(market_, weights);
  levels.common /= mean_of(common_, weights);
  for (std::size_t c = 0; c < clusters_.size(); ++c) {
    const double usual = mean_of(clusters_[c], weights);
    levels.clusters[c] = usual > 1e-40 ? levels.clusters[c] / usual : levels.common;
  }
  return levels;
}

}  // namespace symnmf
