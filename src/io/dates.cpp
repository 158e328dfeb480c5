#include "src/io/dates.hpp"

#include <date/date.h>
#include <date/tz.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <sstream>

#include "src/core/phrase.hpp"

namespace symnmf {
namespace {

using Microseconds = std::chrono::microseconds;
/// As a wall clock shows it, and that clock's lead over UTC.
struct ClockTime {
  std::int64_t local = 0;
  std::int64_t offset = 0;
  bool operator==(const ClockTime&) const = default;
};
using Stamp = std::optional<ClockTime>;
constexpr std::int64_t microseconds_a_day = 86'400'000'000;

/// Parses a prefix of `text`, which is left holding the rest.
template <class... Parsed>
bool take(std::string& text, const char* format, Parsed&... parsed) {
  thread_local std::istringstream in;  // making one costs more than reading a date
  in.clear();
  in.str(text + '\n');
  date::from_stream(in, format, parsed...);
  if (in.fail() || std::isdigit(in.peek()) != 0) return false;
  std::getline(in, text);
  return true;
}

/// What follows a date.
Stamp time_of_day(std::string text) {
  text.erase(0, text.find_first_not_of("T, "));
  if (text.empty()) return ClockTime();
  std::chrono::nanoseconds time{};
  std::chrono::minutes offset{};
  const auto formats = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"};
  if (std::none_of(formats.begin(), formats.end(),
                   [&](const char* f) { return take(text, f, time); })) {
    return {};
  }
  std::erase(text, ' ');
  std::erase(text, ':');
  if (text.find_first_of("+-") == 0) {
    const int sign = text[0] == '-' ? -1 : 1;
    text = text.substr(1) + (text.size() == 3 ? "00" : "");
    if (!take(text, "%2H%2M", offset) || !text.empty()) return {};
    offset *= sign;
  } else if (!std::all_of(text.begin(), text.end(),
                          [](unsigned char c) { return std::isupper(c); })) {
    return {};
  }
  return ClockTime{std::chrono::floor<Microseconds>(time).count(), Microseconds(offset).count()};
}

Stamp read_date(std::string_view text, bool day_first) {
  if (text.size() < 6 || text.size() > 48 ||
      text.find_first_of("0123456789") == std::string::npos) {
    return {};
  }
  if (std::isalpha(static_cast<unsigned char>(text[0])) != 0) {
    std::string rest(text);
    date::weekday weekday{};
    if (take(rest, "%a", weekday) && rest.find_first_of(", ") == 0)
      return read_date(rest.erase(0, rest.find_first_not_of(", ")), day_first);
  }
  // Separators vary freely, so they all become slashes, up to the time of day.
  if (text.size() == 7 && text[4] == 'M')
    return read_date(std::string(text).replace(4, 1, "-"), day_first);  // 2001M01
  std::string plain;
  int fields = 1;
  for (const char c : text) {
    const bool separator = fields < 3 && std::string_view("-./, ").find(c) != std::string::npos;
    if ((separator || c == ' ') && plain.ends_with('/')) continue;
    fields += separator ? 1 : 0;
    plain += separator ? '/' : c;
  }
  const bool short_start = plain.find('/') <= 2;
  const bool named_month = std::isalpha(static_cast<unsigned char>(plain[0])) != 0;
  std::vector<const char*> formats{"%Y/%m/%d", "%Y/%b/%d", "%2d%b%Y"};
  if (named_month) formats = {"%b/%d/%y", "%b/%d/%Y"};
  if (short_start) {
    formats = {"%d/%b/%y", "%d/%b/%Y", day_first ? "%d/%m/%y" : "%m/%d/%y",
               day_first ? "%d/%m/%Y" : "%m/%d/%Y"};
  }
  if (text.size() >= 8 && text.find_first_not_of("0123456789") >= 8) {
    formats = {"%4Y%2m%2d"};
    plain = text;
  } else if (fields == 2 && (named_month || text[4] == '-')) {  // a month
    formats = {"%Y/%m/%d"};
    if (named_month) formats = {"%b/%y/%d", "%b/%Y/%d"};
    plain += "/1";
  }
  for (const char* format : formats) {
    std::string rest = plain;
    date::year_month_day day{};
    if (!take(rest, format, day) || day.year() < date::year{1700} || day.year() > date::year{2200})
      continue;
    static const auto next_year = std::chrono::system_clock::now() + date::years{1};
    if (std::string_view(format).find("%y") != std::string::npos && date::sys_days(day) > next_year)
      day -= date::years{100};
    if (const Stamp time = time_of_day(rest)) {
      return ClockTime{
          date::sys_days(day).time_since_epoch().count() * microseconds_a_day + time->local,
          time->offset};
    }
  }
  return {};
}

/// A daily bar's midnight stays on its own day, so that exchanges in different zones share their
/// dates. Other times move to UTC, which keeps their order when clocks change, and so do the
/// midnights of a zone that has as many of those.
std::vector<std::int64_t> stamps_of(const std::vector<ClockTime>& times) {
  const auto midnight = [](const ClockTime& time) { return time.local % microseconds_a_day == 0; };
  std::map<std::int64_t, Index> lead;
  for (const ClockTime& time : times) lead[time.offset] += midnight(time) ? 2 : -3;
  std::vector<std::int64_t> stamps;
  stamps.reserve(times.size());
  for (const ClockTime& time : times)
    stamps.push_back(time.local - (midnight(time) && lead[time.offset] > 0 ? 0 : time.offset));
  return stamps;
}

/// yyyymm, yyyymmddHHMM or yyyymmddHHMMSS, if all are.
std::optional<Calendar> read_digits(const std::vector<std::string>& texts) {
  Calendar calendar{{}, true};
  for (const std::string& text : texts) {
    const std::string clock = text.size() > 8 ? (text + "00").substr(8, 6) : "";
    const Stamp stamp =
        text.size() == 6 ? read_date(text + "01", true)
        : text.size() == 12 || text.size() == 14
            ? read_date(fmt::format("{} {}:{}:{}", text.substr(0, 8), clock.substr(0, 2),
                                    clock.substr(2, 2), clock.substr(4)),
                        true)
            : Stamp();
    if (!stamp) return {};
    calendar.stamps.push_back(stamp->local);
  }
  return calendar;
}

/// How many days a count of days has at 1970. Spreadsheets, Unix, and SAS and Stata start in other
/// years. Small counts could be of any, so they must fall on weekdays in just one.
double origin_of_days(const std::vector<double>& numbers, const std::string& place) {
  if (*std::max_element(numbers.begin(), numbers.end()) >= 25569) return 25569;
  std::vector<double> origins{25569, 0, 3653};
  std::erase_if(origins, [&](double origin) {
    const auto at_weekend = [&](double days) {
      return date::weekday(date::sys_days(date::days(static_cast<int>(std::floor(days - origin)))))
                 .iso_encoding() > 5;
    };
    return 20 * std::count_if(numbers.begin(), numbers.end(), at_weekend) > std::ssize(numbers);
  });
  if (origins.size() == 1) return origins[0];
  throw InputError(fmt::format(
      "{}: dates such as {} could count days from 1900, 1960 or 1970; write them as 2024-01-31",
      place, numbers[0]));
}

/// Microseconds in the unit of a Unix time, which its size tells.
double unit_of_time(double time) {
  return time < 1e11 ? 1e6 : time < 1e14 ? 1e3 : time < 1e17 ? 1 : 1e-3;
}

/// Whether some times are scores of times the next smaller, as where milliseconds give way to
/// microseconds. Throws if the smaller are no Unix times.
bool change_their_unit(std::vector<double> times, const std::string& place) {
  std::ranges::sort(times);
  const auto leap = std::ranges::adjacent_find(
      times, [](double a, double b) { return a >= 1e4 && b > 25 * a && b >= 1e8; });
  if (leap == times.end() || times[0] <= 0) return false;
  if (*leap >= 1e8) return true;
  throw InputError(
      fmt::format("{}: the dates {} and {} are not in one unit; write all as 2024-01-31", place,
                  leap[0], leap[1]));
}

std::optional<Calendar> read_numbers(const std::vector<std::string>& texts,
                                     const std::string& place) {
  std::vector<double> numbers;
  for (const std::string& text : texts) {
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), numbers.emplace_back());
    if (error != std::errc() || end != text.data() + text.size() ||
        !(std::abs(numbers.back()) < 4e18))
      return {};
  }
  const auto [low, high] = std::minmax_element(numbers.begin(), numbers.end());
  if (*low >= 17000101 && *high <= 22001231) return {};  // yyyymmdd
  if (auto calendar = read_digits(texts)) return calendar;
  // Unix times in seconds to nanoseconds, and counts of days.
  const bool serial = *low >= 10000 && *high <= 80000;
  const bool mixed = change_their_unit(numbers, place);
  Calendar calendar{{}, serial || *high >= 1e8};
  const double origin = serial ? origin_of_days(numbers, place) : 0;
  for (const double number : numbers) {
    const double stamp =
        (number - origin) * (serial ? microseconds_a_day : unit_of_time(mixed ? number : *high));
    if (std::abs(stamp) > 4e18) return {};
    calendar.stamps.push_back(serial ? 1000 * std::llround(stamp / 1000) : std::llround(stamp));
  }
  return calendar;
}

}  // namespace

