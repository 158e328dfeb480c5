#include "src/io/edge_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "src/io/table/cells.hpp"
#include "src/io/table/columns.hpp"
#include "src/io/table/table_panel.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/io/outputs.hpp"

namespace symnmf {
namespace {

using Cells = std::span<const std::string_view>;

bool heads_links(Cells cells) {
  static const std::set<std::string> words{"source", "from",  "src",     "u",   "i",
                                           "a",      "node1", "ticker1", "row", "level0"};
  return cells.size() == 3 ? !read_number(cells[2], false) && !read_number(cells[2], true)
                           : words.contains(folded(cells[0])) && cells[0].size() > 1;
}

/// Calls visit(record, its cells without a saved row index) for each link.
void for_links(const Source& source, const std::function<bool(const Record&, Cells)>& visit) {
  bool first = true;
  std::size_t skipped = 0;
  for_listed_rows(source, "", [&](const Record& record) {
    if (first && record.cells.size() == 4 && record.cells[0].empty()) skipped = 1;
    const Cells cells = record.cells.subspan(skipped);
    return (std::exchange(first, false) && (skipped > 0 || heads_links(cells))) ||
           visit(record, cells);
  });
}

}  // namespace

bool is_edge_list(const Source& source) {
  if (source.format != Source::Format::text && source.format != Source::Format::parquet &&
      source.format != Source::Format::feather)
    return false;
  std::array<std::set<std::string>, 2> ends;
  Index rows = 0;
  bool fits = true;
  for_links(source, [&](const Record&, Cells cells) {
    fits = cells.size() == 2 || cells.size() == 3;
    for (std::size_t end = 0; fits && end < 2; ++end) {
      fits = is_whole_number(cells[end]) || kind_of(cells[end]) == CellKind::text ||
             kind_of(cells[end]) == CellKind::missing;
      ends[end].emplace(cells[end]);
    }
    return fits && ++rows < 5000;
  });
  return fits && rows > 3 &&
         (ends[0].size() < 50 || std::any_of(ends[0].begin(), ends[0].end(), [&](const auto& node) {
            return ends[1].contains(node);
          }));
}

std::vector<std::string> scan_edge_list(const Source& source, const EntrySink& sink) {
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
