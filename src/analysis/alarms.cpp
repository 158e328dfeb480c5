#include "symnmf/analysis/alarms.hpp"

#include <algorithm>
#include <numeric>

#include "symnmf/analysis/agreement.hpp"

namespace symnmf {
namespace {

/// The known values among some windows' signals.
std::vector<double> known_values(const std::vector<Signal>& signals, Range windows) {
  std::vector<double> values;
  for (Index w = std::max<Index>(windows.begin, 0); w < windows.end; ++w) {
    if (!std::isnan(signals[w].value)) values.push_back(signals[w].value);
  }
  return values;
}

/// mean + sigmas·σ, with σ at least 0.01.
double control_limit(const std::vector<double>& values, double sigmas) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return mean + sigmas * std::max(std::sqrt(squares / count), 0.01);
}

void limit_membership(std::vector<Signal>& signals, Index window) {
  std::vector<double> first = known_values(signals, {0, window});
  if (std::ssize(first) < calibration_windows) return;
  first.resize(calibration_windows);
  signals[window].limit = control_limit(first, -3);
  signals[window].fired = signals[window].value < signals[window].limit;
}

void limit_level(std::vector<Signal>& signals, Index window) {
  const std::vector<double> recent = known_values(signals, {window - calibration_windows, window});
  if (std::ssize(recent) < calibration_windows) return;
  signals[window].limit = control_limit(recent, 3);
  signals[window].fired = signals[window].value > signals[window].limit;
}

/// Pairs of clusters, by how far their count of joint crashes has risen. `overlap` compares the
/// labels with those a width earlier: a cluster that has not kept half its members has no past.
std::vector<PairChange> pair_changes(const std::vector<WindowResult>& windows, Index window,
                                     const Small& overlap, Index lag, Index crash_days) {
  const Range past{std::max<Index>(0, window - 4 * lag), window - lag + 1};
  const auto change = [&](Small WindowResult::*table, Index a, Index b) {
    double before = 0;
    for (Index w = past.begin; w < past.end; ++w) before += (windows[w].*table)(a, b);
    return std::array{before / static_cast<double>(past.size()), (windows[window].*table)(a, b)};
  };
  const auto persists = [&](Index c) {
    const std::vector<double> row = overlap.slice({c, c + 1}).values;
    return overlap(c, c) > 0.5 * std::accumulate(row.begin(), row.end(), 0.0);
  };
  // The arcsine gives a binomial count the variance 1/(4·days), whatever its rate.
  const auto days = static_cast<double>(crash_days);
  const auto stabilised = [&](double count) {
    return std::asin(std::sqrt((count + 0.375) / (days + 0.75)));
  };
  const double past_widths = 1 + static_cast<double>(past.size() - 1) / static_cast<double>(lag);
  const double deviation = std::sqrt((1 + 1 / past_widths) / (4 * days));
  std::vector<Index> lasting;
  for (Index c = 0; c < overlap.rows; ++c) {
    if (persists(c)) lasting.push_back(c);
  }
  std::vector<PairChange> pairs;
  for (const Index a : lasting) {
    for (const Index b : lasting) {
      if (b <= a) continue;
      const auto crashes = change(&WindowResult::joint_crashes, a, b);
      pairs.push_back({a, b, (stabilised(crashes[1]) - stabilised(crashes[0])) / deviation, crashes,
                       change(&WindowResult::dependence, a, b),
                       change(&WindowResult::correlation, a, b)});
    }
  }
  std::stable_sort(pairs.begin(), pairs.end(),
                   [](const auto& x, const auto& y) { return x.score > y.score; });
  // A rise that all pairs share is the level alarm's business.
  const double shared = pairs.size() < 15 ? 0 : std::max(pairs[pairs.size() / 2].score, 0.0);
  for (PairChange& pair : pairs) pair.score -= shared;
  return pairs;
}

/// The sum of scores over what the largest of so many would reach by chance. Several pairs a little
/// over count as much as one far over.
double excess_score(const std::vector<PairChange>& pairs) {
  const double chance =
      std::max(1.5, std::sqrt(2 * std::log(static_cast<double>(pairs.size() + 1))) - 0.85);
  double excess = 0;
  for (const PairChange& pair : pairs) excess += std::max(0.0, pair.score - chance);
  return excess;
}

void limit_co_crash(std::vector<Signal>& signals, Index window, Index lag) {
  constexpr double least_limit = 3.5;  // independent clusters pass it in about one window in 1,000
  if (std::ssize(known_values(signals, {0, window})) < calibration_windows) return;
  // Windows that overlap this one may hold the start of the same event.
  std::vector<double> calm;
  for (Index w = 0; w <= window - lag; ++w) {
    if (!std::isnan(signals[w].value) && !signals[w].fired) calm.push_back(signals[w].value);
  }
  signals[window].limit =
      calm.empty() ? least_limit : std::max(least_limit, control_limit(calm, 4));
  signals[window].fired = signals[window].value > signals[window].limit;
}

std::vector<Episode> episodes_of(const std::vector<Signal>& signals, Alarm kind) {
  const auto depth = [&](Index w) { return std::abs(signals[w].value - signals[w].limit); };
  std::vector<Episode> episodes;
  for (Index w = 0; w < std::ssize(signals); ++w) {
    if (!signals[w].fired) continue;
    if (w == 0 || !signals[w - 1].fired) episodes.push_back({kind, {w, w}, w, {}});
    Episode& episode = episodes.back();
    episode.windows.end = w + 1;
    if (depth(w) > depth(episode.peak)) episode.peak = w;
  }
  return episodes;
}

}  // namespace

Signals raise_alarms(const Comm& comm, const std::vector<WindowResult>& windows, Index k, Index lag,
                     Index crash_days) {
  constexpr std::size_t leading_pairs = 10;
  Signals signals;
  signals.by_alarm.fill(std::vector<Signal>(windows.size()));
  std::vector<std::vector<PairChange>> leading(windows.size());
  for (Index w = 0; w < std::ssize(windows); ++w) {
    signals[Alarm::level][w].value = windows[w].mean_dependence;
    limit_level(signals[Alarm::level], w);
    if (w < lag) continue;
    const Small overlap = contingency(comm, windows[w].labels, windows[w - lag].labels, k);
    if (dot(overlap, overlap) < 2) continue;
    signals[Alarm::membership][w].value = adjusted_rand_index(overlap);
    limit_membership(signals[Alarm::membership], w);
    if (windows[w].joint_crashes.rows == 0) continue;
    const std::vector<PairChange> pairs = pair_changes(windows, w, overlap, lag, crash_days);
    signals[Alarm::co_crash][w].value = excess_score(pairs);
    limit_co_crash(signals[Alarm::co_crash], w, lag);
    leading[w].assign(pairs.begin(), pairs.begin() + static_cast<std::ptrdiff_t>(
                                                         std::min(pairs.size(), leading_pairs)));
  }
  for (const Alarm kind : all_alarms) {
    for (Episode& episode : episodes_of(signals[kind], kind)) {
      if (kind == Alarm::co_crash) episode.pairs = leading[episode.peak];
      signals.episodes.push_back(std::move(episode));
    }
  }
  std::stable_sort(signals.episodes.begin(), signals.episodes.end(),
                   [](const auto& a, const auto& b) { return a.windows.begin < b.windows.begin; });
  return signals;
}

}  // namespace symnmf
