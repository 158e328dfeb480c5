#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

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
std::vector<Line> lines_of(const std::filesystem::path& path, char delimiter) {
  std::vector<Line> lines;
  read_records(path, delimiter, [&](const Record& record) {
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

}  // namespace

std::map<std::string, double> read_portfolio(const std::filesystem::path& path) {
  const char delimiter = steadiest_delimiter(path);
  const std::vector<Line> lines = lines_of(path, delimiter);
  if (lines.empty()) throw InputError(path.string() + " has no rows of ticker,weight");
  const Line& head = lines[0];
  const std::size_t width = head.cells.size();
  const std::size_t tickers = column_of(head, {"ticker", "symbol", "instrument"}, 0);
  const std::size_t weights = weight_column(head, width == 2 ? 1 - tickers : width);
  if (weights == width)
    throw InputError(path.string() +
                     " should have two columns, or the headings `ticker` and `weight`");
  const bool decimal_comma =
      delimiter != ',' && std::any_of(lines.begin(), lines.end(), [&](const Line& line) {
        return line.cells.size() > weights && !read_number(line.cells[weights], false) &&
               read_number(line.cells[weights], true);
      });
  std::map<std::string, double> portfolio;
  for (const Line& line : lines) {
    const bool whole = line.cells.size() > std::max(tickers, weights) && line.cells.size() <= width;
    const auto weight = whole ? read_number(line.cells[weights], decimal_comma) : std::nullopt;
    // pandas heads a Series that has no name with nothing, and 0.
    if (line.number == head.number && (!weight || line.cells[tickers].empty())) continue;
    if (!weight || !std::isfinite(*weight) || line.cells[tickers].empty())
      throw InputError(
          fmt::format("{}, line {}: expected a ticker and its weight", path.string(), line.number));
    portfolio[from_csv_cell(line.cells[tickers])] += *weight;
  }
  return portfolio;
}

}  // namespace symnmf
