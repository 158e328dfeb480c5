#pragma once

// Tells fields from instruments by their numbers, whatever language their headings are in. Each
// takes a column's first values, in the table's order.

#include <optional>
#include <vector>

#include "src/io/layout/headings.hpp"

namespace symnmf {

using FirstValues = std::vector<double>;

/// Positive, and under 5% apart from one row to the next.
bool looks_like_prices(const FirstValues& values);
/// Whole, in the hundreds or more, and over 12% apart.
bool looks_like_volumes(const FirstValues& values);
/// Large whole numbers that step one way, but for where the next instrument starts.
bool looks_like_unix_times(const FirstValues& values);
/// Prices that stay about a day's move apart, as one instrument's open, high, low and close do.
/// Those of two instruments drift apart.
bool quote_one_instrument(const FirstValues& a, const FirstValues& b);

/// NAME(FIELD), NAME_FIELD or the reverse, where several names each have the same few fields.
std::optional<std::vector<SplitHeading>> split_as_grid(const std::vector<std::string>& headings);

}  // namespace symnmf
