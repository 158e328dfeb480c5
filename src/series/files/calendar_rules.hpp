#pragma once

// The last stage of reading a table: which of its times are one, and which are kept. Each rule says
// what it did. None communicates.

#include <string>

#include "src/series/files/survey.hpp"

namespace symnmf {

/// A spreadsheet in the wrong locale swaps day and month wherever the day is 12 or less. Swaps them
/// back if that puts the rows in order or clears the weekends, and throws if only some seem
/// swapped.
void restore_swapped_dates(std::vector<std::int64_t>& stamps, const std::string& source);

/// Where instruments have one value a day, week or month, but at different times in it, gives each
/// such period one stamp. Returns whether any changed.
bool line_up(std::vector<std::int64_t>& stamps, const Survey& found, const std::string& source);

/// The slots of the days that are kept. A few prices on a holiday or a weekend would cost all other
/// instruments their next return. `stamps` are the slots', or none if there are no dates.
std::vector<Index> trading_days(const std::vector<std::int64_t>& stamps, const Survey& found,
                                bool prices, const std::string& source);

}  // namespace symnmf
