#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/special_functions/gamma.hpp>

#include "src/monitor/alarms.hpp"
#include "src/monitor/change_statistics.hpp"

namespace symnmf {
namespace {

/// The normal score that is passed with that chance.
double score_for(double chance) { return quantile(complement(boost::math::normal(), chance)); }

Signal over(double value, double limit) { return {value, limit, value > limit}; }

// A mean of squares is nearly gamma, whose cube root is nearly normal (Wilson and Hilferty).
Signal stretch_signal(const RecentLevel& level, double score) {
  const double spread = level.variance / (9 * level.usual * level.usual);
  return over(level.recent / level.usual, std::pow(1 - spread + score * std::sqrt(spread), 3));
}

/// The stretch that is further past its limit. The longer has most of the rate, as it finds more.
Signal level_signal(const Changes& changes, double rate) {
  constexpr double share_of_longer = 0.7;
  const Signal weeks = stretch_signal(changes.levels[0], score_for(share_of_longer * rate));
  const Signal week = stretch_signal(changes.levels[1], score_for((1 - share_of_longer) * rate));
  return severity(week) > severity(weeks) ? week : weeks;
}

// On the arcsine scale a binomial share has the variance 1/(4n). Real groups also drift, and their
// members together, which adds a mean and a variance that earlier calm windows tell. Those overlap,
// so a width of them counts as one value, beside a prior from large stock markets.
std::vector<Signal> moves_signals(const std::vector<WindowResult>& windows, Index lag,
                                  double rate) {
  const double score = score_for(rate);
  constexpr double prior_share = 0.0075;
  constexpr double prior_deviation = 0.04;
  constexpr double prior_widths = 4;
  const auto angle = [](double share) { return std::asin(std::sqrt(share)); };
  std::vector<Signal> signals(windows.size());
  Moments calm;
  for (Index w = lag; w < std::ssize(windows); ++w) {
    if (const Signal& old = signals[w - lag]; old.value <= old.limit) calm.add(angle(old.value));
    const Changes& changes = *windows[w].changes;
    if (changes.tested > 0) signals[w].value = changes.moved / changes.tested;
    if (changes.tested < fewest_tested) continue;
    const double weight = calm.count / (calm.count + prior_widths * static_cast<double>(lag));
    const double mean = weight * calm.mean + (1 - weight) * angle(prior_share);
    const double drift =
        weight * calm.variance() + (1 - weight) * prior_deviation * prior_deviation;
    const double limit = mean + score * std::sqrt(drift + 1 / (4 * changes.tested));
    signals[w] = over(signals[w].value, std::pow(std::sin(std::min(limit, M_PI / 2)), 2));
  }
  return signals;
}

/// The chance of at least that many, for a Poisson count.
double poisson_tail(double count, double mean) {
  if (count <= mean) return 0.5;  // or more, and never of interest
  return std::max(boost::math::gamma_p(count, mean), 1e-300);
}

/// Pairs with their normal scores, the highest first, and only their counts of shocks.
std::vector<PairChange> shocked_pairs(const Changes& changes) {
  std::vector<PairChange> pairs;
  for (Index a = 0; a < changes.shocks.rows; ++a) {
    for (Index b = a + 1; b < changes.shocks.rows; ++b) {
      const double expected = changes.expected_shocks(a, b);
      const double count = changes.shocks(a, b);
      if (expected > 0)
        pairs.push_back({a,
                         b,
                         count > expected ? score_for(poisson_tail(count, expected)) : 0,
                         {expected, count}});
    }
  }
  std::stable_sort(pairs.begin(), pairs.end(),
                   [](const auto& x, const auto& y) { return x.score > y.score; });
  return pairs;
}

Signal shocks_signal(const Changes& changes, double rate) {
  const std::vector<PairChange> pairs = shocked_pairs(changes);
  if (pairs.empty()) return {};
  return over(pairs[0].score, score_for(rate / static_cast<double>(pairs.size())));
}

std::vector<PairChange> leading_shocks(const std::vector<WindowResult>& windows, Index window,
                                       Index lag) {
  std::vector<PairChange> pairs = shocked_pairs(*windows[window].changes);
  pairs.resize(std::min(pairs.size(), leading_pairs));
  for (PairChange& pair : pairs) {
    const PairChange tables = compare_pair(windows, window, lag, pair.first, pair.second);
    pair.tail_dependence = tables.tail_dependence;
    pair.correlation = tables.correlation;
  }
  return pairs;
}

// The largest move is among the newest days as often as any others, and is a loss half the time.
// Under a power law it then passes the next largest f times with the chance f^−α.
Signal crash_signal(const Changes& changes, double rate) {
  constexpr double tail_index = 3;  // of daily returns
  const NewestDays& days = changes.newest;
  return over(days.loss / days.largest_move,
              std::max(std::pow(days.share_of_days / 2 / rate, 1 / tail_index), 1.0));
}

/// A holiday whose prices were filled forward stands still too, but for no longer than earlier
/// ones.
Signal frozen_signal(const Changes& changes, double /*rate*/) {
  return over(changes.newest.frozen_run, std::max(changes.newest.longest_run, 1.0));
}

template <Signal (*judge)(const Changes&, double)>
std::vector<Signal> one_by_one(const std::vector<WindowResult>& windows, Index, double rate) {
  std::vector<Signal> signals;
  signals.reserve(windows.size());
  for (const WindowResult& window : windows) signals.push_back(judge(window.changes.value(), rate));
  return signals;
}

}  // namespace

const std::array<Detector, all_alarms.size()> detectors{
    {{Alarm::membership, "moved", moves_signals},
     {Alarm::level, "recent_level", one_by_one<level_signal>},
     {Alarm::co_crash, "joint_shocks", one_by_one<shocks_signal>},
     {Alarm::crash, "worst_day", one_by_one<crash_signal>},
     {Alarm::frozen, "frozen_days", one_by_one<frozen_signal>}}};

bool Alarms::by_shocks(Index window) const {
  const std::vector<Signal>& shocks = of_changes[Alarm::co_crash];
  return !shocks.empty() && !of_windows[Alarm::co_crash][window].fired &&
         !std::isnan(shocks[window].limit);
}

std::vector<PairChange> Alarms::crashed_pairs(const WindowSource& source,
                                              const std::vector<WindowResult>& windows,
                                              Index window) const {
  return by_shocks(window) ? leading_shocks(windows, window, source.lag)
                           : rising_pairs(windows, window, source.lag, source.crash_days);
}

Alarms judge_windows(const WindowSource& source, const std::vector<WindowResult>& windows,
                     const AlarmRules& rules) {
  Alarms alarms{raise_alarms(windows, source.lag, source.crash_days)};
  Signals& in_force = alarms.in_force = alarms.of_windows;
  if (!windows[0].changes) return alarms;
  for (const Detector& detector : detectors)
    alarms.of_changes[detector.kind] = detector.watch(windows, source.lag, rules.false_alarm_rate);
  in_force = alarms.of_changes;
  alarms.by_moves = !rules.by_stability;
  if (!alarms.by_moves) in_force[Alarm::membership] = alarms.of_windows[Alarm::membership];
  for (Index w = 0; w < std::ssize(windows); ++w) {
    if (in_force[Alarm::level][w].fired) in_force[Alarm::crash][w].fired = false;  // one event
    if (!alarms.by_shocks(w)) in_force[Alarm::co_crash][w] = alarms.of_windows[Alarm::co_crash][w];
  }
  in_force.episodes = episodes_of(in_force);
  for (Episode& episode : in_force.episodes) {
    if (episode.kind == Alarm::co_crash)
      episode.pairs = alarms.crashed_pairs(source, windows, episode.peak);
  }
  return alarms;
}

}  // namespace symnmf
