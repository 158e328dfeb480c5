#pragma once

// What the words in a table's header mean.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "symnmf/input.hpp"

namespace symnmf {

/// Preferences are lowest for the best; these two mean "not at all".
constexpr std::size_t unwanted_field = 100;
constexpr std::size_t not_a_ticker = 100;

/// Adjusted prices, then other prices, then returns.
std::size_t field_preference(std::string_view heading);
std::size_t ticker_preference(std::string_view heading);
/// Whether the first is an adjusted price, and the second a plain closing one.
bool adjusts(std::string_view field, std::string_view other);
/// Whether the heading says prices or returns.
Values hint_from(std::string_view field);

bool names_a_date(std::string_view heading);
/// Year, Month and the like.
bool names_part_of_a_date(std::string_view heading);
bool names_a_ticker(std::string_view heading);
/// Total, Sum, All and the like. Some of these are tickers too.
bool names_a_total(std::string_view heading);
/// Open, Close, Volume, Return and the like.
bool names_a_field(std::string_view heading);

struct SplitHeading {
  std::string name;
  std::string field;
};

/// Of "AAPL_Close", "Adj Close.AAPL" or "('Close', 'AAPL')".
std::optional<SplitHeading> split_heading(std::string_view text);

}  // namespace symnmf
