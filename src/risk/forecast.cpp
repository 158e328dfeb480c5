#include "src/risk/forecast.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "src/risk/regime.hpp"

namespace symnmf {
namespace {

/// The logarithm of the history's variance over the model's is noise up to the first, and is
/// believed in full from the second. A warning is believed sooner than a comfort.
constexpr std::array<double, 2> of_a_warning{0.2, 0.35};
constexpr std::array<double, 2> of_a_comfort{0.25, 0.5};
/// A gap is filled from the model, so a day can contradict the model only if this share of the
/// portfolio has a return.
constexpr double covered_enough = 0.75;
/// An optimiser can hide no more than so many times the specific variance from the history.
constexpr double most_hidden_by_fitting = 3;
/// Weights that fit the past by more than chance also fit exposures that will drift. On real
/// markets, that adds about this share of what they hide beyond chance.
constexpr double hidden_by_chance = 0.2;
constexpr double drift_of_the_fitted = 1;
/// The days in which a storm or a calm fades by half, toward the mean of so many half-lives.
constexpr double half_life_of_a_regime = 40;
constexpr double half_lives_of_the_usual = 3;
/// An autocorrelation counts as far as it stands clear of so many standard errors.
constexpr double errors_of_an_autocorrelation = 1.5;

std::vector<double> fading_weights(std::size_t days, double half_life) {
  std::vector<double> weights(days, 1);
  for (std::size_t t = 0; t < days && half_life > 0; ++t)
    weights[t] = std::exp2(-static_cast<double>(days - 1 - t) / half_life);
  return weights;
}

double effective_count(const std::vector<double>& weights) {
  return std::pow(std::accumulate(weights.begin(), weights.end(), 0.0), 2) /
         std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
}

/// Days on which no price moved tell nothing, and count as missing.
std::vector<double> variances_of(const std::vector<double>& returns, double mean,
                                 double half_life) {
  std::vector<double> squares;
  squares.reserve(returns.size());
  for (const double r : returns) squares.push_back(r != 0 ? std::pow(r - mean, 2) : NAN);
  return forecast_variances(squares, half_life, 1, half_life / 2);
}

}  // namespace

Index days_for_level(double level) { return std::llround(std::ceil(1 / (1 - level) - 1e-6)); }

OwnHistory::OwnHistory(std::vector<double> earned, double half_life, std::vector<double> covered)
    : returns(std::move(earned)), half_life_(half_life), covered_(std::move(covered)) {
  covered_.resize(returns.size(), 1);
  const auto moves = static_cast<double>(std::ssize(returns) - std::ranges::count(returns, 0.0));
  mean = std::accumulate(returns.begin(), returns.end(), 0.0) / std::max(moves, 1.0);
  variances = variances_of(returns, mean, half_life);
}

// With m effective positions in T effective days, an optimiser's sample variance is about
// (1 − m/T)² of the true one.
double OwnHistory::correction(double variance, double specific, double positions) const {
  if (returns.empty() || variance <= 0) return 1;
  std::vector<double> shown;
  for (std::size_t t = 0; t < returns.size(); ++t) {
    if (covered_[t] >= covered_enough) shown.push_back(returns[t]);
  }
  if (shown.size() < 2) return 1;
  const std::vector<double> weights = fading_weights(shown.size(), half_life_);
  const double days = effective_count(weights);
  double moving = 0;
  for (std::size_t t = 0; t < shown.size(); ++t) moving += shown[t] != 0 ? weights[t] : 0;
  const bool is_whole = shown.size() == returns.size();
  double seen = (is_whole ? variances.back() : variances_of(shown, mean, half_life_).back()) *
                moving / std::accumulate(weights.begin(), weights.end(), 0.0);
  const double unfitted = std::pow(std::max(1 - positions / days, 1e-3), 2);
  const double hidden = std::max(
      std::min({seen / unfitted - seen, most_hidden_by_fitting * specific, variance - seen}), 0.0);
  seen += hidden;
  const double drift = drift_of_the_fitted * std::max(hidden / variance - hidden_by_chance, 0.0);
  const double distance = std::log(std::max(seen / variance, 1e-12));
  const std::array<double, 2>& contradiction = distance > 0 ? of_a_warning : of_a_comfort;
  const double noise =
      std::sqrt(effective_count(fading_weights(returns.size(), half_life_)) / days);
  const double belief =
      (std::abs(distance) / noise - contradiction[0]) / (contradiction[1] - contradiction[0]);
  return drift + std::exp(distance * std::clamp(belief, 0.0, 1.0));
}

// Where markets close hours apart, or prices are stale, a day's news reaches some positions on the
// next day. That shows as an autocorrelation at a lag of one day.
double OwnHistory::growth_over(Index days) const {
  const auto count = static_cast<double>(days);
  if (days == 1 || returns.size() < 2) return count;
  const std::vector<double> weights =
      fading_weights(returns.size(), half_lives_of_the_usual * half_life_);
  double usual = 0;
  double squares = 0;
  double products = 0;
  double total = 0;
  double before = 0;
  for (std::size_t t = 0; t < returns.size(); ++t) {
    if (returns[t] == 0) continue;
    const double z = (returns[t] - mean) / std::sqrt(variances[t]);
    usual += weights[t] * std::pow(returns[t] - mean, 2);
    squares += weights[t] * z * z;
    products += weights[t] * z * std::exchange(before, z);
    total += weights[t];
  }
  if (usual == 0) return count;
  const double lagged = products / squares;
  const double noise = std::pow(errors_of_an_autocorrelation, 2) / effective_count(weights);
  const double trusted = lagged * std::max(1 - noise / (lagged * lagged), 0.0);
  const double level = half_life_ > 0 ? usual / total / variances.back() : 1;
  const double kept = std::exp2(-1 / half_life_of_a_regime);
  const double sum = count * level + (1 - level) * (1 - std::pow(kept, count)) / (1 - kept);
  return sum * std::max(1 + 2 * trusted * (count - 1) / count, 1 / count);
}

// A new day exceeds the r-th largest of T losses with probability r/(T + 1).
Tail OwnHistory::tail(double level) const {
  Tail found{.day_weights = std::vector<double>(returns.size())};
  std::vector<std::pair<double, std::size_t>> losses;
  for (std::size_t t = 0; t < returns.size(); ++t) {
    if (returns[t] != 0) losses.emplace_back(-returns[t] / std::sqrt(variances[t]), t);
  }
  if (losses.size() < 2) return found;
  std::ranges::sort(losses, std::greater<>());
  const double rank = std::max((1 - level) * static_cast<double>(losses.size() + 1), 1.0);
  const auto whole = static_cast<std::size_t>(rank);
  const double part = rank - static_cast<double>(whole);
  const std::size_t next = std::min(whole, losses.size() - 1);
  found.value_at_risk = std::lerp(losses[whole - 1].first, losses[next].first, part);
  const auto add = [&](std::size_t at, double share) {
    const auto [loss, t] = losses[at];
    found.expected_shortfall += share / rank * loss;
    found.day_weights[t] += share / rank / std::sqrt(variances[t]);
  };
  for (std::size_t at = 0; at < whole; ++at) add(at, 1);
  add(whole - 1, part * (1 - part));
  add(next, part * part);
  return found;
}

}  // namespace symnmf
