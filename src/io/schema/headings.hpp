#pragma once

// The one vocabulary of headings. Case, spaces and punctuation do not count.

#include <string_view>

#include "src/io/schema/schema.hpp"

namespace symnmf {

/// Preferences are lowest for the best; these two mean "not at all".
constexpr std::size_t unwanted_field = 100;
constexpr std::size_t not_a_ticker = 100;
/// Of a column that a decoder adds to a folder of Parquet files, with each row's file.
constexpr std::string_view file_heading = "(file)";

/// Whether the heading is one of some words, which have spaces between them.
bool is_among(std::string_view words, std::string_view heading);

/// Adjusted prices, then other prices, then returns. CRSP's RET comes before its unadjusted PRC.
std::size_t field_preference(std::string_view heading);
std::size_t ticker_preference(std::string_view heading);
/// Whether the heading says prices or returns.
Values hint_from(std::string_view field);
/// Whether it says that splits have been allowed for, as an adjusted close or a total return does.
bool is_adjusted(std::string_view field);
bool is_plain_price(std::string_view field);
Beside role_beside(std::string_view field, std::string_view other);
bool names_an_adjustment(std::string_view heading);
/// Open, Close, Volume, Return and the like.
bool names_a_field(std::string_view heading);

bool names_a_date(std::string_view heading);
/// Year, Month and the like, over whole numbers that such a column can have.
bool is_part_of_a_date(std::string_view heading, double least, double greatest);
bool names_a_ticker(std::string_view heading);
bool names_a_row_number(std::string_view heading);
/// What pandas calls an index that was saved without a name.
bool names_a_saved_index(std::string_view heading);
/// Total, Sum, All and the like. Some of these are tickers too.
bool names_a_total(std::string_view heading);
/// The same, or an average.
bool names_a_summary(std::string_view heading);

}  // namespace symnmf
