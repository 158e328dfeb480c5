#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "symnmf/input.hpp"

namespace symnmf {

/// The times of a table's observations, in the table's order.
struct Calendar {
  /// Microseconds since 1970 if `dated`, else numbers that only give the order. Empty if unknown.
  std::vector<std::int64_t> stamps;
  bool dated = false;
};

/// Whether the text is a date, in either order of day and month. Of plain numbers, only yyyymmdd
/// is.
bool looks_like_date(std::string_view text);

/// Reads a column of dates, or of numbers: yyyymmdd, yyyymm, spreadsheet serials, Unix times, or a
/// count. Throws if one is unreadable, or if all could be day-first as well as month-first.
Calendar read_calendar(const std::vector<std::string>& texts, DateOrder order,
                       const std::string& place);

/// The last day of the period that pandas numbers so, at a frequency such as M or W-FRI; or the
/// start of an hour or a minute.
std::string period_end(Index ordinal, const std::string& frequency, const std::string& place);

/// ISO dates, with the time of day only if some day has several. The stamps must be in order.
std::vector<std::string> iso_dates(const std::vector<std::int64_t>& stamps);
/// An instant as the wall clock of an IANA zone or of one like "+09:00" shows it, with its offset.
/// Without a zone, it is plain UTC.
std::string wall_clock(std::int64_t microseconds, const std::string& zone);

}  // namespace symnmf