bool looks_like_date(std::string_view text) {
  return read_date(text, true) || read_date(text, false);
}

Calendar read_calendar(const std::vector<std::string>& texts, DateOrder order,
                       const std::string& place) {
  if (texts.empty()) return {};
  // pandas writes whole numbers so once their column has had a gap.
  if (std::ranges::all_of(texts, [](const std::string& text) {
        return text.size() > 2 && text.ends_with(".0") &&
               text.find_first_not_of("0123456789") == text.size() - 2;
      })) {
    std::vector<std::string> whole = texts;
    for (std::string& text : whole) text.resize(text.size() - 2);
    return read_calendar(whole, order, place);
  }
  if (auto numbered = read_numbers(texts, place)) return *numbered;
  // Each reading goes as far as it can.
  std::array<std::vector<ClockTime>, 2> readings;
  for (const bool day_first : {true, false}) {
    if (order == (day_first ? DateOrder::month_first : DateOrder::day_first)) continue;
    for (const std::string& text : texts) {
      const std::size_t at = readings[day_first ? 0 : 1].size();
      const bool year_first = text.find_first_not_of("0123456789") == 4;  // reads one way only
      const Stamp stamp =
          year_first && at < readings[0].size() ? readings[0][at] : read_date(text, day_first);
      if (!stamp) break;
      readings[day_first ? 0 : 1].push_back(*stamp);
    }
  }
  const auto& [by_day, by_month] = readings;
  const auto& longer = by_day.size() >= by_month.size() ? by_day : by_month;
  if (longer.size() < texts.size()) {
    const std::string& text = texts[longer.size()];
    throw InputError(fmt::format(
        "{}: cannot read '{}' as a date{}", place, text,
        looks_like_date(text)
            ? phrase(" with day and month in the order of the others, or of <--date-order>")
            : "; write dates as 2024-01-31"));
  }
  if (by_day.size() == by_month.size() && by_day != by_month) {
    const auto at =
        std::mismatch(by_day.begin(), by_day.end(), by_month.begin()).first - by_day.begin();
    throw InputError(
        phrase("{}: dates such as '{}' could be day-first or month-first; give <--date-order "
               "day-first> or <--date-order month-first>",
               place, texts[at]));
  }
  return {stamps_of(longer), true};
}

