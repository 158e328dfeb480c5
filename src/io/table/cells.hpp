#pragma once

// What a single cell of a text table means.

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace symnmf {

/// NaN for a blank or a missing-value mark, nothing for text. Allows thousands marks, currency
/// signs, a percent sign, and accountants' parentheses.
std::optional<double> read_number(std::string_view cell, bool decimal_comma);

/// The usual cell: up to 15 digits, perhaps with a point and a minus sign. Both the digits and the
/// power of ten are exact in FP64, so their quotient is rounded correctly.
inline std::optional<double> read_short_decimal(std::string_view cell) {
  const bool negative = cell.starts_with('-');
  cell.remove_prefix(negative ? 1 : 0);
  if (cell.empty() || cell.size() > 15 || cell.back() == '.') return {};
  std::int64_t digits = 0;
  std::int64_t scale = 0;
  for (const char c : cell) {
    if (c >= '0' && c <= '9') {
      digits = 10 * digits + (c - '0');
      scale *= 10;
    } else if (c != '.' || std::exchange(scale, 1) != 0) {
      return {};
    }
  }
  const double size = static_cast<double>(digits) / static_cast<double>(scale == 0 ? 1 : scale);
  return negative ? -size : size;
}

enum class CellKind { blank, missing, number, date, text };
/// A number under either decimal mark counts as one, and so does yyyymmdd.
CellKind kind_of(std::string_view cell);
bool is_whole_number(std::string_view cell);
/// Whether it starts as 9:30 does.
bool looks_like_time(std::string_view cell);

/// Text, or a number where the format has types. It has neither if it is blank.
struct Cell {
  std::string_view text;
  double number = NAN;

  CellKind kind() const { return std::isnan(number) ? kind_of(text) : CellKind::number; }
  /// The number, under whichever decimal mark gives one; or NaN.
  double value() const;
  std::string str() const;
};

/// Which of digits, capitals and small letters a name has, as bits. A heading seldom has the shape
/// of the names under it.
unsigned shape_of(std::string_view name);

/// Lower-case letters and digits alone: "Adj. Close" gives "adjclose". A name in another script
/// stays.
std::string folded(std::string_view name);
std::string_view trimmed(std::string_view text);

}  // namespace symnmf
