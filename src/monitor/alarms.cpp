#include "src/monitor/alarms.hpp"

#include <algorithm>
#include <numeric>

#include "src/clustering/labels/agreement.hpp"

namespace symnmf {
namespace {

/// The published control limits: so many deviations, each at least the second.
constexpr double published_sigmas = 3.0;
constexpr double least_deviation = 0.01;
/// The co-crash score has a longer tail than those signals.
constexpr double co_crash_sigmas = 4.0;
/// A pair is set against the windows up to so many widths back.
constexpr Index widths_of_past = 4;
/// With fewer pairs, their median rise is that of the event itself.
constexpr Index fewest_pairs_to_share = 15;
/// The largest of m normal scores is about √(2 ln m) less this, and is taken as at least the
/// second.
constexpr double short_of_the_bound = 0.85;
constexpr double least_chance_score = 1.5;

/// mean + sigmas·σ.
double control_limit(const Moments& values, double sigmas) {
  return values.mean + sigmas * std::max(std::sqrt(values.variance()), least_deviation);
}

void limit_membership(std::vector<Signal>& signals) {
  Moments first;
  for (Signal& signal : signals) {
    if (first.count < calibration_windows) {
      first.add(signal.value);
    } else if (!std::isnan(signal.value)) {
      signal.limit = control_limit(first, -published_sigmas);
      signal.fired = signal.value < signal.limit;
    }
  }
}

void limit_level(std::vector<Signal>& signals) {
  for (Index window = calibration_windows; window < std::ssize(signals); ++window) {
    Moments recent;
    for (Index w = window - calibration_windows; w < window; ++w) recent.add(signals[w].value);
    if (recent.count < calibration_windows) continue;
    signals[window].limit = control_limit(recent, published_sigmas);
    signals[window].fired = signals[window].value > signals[window].limit;
  }
}

/// Up to three widths of windows that do not overlap this one, since both clusters have had
/// members.
Range past_of(const std::vector<WindowResult>& windows, Index window, Index lag, Index a, Index b) {
  Range past{window - lag, window - lag + 1};
  const auto has_both = [&](const WindowResult& then) {
    return then.dependence(a, a) != 0 && then.dependence(b, b) != 0;
  };
  while (past.begin > std::max<Index>(0, window - widths_of_past * lag) &&
         has_both(windows[past.begin - 1]))
    --past.begin;
  return past;
}

/// Pairs of clusters, by how far their count of joint crashes has risen. A cluster that has not
/// kept half its members of a width earlier has no past.
std::vector<PairChange> pair_changes(const std::vector<WindowResult>& windows, Index window,
                                     Index lag, Index crash_days) {
  const Small& overlap = windows[window].overlap;
  const auto persists = [&](Index c) {
    const std::vector<double> row = overlap.slice({c, c + 1}).values;
    return overlap(c, c) > 0.5 * std::accumulate(row.begin(), row.end(), 0.0);
  };
  // The arcsine gives a binomial count the variance 1/(4·days), whatever its rate.
  const auto days = static_cast<double>(crash_days);
  const auto stabilised = [&](double count) {
    return std::asin(std::sqrt((count + 0.375) / (days + 0.75)));
  };
  std::vector<Index> lasting;
  for (Index c = 0; c < overlap.rows; ++c) {
    if (persists(c)) lasting.push_back(c);
  }
  std::vector<PairChange> pairs;
  for (const Index a : lasting) {
    for (const Index b : lasting) {
      if (b <= a) continue;
      const Range past = past_of(windows, window, lag, a, b);
      const double past_widths =
          1 + static_cast<double>(past.size() - 1) / static_cast<double>(lag);
      const double deviation = std::sqrt((1 + 1 / past_widths) / (4 * days));
      PairChange& pair = pairs.emplace_back(compare_pair(windows, window, lag, a, b));
      pair.score =
          (stabilised(pair.joint_crashes[1]) - stabilised(pair.joint_crashes[0])) / deviation;
    }
  }
  std::stable_sort(pairs.begin(), pairs.end(),
                   [](const auto& x, const auto& y) { return x.score > y.score; });
  // A rise that all pairs share is the level alarm's business.
  const double shared =
      std::ssize(pairs) < fewest_pairs_to_share ? 0 : std::max(pairs[pairs.size() / 2].score, 0.0);
  for (PairChange& pair : pairs) pair.score -= shared;
  return pairs;
}

/// The sum of scores over what the largest of so many would reach by chance. Several pairs a little
/// over count as much as one far over.
double excess_score(const std::vector<PairChange>& pairs) {
  const double chance =
      std::max(least_chance_score,
               std::sqrt(2 * std::log(static_cast<double>(pairs.size() + 1))) - short_of_the_bound);
  double excess = 0;
  for (const PairChange& pair : pairs) excess += std::max(0.0, pair.score - chance);
  return excess;
}

void limit_co_crash(std::vector<Signal>& signals, Index lag) {
  constexpr double least_limit = 3.5;  // independent clusters pass it in about one window in 1,000
  Moments calm;
  Index known = 0;
  for (Index w = lag; w < std::ssize(signals); ++w) {
    // Windows that overlap this one may hold the start of the same event.
    if (!signals[w - lag].fired) calm.add(signals[w - lag].value);
    if (std::isnan(signals[w].value) || known++ < calibration_windows) continue;
    signals[w].limit = std::max(least_limit, control_limit(calm, co_crash_sigmas));
    signals[w].fired = signals[w].value > signals[w].limit;
  }
}

}  // namespace

PairChange compare_pair(const std::vector<WindowResult>& windows, Index window, Index lag, Index a,
                        Index b) {
  const Range past = past_of(windows, window, lag, a, b);
  const auto change = [&](Small WindowResult::*table) {
    double before = 0;
    for (Index w = past.begin; w < past.end; ++w) before += (windows[w].*table)(a, b);
    return std::array{before / static_cast<double>(past.size()), (windows[window].*table)(a, b)};
  };
  return {a,
          b,
          0,
          change(&WindowResult::joint_crashes),
          change(&WindowResult::dependence),
          change(&WindowResult::correlation)};
}

std::vector<PairChange> rising_pairs(const std::vector<WindowResult>& windows, Index window,
                                     Index lag, Index crash_days) {
  std::vector<PairChange> pairs = pair_changes(windows, window, lag, crash_days);
  pairs.resize(std::min(pairs.size(), leading_pairs));
  return pairs;
}

std::vector<Episode> episodes_of(const Signals& all) {
  std::vector<Episode> episodes;
  for (const Alarm kind : all_alarms) {
    const std::vector<Signal>& signals = all[kind];
    for (Index w = 0; w < std::ssize(signals); ++w) {
      if (!signals[w].fired) continue;
      if (w == 0 || !signals[w - 1].fired) episodes.push_back({kind, {w, w}, w, {}});
      Episode& episode = episodes.back();
      episode.windows.end = w + 1;
      if (severity(signals[w]) > severity(signals[episode.peak])) episode.peak = w;
    }
  }
  std::stable_sort(episodes.begin(), episodes.end(),
                   [](const auto& a, const auto& b) { return a.windows.begin < b.windows.begin; });
  return episodes;
}

Signals raise_alarms(const std::vector<WindowResult>& windows, Index lag, Index crash_days) {
  Signals signals;
  signals.by_alarm.fill(std::vector<Signal>(windows.size()));
  for (Index w = 0; w < std::ssize(windows); ++w) {
    signals[Alarm::level][w].value = windows[w].mean_dependence;
    if (w < lag) continue;
    const Small& overlap = windows[w].overlap;
    if (dot(overlap, overlap) < 2) continue;
    signals[Alarm::membership][w].value = adjusted_rand_index(overlap);
    if (windows[w].joint_crashes.rows == 0) continue;
    signals[Alarm::co_crash][w].value = excess_score(pair_changes(windows, w, lag, crash_days));
  }
  limit_membership(signals[Alarm::membership]);
  limit_level(signals[Alarm::level]);
  limit_co_crash(signals[Alarm::co_crash], lag);
  signals.episodes = episodes_of(signals);
  for (Episode& episode : signals.episodes) {
    if (episode.kind == Alarm::co_crash)
      episode.pairs = rising_pairs(windows, episode.peak, lag, crash_days);
  }
  return signals;
}

}  // namespace symnmf