std::string period_end(Index ordinal, const std::string& frequency, const std::string& place) {
  static const std::map<std::string, Index> minutes{{"h", 60}, {"H", 60}, {"min", 1}, {"T", 1}};
  const auto day = [](Index count) { return iso_dates({count * microseconds_a_day})[0]; };
  if (minutes.contains(frequency) && ordinal > -200'000'000 && ordinal < 200'000'000)
    return wall_clock(ordinal * minutes.at(frequency) * 60'000'000, "");
  if (ordinal > -100'000 && ordinal < 100'000) {
    if (frequency == "D") return day(ordinal);
    const Index weekdays = ordinal + 3 + 100'000;  // from a Monday before any of them
    if (frequency == "B") return day(weekdays / 5 * 7 + weekdays % 5 - 3 - 140'000);
    const std::size_t last =
        std::string_view("W-SUN W-MON W-TUE W-WED W-THU W-FRI W-SAT").find(frequency);
    if (frequency.size() == 5 && last != std::string::npos)
      return day(7 * ordinal - 4 + static_cast<Index>(last / 6));
    const std::size_t closing =
        std::string_view("-JAN-FEB-MAR-APR-MAY-JUN-JUL-AUG-SEP-OCT-NOV-DEC")
            .find(frequency == "M" ? "-DEC" : frequency.substr(frequency.empty() ? 0 : 1));
    const Index months = frequency == "M"                             ? 1
                         : frequency.size() != 5                      ? 0
                         : frequency[0] == 'Q'                        ? 3
                         : frequency[0] == 'Y' || frequency[0] == 'A' ? 12
                                                                      : 0;
    if (months > 0 && closing != std::string::npos && std::abs(ordinal) * months < 12'000) {
      const auto next = date::year{1970} / 1 +
                        date::months{months * (ordinal + 1) + static_cast<Index>(closing / 4) - 11};
      return day(date::sys_days(next / 1).time_since_epoch().count() - 1);
    }
  }
  throw InputError(
      fmt::format("{} has periods of '{}'; save it after to_timestamp()", place, frequency));
}

std::vector<std::string> iso_dates(const std::vector<std::int64_t>& stamps) {
  const auto instant = [](std::int64_t stamp) {
    return date::sys_time<Microseconds>(Microseconds(stamp));
  };
  const bool intraday =
      std::adjacent_find(stamps.begin(), stamps.end(), [&](auto a, auto b) {
        return date::floor<date::days>(instant(a)) == date::floor<date::days>(instant(b));
      }) != stamps.end();
  std::vector<std::string> dates;
  dates.reserve(stamps.size());
  for (const std::int64_t stamp : stamps) {
    const date::year_month_day day(date::floor<date::days>(instant(stamp)));
    std::string text = fmt::format("{:04}-{:02}-{:02}", int{day.year()}, unsigned{day.month()},
                                   unsigned{day.day()});
    if (intraday) text += date::format("T%T", instant(stamp));
    if (text.ends_with(".000000")) text.resize(text.size() - 7);
    dates.push_back(std::move(text));
  }
  return dates;
}

std::string wall_clock(std::int64_t microseconds, const std::string& zone) {
  const date::sys_time<Microseconds> instant{Microseconds(microseconds)};
  if (zone.empty()) return date::format("%FT%T", instant);
  const Stamp fixed = zone.find_first_of("+-") == 0 ? time_of_day("00:00" + zone) : Stamp();
  Microseconds offset(fixed ? fixed->offset : 0);
  try {
    if (!fixed) offset = date::locate_zone(zone)->get_info(instant).offset;
  } catch (const std::runtime_error&) {
    throw InputError(fmt::format("the time zone '{}' is unknown; is tzdata installed?", zone));
  }
  const Index minutes = std::abs(offset.count()) / 60'000'000;
  return fmt::format("{}{}{:02}{:02}", date::format("%FT%T", instant + offset),
                     offset.count() < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

}  // namespace symnmf
