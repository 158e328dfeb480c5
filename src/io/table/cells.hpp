#pragma once

// What a single cell of a text table means.

#include <optional>
#include <string>
#include <string_view>

namespace symnmf {

/// NaN for a blank or a missing-value mark, nothing for text. Allows thousands marks, currency
/// signs, a percent sign, and accountants' parentheses.
std::optional<double> read_number(std::string_view cell, bool decimal_comma);

enum class CellKind { blank, missing, number, date, text };
/// A number under either decimal mark counts as one, and so does yyyymmdd.
CellKind kind_of(std::string_view cell);
bool is_whole_number(std::string_view cell);
/// Which of digits, capitals and small letters a name has, as bits. A heading seldom has the shape
/// of the names under it.
unsigned shape_of(std::string_view name);

/// Lower-case letters and digits alone: "Adj. Close" gives "adjclose". A name in another script
/// stays.
std::string folded(std::string_view name);
std::string_view trimmed(std::string_view text);

}  // namespace symnmf
