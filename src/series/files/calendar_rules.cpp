// Which of a file's times are one, and which are kept.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <set>

#include "src/core/log.hpp"
#include "src/series/files/reading.hpp"

namespace symnmf {
namespace {

/// From 0 for Monday.
std::size_t weekday_of(std::int64_t stamp) {
  return period_of(stamp, Period::day) + 3 - 7 * period_of(stamp, Period::week);
}

/// A midnight east of Greenwich, stored in UTC, is on the half hour, late in the day, and runs from
/// Sunday to Thursday. Such stamps move to the next day.
bool restore_midnights(std::vector<std::int64_t>& stamps) {
  const auto clock_of = [](std::int64_t stamp) {
    return stamp - a_day * period_of(stamp, Period::day);
  };
  std::map<std::int64_t, std::array<Index, 7>> weekdays;
  for (const std::int64_t stamp : stamps) ++weekdays[clock_of(stamp)][weekday_of(stamp)];
  bool moved = false;
  for (std::int64_t& stamp : stamps) {
    const std::int64_t clock = clock_of(stamp);
    const std::array<Index, 7>& counts = weekdays[clock];
    if (24 * clock < 13 * a_day || clock % (a_day / 48) != 0 ||
        counts[6] <= 5 * (counts[4] + counts[5]))
      continue;
    stamp += a_day - clock;
    moved = true;
  }
  return moved;
}

/// Each takes the latest stamp of its period, at midnight. Returns whether any two became one.
bool merge_periods(std::vector<std::int64_t>& stamps, Period period) {
  std::map<std::int64_t, std::int64_t> latest;
  bool shared = false;
  for (const std::int64_t stamp : stamps) {
    const auto entry = latest.try_emplace(period_of(stamp, period), stamp).first;
    shared = shared || entry->second != stamp;
    entry->second = std::max(entry->second, stamp);
  }
  for (std::size_t t = 0; shared && t < stamps.size(); ++t)
    stamps[t] = a_day * period_of(latest[period_of(stamps[t], period)], Period::day);
  return shared;
}

/// Of the days, those at a weekend on which only some instruments trade. That shows in the same day
/// of all weeks, from the first on which any is missing.
std::vector<Index> partial_days(const std::vector<Index>& days,
                                const std::vector<std::int64_t>& stamps, const Survey& found) {
  constexpr double fewest_weeks = 8;
  constexpr double least_at_a_weekend = 0.95;  // of the share that trades on the fullest weekday
  constexpr double least_on_friday = 0.8;
  std::array<double, 7> counts{};
  std::array<double, 7> shares{};
  for (const Index t : days) {
    const std::size_t weekday = weekday_of(stamps[t]);
    if (weekday >= 4 && counts[weekday] == 0 && found.present[t] == found.listed[t]) continue;
    shares[weekday] += (found.present[t] / found.listed[t] - shares[weekday]) / ++counts[weekday];
  }
  const double fullest = *std::max_element(shares.begin(), shares.begin() + 4);
  std::vector<Index> partial;
  std::ranges::copy_if(days, std::back_inserter(partial), [&](Index t) {
    const std::size_t weekday = weekday_of(stamps[t]);
    const double least = (weekday == 4 ? least_on_friday : least_at_a_weekend) * fullest;
    return weekday >= 4 && counts[weekday] >= fewest_weeks && shares[weekday] < least &&
           found.present[t] < found.listed[t];
  });
  return partial;
}

std::chrono::year_month_day date_of(std::int64_t stamp) {
  return std::chrono::sys_days(std::chrono::days(period_of(stamp, Period::day)));
}

/// How often the days step against their usual direction.
Index steps_back(const std::vector<std::int64_t>& stamps) {
  std::array<Index, 2> steps{};
  for (std::size_t t = 1; t < stamps.size(); ++t) {
    const auto step = period_of(stamps[t], Period::day) - period_of(stamps[t - 1], Period::day);
    if (step != 0) ++steps[step > 0 ? 1 : 0];
  }
  return std::min(steps[0], steps[1]);
}

/// The days of the month on which there is a stamp at a weekend.
std::set<unsigned> weekend_days(const std::vector<std::int64_t>& stamps) {
  std::set<unsigned> days;
  for (const std::int64_t stamp : stamps) {
    if (weekday_of(stamp) > 4) days.insert(unsigned{date_of(stamp).day()});
  }
  return days;
}

/// A spreadsheet in the wrong locale swaps day and month wherever the day is 12 or less. They are
/// swapped back if that puts the rows in order or clears the weekends.
void restore_swapped_dates(std::vector<std::int64_t>& stamps, const std::string& source) {
  using namespace std::chrono;
  std::vector<std::int64_t> swapped = stamps;
  std::set<std::int64_t> later;  // the days that cannot have been swapped
  for (std::int64_t& stamp : swapped) {
    const year_month_day date = date_of(stamp);
    if (date.day() > day(12)) {
      later.insert(period_of(stamp, Period::day));
    } else {
      stamp += a_day *
               (sys_days(date.year() / month(unsigned{date.day()}) / day(unsigned{date.month()})) -
                sys_days(date))
                   .count();
    }
  }
  // The firsts of the months become several days of each January, where yearly data has one.
  std::set<std::chrono::year> years;
  for (const std::int64_t stamp : stamps) years.insert(date_of(stamp).year());
  const bool januaries =
      later.empty() && stamps.size() > 14 && years.size() > 1 && stamps.size() > 2 * years.size() &&
      std::ranges::all_of(stamps,
                          [](std::int64_t stamp) { return date_of(stamp).month() == January; });
  if (later.empty() && !januaries) return;
  const std::set<unsigned> weekends = weekend_days(stamps);
  const bool odd_weekends = weekends.size() >= 3 && *weekends.rbegin() <= 12 && later.size() >= 20;
  const bool by_order = steps_back(stamps) > 1 + 4 * steps_back(swapped);
  if (januaries || by_order || (odd_weekends && weekend_days(swapped).empty())) {
    note_change(source, {"day and month were swapped up to the 12th, and are swapped back",
                         std::transform_reduce(stamps.begin(), stamps.end(), swapped.begin(),
                                               Index{0}, std::plus<>(), std::not_equal_to<>())});
    stamps = std::move(swapped);
  } else if (odd_weekends && weekends.size() >= 8) {
    throw InputError(source +
                     ": dates up to the 12th fall on weekends, and no later one does, so day and "
                     "month seem to be swapped in some; write all as 2024-01-31");
  }
}

/// Where instruments have one value a day, week or month, but at different times in it, gives each
/// such period one stamp. Returns whether any changed.
bool line_up(std::vector<std::int64_t>& stamps, const Survey& found, const std::string& source) {
  if (found.repeats_within(Period::day)) return false;
  const bool moved = restore_midnights(stamps);
  if (moved)
    note_change(source,
                {"times from Sunday to Thursday, late in UTC, are taken as the next day's midnight",
                 std::ssize(stamps)});
  const Period period = !found.repeats_within(Period::month)  ? Period::month
                        : !found.repeats_within(Period::week) ? Period::week
                                                              : Period::day;
  if (!merge_periods(stamps, period)) return moved;
  note_change(
      source,
      {fmt::format(
           "each instrument has one value a {0}, so the times within a {0} are taken as one",
           std::array{"day", "week", "month"}[static_cast<int>(period)]),
       std::ssize(stamps)});
  return true;
}

void drop_days(Reading& file, const std::vector<Index>& dropped, const char* rule) {
  Change change{rule, std::ssize(dropped)};
  for (Index at = 0;
       at < std::min(change.count, most_named_changes) && !file.values.dates().empty(); ++at)
    change.dates.push_back(iso_dates({file.values.dates()[dropped[at]]})[0]);
  note_change(file.source, change);
  std::erase_if(file.kept, [&](Index t) { return std::ranges::binary_search(dropped, t); });
}

/// Drops the first few days, so that periods end where those of an earlier run did.
void keep_phase(Reading& file) {
  const std::vector<std::string> days = iso_dates(file.values.dates());
  std::vector<Index>& kept = file.kept;
  for (Index t = std::ssize(kept) - 1; t >= 0; --t) {
    if (!std::ranges::binary_search(file.options.period_ends, days[kept[t]])) continue;
    kept.erase(kept.begin(),
               kept.begin() + (t + (file.rule.from_prices ? 0 : 1)) % file.options.horizon);
    return;
  }
}

/// A return across a hole, as between two downloads, is that of a far longer period than the rest.
void find_holes(Reading& file) {
  constexpr std::int64_t most_usual_steps = 40;  // an exchange has been closed for five weeks
  std::vector<std::int64_t> steps;
  for (Index day = 0; day < file.days(); ++day)
    steps.push_back(file.values.dates()[file.kept[day + 1]] - file.values.dates()[file.kept[day]]);
  std::vector<std::int64_t> sorted = steps;
  std::ranges::nth_element(sorted, sorted.begin() + file.days() / 2);
  Change change{"the returns across a hole in the dates are left out, up to"};
  for (Index day = 0; day < file.days(); ++day) {
    if (steps[day] / most_usual_steps <= std::max(sorted[file.days() / 2], a_day)) continue;
    file.holes.push_back(day);
    if (++change.count <= most_named_changes) change.dates.push_back(file.date_of(day));
  }
  warn_of_change(file.source, change);
}

/// Of instruments that share almost no dates with many others.
void warn_of_strangers(Reading& file) {
  constexpr Index most_values_a_pair = 4;
  std::vector<Index> scattered;
  const auto look_at = [&](Index instrument, std::span<const double> values) {
    const auto there = [](double x) { return !std::isnan(x); };
    Index pairs = 0;
    for (std::size_t at = 1; at < file.kept.size(); ++at)
      pairs += there(values[file.kept[at - 1]] + values[file.kept[at]]) ? 1 : 0;
    if (most_values_a_pair * pairs < std::ranges::count_if(values, there))
      scattered.push_back(instrument);
  };
  file.comm.agree([&] {
    for (const Index instrument : file.survey.scattered)
      file.values.for_rows({instrument, instrument + 1}, look_at);
  });
  if (const auto named = file.series.names.list(file.comm, scattered, most_named_changes);
      named.count > 0)
    warn(
        "these have their values on other dates than the rest, or less often, and cannot be "
        "compared with them day by day: " +
        named.text);
  if (const auto named = file.series.names.list(file.comm, file.survey.apart, most_named_changes);
      named.count > 0)
    warn(
        fmt::format("{} instrument(s) share almost no dates with half of the others or more, so "
                    "their dependence on those is unknown: {}",
                    named.count, named.text));
}

}  // namespace

void order_dates(Reading& file) {
  Calendar& calendar = file.panel->calendar;
  if (calendar.dated) restore_swapped_dates(calendar.stamps, file.source);
  file.values.put_in_order();
  note_change(file.source,
              {"duplicate dates are counted once", file.panel->observations - file.values.times()});
  file.survey = file.values.survey(file.comm);
  if (!calendar.dated || !line_up(calendar.stamps, file.survey, file.source)) return;
  file.values.put_in_order();
  file.survey = file.values.survey(file.comm);
}

// A few prices on a holiday would give all other instruments a gap.
void choose_days(Reading& file) {
  constexpr double least_on_a_trading_day = 0.25;
  constexpr Index fewest_observations = 3;
  const Survey& found = file.survey;
  const bool dated = !file.values.dates().empty();
  std::vector<Index> thin;
  for (Index t = 0; t < std::ssize(found.present); ++t) {
    if (found.present[t] == 0) continue;
    file.kept.push_back(t);
    if (file.rule.from_prices && found.present[t] < least_on_a_trading_day * found.listed[t])
      thin.push_back(t);
  }
  drop_days(file, thin,
            "dates on which under a quarter of the listed instruments have a price are dropped");
  if (dated && file.rule.from_prices) {
    drop_days(file, partial_days(file.kept, file.values.dates(), found),
              "Fridays, Saturdays or Sundays on which only some instruments trade are dropped, so "
              "that their next return spans them");
  }
  warn_of_strangers(file);
  if (dated && file.options.horizon > 1) keep_phase(file);
  if (file.options.ends_on_last_day && file.days() > 0)
    file.kept.erase(file.kept.begin(), file.kept.begin() + file.days() % file.options.horizon);
  file.series.observations = file.days() / file.options.horizon;
  if (file.series.observations < fewest_observations) {
    throw InputError(fmt::format("{} gives {} returns for each instrument; at least {} are needed",
                                 file.source, std::max<Index>(file.series.observations, 0),
                                 fewest_observations));
  }
  file.kept.resize(file.kept.size() - file.days() % file.options.horizon);
  if (dated && file.rule.from_prices) find_holes(file);
}

}  // namespace symnmf
