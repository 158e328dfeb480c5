#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "src/core/log.hpp"
#include "src/io/dates.hpp"
#include "src/io/layout/headings.hpp"
#include "src/io/lists/lists.hpp"
#include "src/io/output/outputs.hpp"
#include "src/io/table/cells.hpp"
#include "src/io/table/columns.hpp"

namespace symnmf {
namespace {

struct Line {
  Index number;
  std::vector<std::string> cells;
};

/// The column with one of these headings, or `otherwise`.
std::size_t column_of(const Line& head, std::initializer_list<const char*> words,
                      std::size_t otherwise) {
  for (std::size_t c = 0; c < head.cells.size(); ++c) {
    if (std::find(words.begin(), words.end(), folded(head.cells[c])) != words.end()) return c;
  }
  return otherwise;
}

std::size_t weight_column(const Line& head, std::size_t otherwise) {
  return column_of(head, {"weight", "weights"}, otherwise);
}

/// From the heading of the weights on, if there is one: what stands above it is a title.
std::vector<Line> lines_of(const TableSource& source, char delimiter) {
  std::vector<Line> lines;
  read_records(source, delimiter, [&](const Record& record) {
    std::vector<std::string> cells;
    for (const std::string_view cell : record.cells) cells.emplace_back(trimmed(cell));
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (!cells.empty()) lines.push_back({record.line, std::move(cells)});
    return true;
  });
  const auto head = std::find_if(lines.begin(), lines.end(), [](const Line& line) {
    return line.cells.size() > 1 && weight_column(line, line.cells.size()) < line.cells.size();
  });
  if (head != lines.end()) lines.erase(lines.begin(), head);
  return lines;
}

/// 1 or -1, or 0 for a word that is no side. Letters and numbers count only under such a heading.
double sign_of_side(const std::string& cell, bool headed) {
  const std::string word = folded(cell);
  if (word == "long" || word == "buy" ||
      (headed && (word == "l" || word == "b" || cell == "1" || cell == "+1")))
    return 1;
  return word == "short" || word == "sell" || word == "sellshort" ||
                 (headed && (word == "s" || cell == "-1"))
             ? -1
             : 0;
}

struct Position {
  const Line* line;
  std::string ticker;
  double weight;

  std::string cell(std::size_t c) const { return c < line->cells.size() ? line->cells[c] : ""; }
};

void take_sides(std::vector<Position>& positions, std::size_t c, const std::string& heading,
                const std::string& file) {
  const std::string word = folded(heading);
  const bool headed = word == "side" || word == "direction" || word == "ls" ||
                      word == "longshort" || word == "buysell" || word == "sign";
  const bool sides = headed || std::ranges::any_of(positions, [&](const Position& p) {
                       return sign_of_side(p.cell(c), false) < 0;
                     });
  if (!sides || word.ends_with("rating") || word == "recommendation" || word == "name") return;
  for (Position& each : positions) {
    const double sign = sign_of_side(each.cell(c), true);
    if (each.weight != 0 && (sign == 0 || (sign > 0 && each.weight < 0)))
      throw InputError(
          fmt::format("{}, line {}: '{}' is not the side of a weight of {}; write long or short, "
                      "or remove the column",
                      file, each.line->number, each.cell(c), each.weight));
    each.weight = sign * std::abs(each.weight);
  }
}

/// Rows on several dates, or of several funds, must not add up. Dates of purchase may differ.
void require_one_portfolio(const std::vector<Position>& positions, std::size_t c,
                           const std::string& heading, const std::string& file) {
  std::set<std::string> values;
  std::map<std::string, std::string> by_ticker;
  bool repeats = false;
  for (const Position& each : positions) {
    if (each.cell(c).empty()) continue;
    values.insert(each.cell(c));
    repeats = repeats || by_ticker.emplace(each.ticker, each.cell(c)).first->second != each.cell(c);
  }
  if (values.size() < 2) return;
  const std::string word = folded(heading);
  const bool dates =
      names_a_date(word) || word.starts_with("asof") || word.starts_with("rebal") ||
      (repeats && (word.ends_with("date") || std::ranges::all_of(values, looks_like_date)));
  if (dates || word == "portfolio" || word == "fund" || word == "strategy")
    throw InputError(fmt::format("{} has weights for {} {} ({}); keep the rows of one", file,
                                 values.size(), dates ? "dates" : "portfolios",
                                 format_list({values.begin(), values.end()}, 3)));
}

}  // namespace

std::map<std::string, double> read_portfolio(const InputFile& source) {
  const TableSource table = list_source(source);
  const char delimiter = steadiest_delimiter(table);
  const std::string file = table.name();
  const std::vector<Line> lines = lines_of(table, delimiter);
  if (lines.empty()) throw InputError(file + " has no rows of ticker,weight");
  const Line& head = lines[0];
  const std::size_t width = head.cells.size();
  const std::size_t tickers = column_of(head, {"ticker", "symbol", "instrument"}, 0);
  const std::size_t weights = weight_column(head, width == 2 ? 1 - tickers : width);
  if (weights == width)
    throw InputError(file + " should have two columns, or the headings `ticker` and `weight`");
  const bool decimal_comma =
      delimiter != ',' && std::any_of(lines.begin(), lines.end(), [&](const Line& line) {
        return line.cells.size() > weights && !read_number(line.cells[weights], false) &&
               read_number(line.cells[weights], true);
      });
  std::vector<Position> positions;
  double sum = 0;
  for (const Line& line : lines) {
    const bool whole = line.cells.size() > std::max(tickers, weights) && line.cells.size() <= width;
    const auto weight = whole ? read_number(line.cells[weights], decimal_comma) : std::nullopt;
    // pandas heads a Series that has no name with nothing, and 0.
    if (line.number == head.number && (!weight || line.cells[tickers].empty())) continue;
    if (weight && &line == &lines.back() && positions.size() > 1 &&
        std::abs(*weight - sum) <= 0.01 * std::abs(sum) + 1e-9 &&
        std::ranges::any_of(
            line.cells, [](const std::string& cell) { return cell == "Total" || cell == "total"; }))
      break;
    if (!weight || !std::isfinite(*weight) || line.cells[tickers].empty())
      throw InputError(
          fmt::format("{}, line {}: expected a ticker and its weight", file, line.number));
    positions.push_back({&line, from_csv_cell(line.cells[tickers]), *weight});
    sum += *weight;
  }
  for (std::size_t c = 0; c < width; ++c) {
    if (c == tickers || c == weights) continue;
    require_one_portfolio(positions, c, head.cells[c], file);
    take_sides(positions, c, head.cells[c], file);
  }
  std::map<std::string, double> portfolio;
  for (const Position& each : positions) portfolio[each.ticker] += each.weight;
  return portfolio;
}

}  // namespace symnmf
