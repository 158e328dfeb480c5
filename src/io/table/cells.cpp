#include "src/io/table/cells.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "src/io/dates.hpp"

namespace symnmf {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::array<std::string_view, 3> wide_spaces{"\u00A0", "\u202F", "\u2009"};

bool is_missing_mark(std::string_view cell) {
  if (cell.starts_with('#')) return true;  // #N/A, #VALUE!, #DIV/0! and their translations
  if (cell.size() > 6) return cell == "missing";
  if (cell.find_first_not_of(".-?:") == npos || cell == "\u2013" || cell == "\u2014" ||
      cell == "\u2026")
    return true;
  const std::string word = folded(cell);
  return word == "na" || word == "nan" || word == "null" || word == "none" || word == "nd" ||
         word == "nil";
}

std::optional<double> read_plain(std::string_view text) {
  if (const auto usual = read_short_decimal(text)) return usual;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size() || text.empty()) return {};
  if (error == std::errc::result_out_of_range)
    return std::strtod(std::string(text).c_str(), nullptr);
  // from_chars also takes "inf" and "nan" in any case, which in capitals are likelier tickers.
  return error == std::errc() && text != "INF" ? std::optional(value) : std::nullopt;
}

bool replace_all(std::string& text, std::string_view from, std::string_view to) {
  bool found = false;
  for (std::size_t at = text.find(from); at != npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
    found = true;
  }
  return found;
}

/// Removes thousands marks if they stand where thousands marks do: 1,234,567 or 12,34,567.
bool remove_grouping(std::string& text, char mark, char decimal) {
  const std::string marks{mark, ' ', '\''};
  const std::size_t first = text.find_first_of(marks);
  if (first == npos) return true;
  const std::size_t end = std::min(text.find(decimal), text.size());
  if (first == 0 || first > 3 || text[0] == '0' || text.find_last_of(marks) + 4 != end)
    return false;
  for (std::size_t at = first; at + 4 < end;) {
    const std::size_t next = text.find_first_of(marks, at + 1);
    if (next - at != 4 && (next - at != 3 || text[at] != ',')) return false;
    at = next;
  }
  std::erase_if(text, [&](char c) { return marks.find(c) != npos; });
  return true;
}

std::optional<double> read_decorated(std::string_view cell, bool decimal_comma) {
  if (cell.size() > 64) return {};
  std::string text(cell);
  double factor = 1;
  if (text.find_first_not_of("0123456789.,-") != npos) {
    for (const std::string_view space : wide_spaces) replace_all(text, space, " ");
    for (const char* sign : {"$", "\u20AC", "\u00A3", "\u00A5"}) replace_all(text, sign, "");
    replace_all(text, "\u2212", "-");
    replace_all(text, "\u2019", "'");
    if (replace_all(text, "%", "")) factor = 0.01;
    text = std::string(trimmed(text));
    if (text.starts_with('(') && text.ends_with(')')) text = "-" + text.substr(1, text.size() - 2);
  }
  if (text.starts_with('-') || text.starts_with('+')) {
    factor *= text[0] == '-' ? -1 : 1;
    text = std::string(trimmed(std::string_view(text).substr(1)));
  } else if (text.ends_with('-')) {
    factor = -factor;
    text.pop_back();
  }
  if (text.starts_with('-')) return {};
  if (!remove_grouping(text, decimal_comma ? '.' : ',', decimal_comma ? ',' : '.')) return {};
  if (decimal_comma) std::replace(text.begin(), text.end(), ',', '.');
  const std::optional<double> value = read_plain(text);
  return value ? std::optional(factor * *value) : std::nullopt;
}

}  // namespace

std::optional<double> read_number(std::string_view cell, bool decimal_comma) {
  if (!decimal_comma) {
    if (const auto value = read_plain(cell)) return value;
  }
  cell = trimmed(cell);
  if (cell.empty() || is_missing_mark(cell)) return NAN;
  return read_decorated(cell, decimal_comma);
}

CellKind kind_of(std::string_view cell) {
  if (cell.empty()) return CellKind::blank;
  if (read_short_decimal(cell)) return CellKind::number;
  std::optional<double> value = read_number(cell, false);
  if (!value) value = read_number(cell, true);
  if (value) return std::isnan(*value) ? CellKind::missing : CellKind::number;
  return looks_like_date(cell) ? CellKind::date : CellKind::text;
}

bool is_whole_number(std::string_view cell) {
  return !cell.empty() && cell.find_first_not_of("0123456789") == npos;
}

bool looks_like_time(std::string_view cell) {
  const std::size_t colon = cell.find(':');
  return colon <= 2 && is_whole_number(cell.substr(0, colon)) &&
         is_whole_number(cell.substr(colon + 1, 2));
}

double Cell::value() const {
  if (text.empty()) return number;
  const std::optional<double> with_point = read_number(text, false);
  return with_point ? *with_point : read_number(text, true).value_or(NAN);
}

std::string Cell::str() const {
  if (std::isnan(number)) return std::string(text);
  return fmt::format(number == std::floor(number) ? fmt::runtime("{:.0f}") : fmt::runtime("{}"),
                     number);
}

unsigned shape_of(std::string_view name) {
  unsigned shape = 0;
  for (const unsigned char c : name)
    shape |= std::isdigit(c) != 0 ? 1 : std::isupper(c) != 0 ? 2 : std::islower(c) != 0 ? 4 : 0;
  return shape;
}

std::string folded(std::string_view name) {
  std::string word;
  for (const unsigned char c : name) {
    if (std::isalnum(c) != 0) word += static_cast<char>(std::tolower(c));
  }
  const bool foreign =
      std::any_of(name.begin(), name.end(), [](unsigned char c) { return c > 127; });
  return word.empty() && foreign ? std::string(name) : word;
}

std::string_view trimmed(std::string_view text) {
  const auto plain = [](char c) { return c > ' ' && c <= '~'; };  // whether char is signed or not
  for (std::size_t before = 0; before != text.size();) {
    if (!text.empty() && plain(text.front()) && plain(text.back())) break;
    before = text.size();
    for (const std::string_view space :
         {{" "}, {"\t"}, {"\r"}, {"\n"}, wide_spaces[0], wide_spaces[1], wide_spaces[2]}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

}  // namespace symnmf
