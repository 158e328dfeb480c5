#include "src/series/files/calendar_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <set>

#include "src/core/log.hpp"

namespace symnmf {
namespace {

constexpr std::int64_t a_day = 86'400'000'000;
constexpr std::array weekday_names{"Mondays", "Tuesdays",  "Wednesdays", "Thursdays",
                                   "Fridays", "Saturdays", "Sundays"};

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

/// Days of the week that come regularly, but on which a tenth of the instruments never trade.
std::array<bool, 7> partial_weekdays(const std::vector<Index>& days,
                                     const std::vector<std::int64_t>& stamps, const Survey& found) {
  std::array<double, 7> counts{};
  std::array<double, 7> fullest{};
  for (const Index t : days) {
    const std::size_t weekday = weekday_of(stamps[t]);
    ++counts[weekday];
    fullest[weekday] += found.present[t] / found.listed[t];
  }
  for (std::size_t d = 0; d < 7; ++d) fullest[d] /= std::max(counts[d], 1.0);
  double best = 0;
  const auto regular = [&](std::size_t d) {
    return counts[d] >= 8 && 20 * counts[d] >= static_cast<double>(days.size());
  };
  for (std::size_t d = 0; d < 7; ++d) best = regular(d) ? std::max(best, fullest[d]) : best;
  std::array<bool, 7> partial{};
  for (std::size_t d = 4; d < 7; ++d)
    partial[d] = regular(d) && fullest[d] < (d == 4 ? 0.8 : 0.95) * best;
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

}  // namespace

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
    note(source +
         ": day and month were swapped up to the 12th of each month, and are swapped back");
    stamps = std::move(swapped);
  } else if (odd_weekends && weekends.size() >= 8) {
    throw InputError(source +
                     ": dates up to the 12th fall on weekends, and no later one does, so day and "
                     "month seem to be swapped in some; write all as 2024-01-31");
  }
}

bool line_up(std::vector<std::int64_t>& stamps, const Survey& found, const std::string& source) {
  if (found.repeats_within(Period::day)) return false;
  const bool moved = restore_midnights(stamps);
  if (moved)
    note(source +
         ": times from Sunday to Thursday, late in UTC, are taken as the next day's midnight");
  const Period period = !found.repeats_within(Period::month)  ? Period::month
                        : !found.repeats_within(Period::week) ? Period::week
                                                              : Period::day;
  if (!merge_periods(stamps, period)) return moved;
  note(period == Period::day
           ? source + ": each instrument has one value a day, so the times of day are dropped"
           : fmt::format(
                 "{0}: each instrument has one value a {1}, so the dates of a {1} are taken as one",
                 source, period == Period::week ? "week" : "month"));
  return true;
}

std::vector<Index> trading_days(const std::vector<std::int64_t>& stamps, const Survey& found,
                                bool prices, const std::string& source) {
  std::vector<Index> days;
  for (Index t = 0; t < std::ssize(found.present); ++t) {
    if (found.present[t] > 0) days.push_back(t);
  }
  if (!prices) return days;
  if (const auto thin =
          std::erase_if(days, [&](Index t) { return found.present[t] < found.listed[t] / 4; });
      thin > 0) {
    note(fmt::format(
        "{}: {} date(s) dropped, on which under a quarter of the listed instruments have a price",
        source, thin));
  }
  if (stamps.empty()) return days;
  const std::array<bool, 7> partial = partial_weekdays(days, stamps, found);
  std::vector<std::string> named;
  for (std::size_t d = 0; d < 7; ++d) {
    if (partial[d]) named.emplace_back(weekday_names[d]);
  }
  if (std::erase_if(days, [&](Index t) { return partial[weekday_of(stamps[t])]; }) > 0) {
    note(fmt::format("{}: only some instruments trade on {}, so their next return spans those days",
                     source, format_list(named)));
  }
  return days;
}

}  // namespace symnmf
