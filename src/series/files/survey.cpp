#include "src/series/files/survey.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include "src/series/files/splits.hpp"

namespace symnmf {
namespace {

/// The mean of gross returns is within this of 1, even over a quarter.
constexpr double most_off_one = 0.1;

struct Tally {
  double present;
  double negative;
  double positive;
  double under_minus_one;
  double absolute;
  double largest;
};

/// Also counts each value at its time.
Tally tally_of(std::span<const double> values, std::vector<double>& by_time) {
  double* const counts = by_time.data();
  double present = 0;
  double negative = 0;
  double positive = 0;
  double under = 0;
  double absolute = 0;
  double largest = 0;
#pragma omp simd reduction(+ : present, negative, positive, under, absolute) reduction(max : largest)
  for (std::size_t t = 0; t < values.size(); ++t) {
    const double value = values[t];
    const double there = std::isnan(value) ? 0 : 1;
    counts[t] += there;
    present += there;
    negative += value < 0 ? 1.0 : 0.0;
    positive += value > 0 ? 1.0 : 0.0;
    under += value < -1 ? 1.0 : 0.0;
    const double size = std::isnan(value) ? 0 : std::abs(value);
    absolute += size;
    largest = size > largest ? size : largest;
  }
  return {present, negative, positive, under, absolute, largest};
}

struct Movement {
  double spread = 0;  ///< Σ(x − mean)²
  double steps = 0;   ///< Σ(Δx)²
  double leaps = 0;   ///< steps that are large enough for a split
};

Movement movement_of(std::span<const double> values) {
  if (values.empty()) return {};
  const double first = values[0];
  double sum = 0;
  double squares = 0;
  double steps = 0;
  double leaps = 0;
#pragma omp simd reduction(+ : sum, squares, steps, leaps)
  for (std::size_t t = 1; t < values.size(); ++t) {
    sum += values[t] - first;
    squares += (values[t] - first) * (values[t] - first);
    steps += (values[t] - values[t - 1]) * (values[t] - values[t - 1]);
    leaps += (values[t] <= least_jump * values[t - 1] ? 1.0 : 0.0) +
             (values[t - 1] <= least_jump * values[t] ? 1.0 : 0.0);
  }
  return {squares - sum * sum / static_cast<double>(values.size()), steps, leaps};
}

}  // namespace

std::int64_t period_of(std::int64_t stamp, Period period) {
  using namespace std::chrono;
  const sys_days day = floor<days>(sys_time<microseconds>(microseconds(stamp)));
  if (period == Period::day) return day.time_since_epoch().count();
  if (period == Period::week) return floor<weeks>(day.time_since_epoch() + days{3}).count();
  const year_month_day date(day);
  return 12 * (int{date.year()} - 1970) + static_cast<int>(unsigned{date.month()}) - 1;
}

// Until finish(), `listed` holds the changes in that count.
Survey::Survey(Range instruments, Index times, const std::vector<std::int64_t>& stamps)
    : present(times),
      listed(times + 1),
      last_values(instruments.size(), NAN),
      first_instrument_(instruments.begin) {
  for (const Period period : {Period::day, Period::week, Period::month}) {
    std::vector<std::int64_t>& numbers = periods_[static_cast<int>(period)];
    for (const std::int64_t stamp : stamps) numbers.push_back(period_of(stamp, period));
    if (std::adjacent_find(numbers.begin(), numbers.end()) == numbers.end()) numbers.clear();
  }
}

void Survey::add(Index instrument, std::span<const double> values) {
  const Tally tally = tally_of(values, present);
  if (tally.present == 0) return;
  note_times(instrument, values, tally.present);
  negative += tally.negative;
  positive += tally.positive;
  under_minus_one += tally.under_minus_one;
  absolute += tally.absolute;
  if (tally.positive < tally.present) not_positive.push_back(instrument);
  has_gaps = has_gaps || !not_positive.empty();
  if (tally.positive == 0 && tally.negative > 0) never_positive.push_back(instrument);

  // A zero is often a gap in prices, and says nothing about returns.
  if (tally.negative + tally.positive < static_cast<double>(values.size())) {
    telling_.clear();
    std::copy_if(values.begin(), values.end(), std::back_inserter(telling_),
                 [](double value) { return std::abs(value) > 0; });
    values = telling_;
  }
  if (tally.negative > 0) count_flips(values);
  const Movement movement = movement_of(values);
  leaps += movement.leaps;
  note_levels(instrument, values, tally.negative > 0, movement.leaps);
  for (const double one : {1, 100}) {
    const double count = std::max(tally.positive, 1.0);
    near_one += tally.negative == 0 && std::abs(tally.absolute / count / one - 1) < most_off_one
                    ? count
                    : 0;
  }
  // Σ(Δx)² / Σ(x − mean)² is about 2 for independent values and 6/T for a random walk.
  if (values.size() >= 12 && movement.spread > 0)
    ++(movement.steps < movement.spread ? wandering : jittering);
  extremes.push_back({instrument, tally.largest, movement.leaps > 0});
}

void Survey::note_levels(Index instrument, std::span<const double> values, bool signs,
                         double own_leaps) {
  constexpr double least_share_of_leaps = 0.2;
  constexpr double least_volume = 100;  // a price of a few ticks leaps too
  const auto last = std::find_if(values.rbegin(), values.rend(), [](double x) { return x > 0; });
  if (last != values.rend()) last_values[instrument - first_instrument_] = *last;
  if (signs) {
    const double first = *std::ranges::find_if(values, [](double x) { return x < 0; });
    if (std::ranges::any_of(values, [&](double x) { return x < 0 && x != first; }))
      crossing.push_back(instrument);
  } else if (own_leaps > std::max(least_share_of_leaps * static_cast<double>(values.size()), 2.0) &&
             std::ranges::all_of(values, [](double x) { return x == std::floor(x); }) &&
             2 * std::ranges::count_if(values, [](double x) { return x >= least_volume; }) >
                 std::ssize(values)) {
    like_volumes.push_back(instrument);
  }
}

void Survey::count_flips(std::span<const double> values) {
  for (std::size_t t = 1, seen = 0; t < values.size() && seen < 32; ++t) {
    const double ratio = -values[t] / values[t - 1];
    if (ratio <= 0) continue;
    ++seen;
    ++flips;
    if (ratio <= least_jump || ratio * least_jump >= 1) continue;
    // A rate that crosses zero is then no larger than its usual steps; a price is far larger.
    const Range near = Range{Index(t) - 10, Index(t) + 10}.within({1, std::ssize(values)});
    double step = 0;
    for (Index s = near.begin; s < near.end; ++s)
      step += std::abs(std::abs(values[s]) - std::abs(values[s - 1]));
    smooth_flips += std::abs(values[t]) > 3 * step / static_cast<double>(near.size()) ? 1 : 0;
  }
}

void Survey::note_times(Index instrument, std::span<const double> values, double count) {
  const auto there = [](double value) { return !std::isnan(value); };
  const Range span{std::find_if(values.begin(), values.end(), there) - values.begin(),
                   values.rend() - std::find_if(values.rbegin(), values.rend(), there)};
  has_gaps = has_gaps || count < static_cast<double>(span.size());
  if (span.size() > 1 && (values[span.begin] == values[span.begin + 1] ||
                          values[span.end - 1] == values[span.end - 2]))
    still_at_an_end.push_back(instrument);
  ++listed[span.begin];
  --listed[span.end];
  spans_.push_back({instrument, span.begin, span.end});
  if (count >= 20 && 1.5 * count < static_cast<double>(span.size()))
    scattered.push_back(instrument);
  for (std::size_t p = 0; p < periods_.size(); ++p) {
    for (Index t = span.begin + 1, latest = span.begin;
         !periods_[p].empty() && repeats_[p] == 0 && t < span.end; ++t) {
      if (there(values[t]) && periods_[p][std::exchange(latest, t)] == periods_[p][t])
        ++repeats_[p];
    }
  }
}

void Survey::find_apart(const Comm& comm) {
  const Index times = std::ssize(present);
  const Index fewest = std::min<Index>(20, times / 10);
  // How many histories have started, and have ended, by each time. Short ones are left out anyway.
  std::erase_if(spans_, [&](const auto& span) { return span[2] - span[1] <= 2 * fewest; });
  std::array<std::vector<double>, 2> by_time;
  for (const int end : {0, 1}) {
    by_time[end].resize(times + 1);
    for (const auto& span : spans_) ++by_time[end][span[1 + end]];
    by_time[end] = comm.sum(by_time[end]);
    std::partial_sum(by_time[end].begin(), by_time[end].end(), by_time[end].begin());
  }
  const double all = by_time[0].back();
  for (const auto& [instrument, first, end] : spans_) {
    if (by_time[1][first + fewest] + all - by_time[0][end - fewest] > 0.45 * all)
      apart.push_back(instrument);
  }
}

void Survey::finish(const Comm& comm) {
  present = comm.sum(present);
  listed = comm.sum(listed);
  std::partial_sum(listed.begin(), listed.end(), listed.begin());
  for (double* total : {&positive, &negative, &under_minus_one, &near_one, &leaps, &absolute,
                        &wandering, &jittering, &flips, &smooth_flips})
    *total = comm.sum(*total);
  for (double& count : repeats_) count = comm.sum(count);
  find_apart(comm);
}

}  // namespace symnmf
