#include "src/io/sparse/edge_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "src/io/lists/lists.hpp"
#include "src/io/output/outputs.hpp"
#include "src/io/table/cells.hpp"
#include "src/io/table/columns.hpp"
#include "src/io/table/table_panel.hpp"

namespace symnmf {
namespace {

using Cells = std::span<const std::string_view>;

/// The columns of the source, the target and perhaps the weight, if the row is headed so.
std::vector<std::size_t> headed_columns(Cells cells) {
  const std::array<std::set<std::string>, 3> words{
      {{"source", "from", "src", "node1", "ticker1", "level0"},
       {"target", "to", "dst", "node2", "ticker2", "level1"},
       {"weight", "value", "similarity", "correlation", "0"}}};
  std::vector<std::size_t> columns;
  for (const auto& wanted : words) {
    const auto found = std::find_if(cells.begin(), cells.end(),
                                    [&](auto cell) { return wanted.contains(folded(cell)); });
    if (found == cells.end()) break;
    columns.push_back(found - cells.begin());
  }
  if (columns.size() == 2 && cells.size() == 3) columns.push_back(3 - columns[0] - columns[1]);
  if (columns.size() < 2) columns.clear();
  return columns;
}

/// Calls visit(record, its source, target and perhaps weight) for each link. Without known
/// headings, those are the row's cells.
void for_links(const InputFile& source, const std::function<bool(const Record&, Cells)>& visit) {
  std::vector<std::size_t> columns;
  Index header = 0;
  for_listed_rows(source, "", [&](const Record& record) {
    columns = headed_columns(record.cells);
    header = columns.empty() ? 0 : record.line;
    return columns.empty() && record.line < 10;
  });
  bool first = header == 0;
  std::vector<std::string_view> cells;
  for_listed_rows(source, "", [&](const Record& record) {
    cells.assign(record.cells.begin(), columns.empty() ? record.cells.end() : record.cells.begin());
    for (const std::size_t c : columns)
      cells.push_back(c < record.cells.size() ? record.cells[c] : "");
    const bool unknown_header =
        std::exchange(first, false) && cells.size() == 3 && kind_of(cells[2]) == CellKind::text;
    return record.line <= header || unknown_header || visit(record, cells);
  });
}

}  // namespace

bool is_edge_list(const InputFile& source) {
  if (source.format != InputFile::Format::text && source.format != InputFile::Format::parquet &&
      source.format != InputFile::Format::feather)
    return false;
  std::array<std::set<std::string>, 2> ends;
  Index rows = 0;
  bool fits = true;
  for_links(source, [&](const Record&, Cells cells) {
    fits = cells.size() == 2 || cells.size() == 3;
    for (std::size_t end = 0; fits && end < 2; ++end) {
      fits = is_whole_number(cells[end]) || kind_of(cells[end]) == CellKind::text ||
             kind_of(cells[end]) <= CellKind::missing;
      ends[end].emplace(cells[end]);
    }
    return fits && ++rows < 5000;
  });
  return fits && rows > 3 &&
         (ends[0].size() < 50 || std::any_of(ends[0].begin(), ends[0].end(), [&](const auto& node) {
            return ends[1].contains(node);
          }));
}

std::vector<std::string> scan_edge_list(const InputFile& source, const EntrySink& sink) {
  Dictionary nodes;
  std::vector<std::tuple<Index, Index, double>> links;
  for_links(source, [&](const Record& record, Cells cells) {
    const std::string_view text = cells.size() == 3 ? cells[2] : "1";
    const double weight = read_number(text, text.find(',') != std::string::npos).value_or(NAN);
    if (cells.size() < 2 || cells.size() > 3 || cells[0].empty() || cells[1].empty() ||
        !std::isfinite(weight))
      throw InputError(fmt::format("{}, line {}: expected a source, a target and a weight",
                                   source.path.string(), record.line));
    const Index a = nodes.number(from_csv_cell(cells[0]));
    const Index b = nodes.number(from_csv_cell(cells[1]));
    links.emplace_back(std::min(a, b), std::max(a, b), weight);
    return true;
  });
  warn_of_lookalikes(nodes.texts);
  std::sort(links.begin(), links.end());
  sink.shape(std::ssize(nodes.texts), std::ssize(nodes.texts));
  for (std::size_t at = 0; at < links.size(); ++at) {
    const auto [a, b, weight] = links[at];
    if (at == 0 || std::get<0>(links[at - 1]) != a || std::get<1>(links[at - 1]) != b) {
      sink.add(a, b, weight, true);
    } else if (weight - std::get<2>(links[at - 1]) > 1e-4 * std::abs(weight)) {
      throw InputError(
          fmt::format("{} is not symmetric: the link of {} and {} has the weights {} and {}",
                      source.path.string(), nodes.texts[a], nodes.texts[b],
                      std::get<2>(links[at - 1]), weight));
    }
  }
  return std::move(nodes.texts);
}

}  // namespace symnmf
