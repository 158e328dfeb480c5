#include "src/io/sparse/edge_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/core/log.hpp"
#include "src/io/lists/lists.hpp"
#include "src/io/schema/headings.hpp"
#include "src/io/table/cells.hpp"
#include "src/io/table/dictionary.hpp"
#include "src/io/table/table.hpp"

namespace symnmf {
namespace {

/// The columns of the source, the target and perhaps the weight.
struct LinkColumns {
  explicit LinkColumns(const Table& table) {
    const std::vector<Column>& columns = table.columns;
    const Index width = std::ssize(columns);
    for (const char* words :
         {"source from src node1 ticker1 level0", "target to dst node2 ticker2 level1",
          "weight value similarity correlation 0"}) {
      const auto found =
          std::ranges::find_if(columns, [&](const Column& c) { return is_among(words, c.name); });
      if (found == columns.end()) break;
      at.push_back(found - columns.begin());
    }
    if (at.size() == 2 && width == 3) at.push_back(3 - at[0] - at[1]);
    if (at.size() >= 2) return;
    const bool indexed =
        width > 2 && columns[0].name.empty() && !columns[1].name.empty();  // by saved row numbers
    at.resize(width - (indexed ? 1 : 0));
    std::iota(at.begin(), at.end(), indexed ? 1 : 0);
    surely_headed = indexed || (width == 3 && kind_of(columns[2].name) == CellKind::text);
  }

  std::vector<Index> at;
  bool surely_headed = true;
};

using Link = std::tuple<Index, Index, double>;

/// Whether the first link is a header in unknown words. Then its nodes, which are the first, are
/// not named again. Throws where such a row could also be a pair that stands alone.
bool is_header(const std::vector<Link>& links, const std::vector<std::string>& nodes,
               const std::string& file) {
  if (nodes.size() < 3) return false;
  const auto rest = std::span(links).subspan(1);
  const Index last = std::get<1>(links[0]);
  const double weight = std::get<2>(links[0]);
  const std::string& a = nodes[0];
  const std::string& b = nodes[last];
  const auto fractional = [](const Link& link) {
    return std::get<2>(link) != std::round(std::get<2>(link));
  };
  const bool odd_weight =
      weight != 1 && !fractional(links[0]) && std::ranges::all_of(rest, fractional);
  // pandas heads columns that have no names with 0, 1, 2, and R with V1, V2.
  if (a == "0" && b == "1" && weight == 2 && odd_weight) return true;
  const bool counted =
      (a == "0" && b == "1") || (a.size() > 1 && a.back() == '1' && !is_whole_number(a) &&
                                 b == a.substr(0, a.size() - 1) + '2');
  if (fractional(links[0]) ||
      std::ranges::any_of(rest, [&](const Link& link) { return std::get<0>(link) <= last; }))
    return false;
  const auto lower = [](unsigned char c) { return std::islower(c) != 0; };
  const bool words = lower(a[0]) || (a.size() > 1 && lower(a[1]));  // unlike BACpL
  const bool unlike = std::none_of(nodes.begin() + last + 1, nodes.end(),
                                   [&](const auto& node) { return shape_of(node) == shape_of(a); });
  if ((odd_weight && weight > 1800) || (unlike && (words || counted))) return true;
  if ((weight > 2 && !odd_weight) || (is_whole_number(a) && !counted)) return false;
  throw InputError(fmt::format(
      "{}: its first row ({}, {}) could be a header or a link; head the columns source,target",
      file, a, b));
}

}  // namespace

bool is_edge_list(const InputFile& source) {
  constexpr std::size_t fewest_links = 4;  // fewer rows could be a square matrix
  if (!source.is_table()) return false;
  const Table table(open_grid(source, true), Holds::names);
  const std::vector<Index> at = LinkColumns(table).at;
  const auto names_nodes = [&](Index c) {
    return !table.columns[c].fractional && table.columns[c].kind != Column::Kind::date;
  };
  return at.size() >= 2 && at.size() <= 3 && table.sample.size() >= fewest_links &&
         names_nodes(at[0]) && names_nodes(at[1]);
}

std::vector<std::string> scan_edge_list(const InputFile& source, const EntrySink& sink) {
  Table table(open_grid(source, true), Holds::names);
  const LinkColumns columns(table);
  const std::vector<Index>& at = columns.at;
  table.use({.values = {at.begin() + 2, at.end()}}, Decimal::automatic);
  table.require_answers();
  Dictionary nodes;
  std::vector<Link> links;
  const auto read = [&](bool headed) {
    nodes = {};
    links.clear();
    table.for_rows([&](const Row& row) {
      if (headed && table.may_be_headless && row.line() == table.first_line) return;
      const double weight = at.size() == 3 ? table.number(row, at[2]) : 1;
      if (row[at[0]].kind() == CellKind::blank || row[at[1]].kind() == CellKind::blank ||
          !std::isfinite(weight))
        throw InputError(table.place(row) + ": expected a source, a target and a weight");
      const Index a = nodes.number(name_in(row[at[0]]));
      const Index b = nodes.number(name_in(row[at[1]]));
      links.emplace_back(std::min(a, b), std::max(a, b), weight);
    });
  };
  read(columns.surely_headed);
  if (table.may_be_headless && !columns.surely_headed &&
      is_header(links, nodes.texts, source.path)) {
    note(source.path.string() + ": its first row is taken as a header");
    read(true);
  }
  require_utf8(nodes.texts, source.path);
  const Comm alone;
  warn_of_lookalikes(
      find_lookalikes(alone, Names(alone.partition(std::ssize(nodes.texts)), nodes.texts)));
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
