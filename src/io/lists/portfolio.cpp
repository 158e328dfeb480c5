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

bool has_any(const std::string& text, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(
      parts, [&](const char* part) { return text.find(part) != std::string::npos; });
}

/// 1 or -1, or 0 for a word that is no side.
double sign_of_side(const std::string& cell) {
  static const std::map<std::string, double> signs{
      {"long", 1}, {"l", 1},     {"buy", 1},        {"b", 1},          {"1", 1},  {"short", -1},
      {"s", -1},   {"sell", -1}, {"sellshort", -1}, {"shortsell", -1}, {"ss", -1}};
  const auto found = signs.find(folded(cell));
  return found == signs.end() ? 0 : cell.starts_with('-') ? -found->second : found->second;
}

struct Position {
  const Line* line;
  std::string ticker;
  double weight;

  std::string cell(std::size_t c) const { return c < line->cells.size() ? line->cells[c] : ""; }
};

/// Whether a column says of some position that it is short, in a way that cannot be relied on.
bool hints_at_shorts(const std::vector<Position>& positions, std::size_t c,
                     const std::string& heading) {
  using Words = std::set<std::string>;
  if (Words{"short", "isshort", "islong", "longshort", "buysell", "ls", "bs"}.contains(heading))
    return true;
  Words words;
  std::set<double> signs;
  bool negative = false;
  for (const Position& each : positions) {
    if (each.weight == 0) continue;
    words.insert(folded(each.cell(c)));
    signs.insert(sign_of_side(each.cell(c)));
    negative = negative || read_number(each.cell(c), false).value_or(0) < 0;
  }
  if (negative &&
      Words{"quantity", "qty", "shares", "units", "position", "marketvalue", "notional"}.contains(
          heading))
    return true;
  return signs == std::set{-1.0, 1.0} || words == Words{"sell"} ||
         std::ranges::any_of(words, [&](const std::string& word) {
           return word == "short" ||
                  (word.starts_with("short") && words.contains("long" + word.substr(5)) &&
                   !has_any(word, {"term", "dur", "dated"}));
         });
}

/// Buy and Sell may also be ratings, so under any other heading than a side's they are a question.
void take_sides(std::vector<Position>& positions, std::size_t c, const std::string& heading,
                const std::string& file) {
  const std::string word = folded(heading);
  const auto all = [&](const auto& test) { return std::ranges::all_of(positions, test); };
  const bool known =
      all([&](const Position& p) { return p.weight == 0 || sign_of_side(p.cell(c)) != 0; });
  const bool headed =
      word == "side" || word == "direction" ||
      (known && (has_any(word, {"side", "direction", "longshort", "buysell", "position"}) ||
                 word == "ls" || word == "bs" || word == "sign"));
  if (!headed) {
    if (all([](const Position& p) { return p.weight >= 0; }) && hints_at_shorts(positions, c, word))
      throw InputError(
          fmt::format("{}: the column '{}' may give each position's side; head it `side`, with "
                      "long and short, or remove it",
                      file, heading));
    return;
  }
  for (Position& each : positions) {
    const double sign = sign_of_side(each.cell(c));
    if (each.weight != 0 && (sign == 0 || (sign > 0 && each.weight < 0)))
      throw InputError(
          fmt::format("{}, line {}: '{}' is not the side of a weight of {}; write long or short, "
                      "or remove the column",
                      file, each.line->number, each.cell(c), each.weight));
    each.weight = sign * std::abs(each.weight);
  }
}

/// Rows on several dates, or of several funds, must not add up. Such rows repeat a ticker, or each
/// kind sums to one. Lots that were bought on several dates do add up.
void require_one_portfolio(const std::vector<Position>& positions, std::size_t c,
                           const std::string& heading, const std::string& file) {
  std::map<std::string, double> sums;
  std::map<std::string, std::string> by_ticker;
  bool repeats = false;
  for (const Position& each : positions) {
    if (each.cell(c).empty()) continue;
    sums[each.cell(c)] += each.weight;
    repeats = repeats || by_ticker.emplace(each.ticker, each.cell(c)).first->second != each.cell(c);
  }
  const std::string word = folded(heading);
  if (sums.size() < 2) return;
  std::vector<std::string> kinds;
  bool wholes = true;
  for (const auto& [kind, sum] : sums) {
    kinds.push_back(kind);
    wholes = wholes && (std::abs(sum - 1) < 0.02 || std::abs(sum - 100) < 2);
  }
  if (!wholes && has_any(word, {"purchase", "bought", "acqui", "lot", "entry", "open", "trade"}))
    return;
  const bool as_of = names_a_date(word) || has_any(word, {"asof", "rebal"});
  const bool dates = as_of || names_part_of_a_date(word) || has_any(word, {"date"}) ||
                     std::ranges::all_of(kinds, looks_like_date);
  if (as_of || (repeats && wholes) ||
      ((repeats || wholes) && (dates || has_any(word, {"portfolio", "fund", "strategy"}))))
    throw InputError(fmt::format("{} has weights for {} {} ({}); keep the rows of one", file,
                                 kinds.size(), dates ? "dates" : "portfolios",
                                 format_list(kinds, 3)));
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
