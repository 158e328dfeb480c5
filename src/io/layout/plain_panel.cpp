#include "src/io/layout/plain_panel.hpp"

#include <algorithm>
#include <cmath>

#include "src/io/borrowed.hpp"
#include "src/io/layout/layout.hpp"
#include "src/io/table/cells.hpp"

namespace symnmf {

bool reads_as_it_stands(const HostPanel& panel, Layout asked) {
  if (panel.names.empty()) return true;
  const auto* texts = std::get_if<0>(&panel.dates);
  const bool dated = texts == nullptr || !texts->empty();
  const auto is_no_time = [](const std::string& text) {
    return kind_of(text) != CellKind::date && kind_of(text) != CellKind::number;
  };
  if (texts != nullptr && std::ranges::any_of(*texts, is_no_time)) return false;
  TableColumns table;
  if (dated) table.columns.push_back({.name = "date", .kind = Column::Kind::date});
  const Index first = std::ssize(table.columns);
  const auto values_of = [&](Index column, Index most) {
    FirstValues values(std::min(most, panel.values.rows));
    const Index count = std::ssize(values);
    read_borrowed(panel.values, {0, count}, {column - first, column - first + 1},
                  View<double>{values.data(), count, 1, 1});
    return values;
  };
  table.first_values = [&](Index column) { return values_of(column, 300); };
  for (const std::string& name : panel.names) {
    const auto has_fractions = [&](Index most) {
      return std::ranges::any_of(values_of(std::ssize(table.columns), most),
                                 [](double x) { return x > std::floor(x); });
    };
    const bool fractional = has_fractions(4) || has_fractions(300);
    table.columns.push_back({.name = name, .fractional = fractional});
  }
  try {
    const TableLayout layout = choose_layout(table, {.layout = asked});
    return layout.form == Layout::time_by_instruments && layout.questions.empty() &&
           layout.headings == panel.names;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace symnmf
