#include <fmt/format.h>
#include <parquet/exception.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/core/timer.hpp"
#include "src/io/parquet/arrow_table.hpp"

namespace symnmf {
namespace {

/// Dates or tickers, of which none may be blank.
std::vector<std::string> keys_of(ArrowTable& table, int group, Index column, Index time = -1) {
  std::vector<std::string> keys = table.texts(group, column);
  if (std::count(keys.begin(), keys.end(), "") > 0)
    throw InputError(
        fmt::format("{}: the column {} has a blank cell", table.name, table.columns[column].name));
  if (time < 0) return keys;
  const std::vector<std::string> times = table.texts(group, time);
  for (std::size_t i = 0; i < keys.size(); ++i)
    keys[i] = keys[i].substr(0, keys[i].find("T00:00:00")) + ' ' + times[i];
  return keys;
}

/// A group's numbers in the column `layout.values[at]`. `name_of` gives a row's instrument.
template <class Name>
std::vector<double> values_of(ArrowTable& table, const TableLayout& layout, int group, Index at,
                              const std::vector<bool>& picked, AdjustedGaps& gaps,
                              const Name& name_of) {
  std::vector<double> values = table.numbers(group, layout.values[at]);
  if (layout.closes.empty() || layout.closes[at] < 0 ||
      std::ranges::all_of(values, [](double x) { return x > 0; }))
    return values;
  const std::vector<double> closes = table.numbers(group, layout.closes[at]);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (picked[i] && !(values[i] > 0) && closes[i] > 0) gaps.add(name_of(i), table.name);
  }
  return values;
}

/// The rows of each group that --where picks.
std::vector<std::vector<bool>> picked_rows(ArrowTable& table, const TableLayout& layout) {
  std::vector<std::vector<bool>> picked;
  bool any = false;
  for (int group = 0; group < table.groups(); ++group) {
    std::vector<bool>& rows = picked.emplace_back(table.rows_in(group), true);
    for (const auto& [column, wanted] : layout.conditions) {
      const std::vector<std::string> cells = table.texts(group, column);
      for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = rows[i] && cells[i] == wanted;
    }
    any = any || std::count(rows.begin(), rows.end(), true) > 0;
  }
  if (!any) throw InputError(table.name + ": no row is as --where asks");
  return picked;
}

/// Of all groups, in the rows that are picked.
template <class Fetch>
auto picked_of(const std::vector<std::vector<bool>>& picked, const Fetch& fetch) {
  decltype(fetch(0)) all;
  for (int group = 0; group < std::ssize(picked); ++group) {
    auto cells = fetch(group);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (picked[group][i]) all.push_back(std::move(cells[i]));
    }
  }
  return all;
}

std::unique_ptr<TablePanel> read_long_arrow(const Comm& comm, ArrowTable& table,
                                            const TableLayout& layout, DateOrder order) {
  const auto picked = picked_rows(table, layout);
  LongBuilder builder;
  AdjustedGaps gaps;
  for (const bool values_sweep : {false, true}) {
    if (values_sweep) builder.allocate(comm, table.name);
    for (int group = 0; group < table.groups(); ++group) {
      const auto dates = keys_of(table, group, layout.date, layout.time);
      const auto tickers = keys_of(table, group, layout.ticker);
      const auto values = values_sweep ? values_of(table, layout, group, 0, picked[group], gaps,
                                                   [&](std::size_t i) { return tickers[i]; })
                                       : std::vector<double>();
      for (std::size_t i = 0; i < dates.size(); ++i) {
        if (!picked[group][i]) continue;
        if (!values_sweep) {
          builder.add_keys(dates[i], tickers[i]);
        } else if (builder.owns(tickers[i]) &&
                   !builder.add_value(dates[i], tickers[i], values[i])) {
          throw InputError(
              fmt::format("{}: a duplicate row gives {} a second, different value on {}; if a "
                          "column tells such rows apart, pick some with --where COLUMN=VALUE",
                          table.name, tickers[i], dates[i]));
        }
      }
    }
  }
  return builder.finish(order, table.name);
}

/// Every wanted column becomes one line of the panel, cut to the wanted rows.
std::unique_ptr<TablePanel> read_wide_arrow(const Comm& comm, ArrowTable& table,
                                            const TableLayout& layout, DateOrder order) {
  const Index width = std::ssize(layout.values);
  require_table_memory(comm, static_cast<double>(table.rows) * static_cast<double>(width),
                       table.name);
  const auto picked = picked_rows(table, layout);
  const auto keys = [&](Index column, Index time) {
    return column < 0
               ? std::vector<std::string>()
               : picked_of(picked, [&](int group) { return keys_of(table, group, column, time); });
  };
  Index height = 0;
  for (const std::vector<bool>& rows : picked) height += std::count(rows.begin(), rows.end(), true);
  auto panel = std::make_unique<TablePanel>();
  panel->by_time = layout.form == Layout::instruments_by_time;
  panel->instruments = panel->by_time ? height : width;
  panel->observations = panel->by_time ? width : height;
  panel->mine = comm.partition(panel->instruments).mine();
  panel->names = panel->by_time ? keys(layout.ticker, -1) : layout.headings;
  panel->calendar = read_calendar(panel->by_time ? layout.headings : keys(layout.date, layout.time),
                                  order, table.name);
  const Range rows = panel->by_time ? panel->mine : Range{0, height};
  const Range columns = panel->by_time ? Range{0, width} : panel->mine;
  panel->lines.assign(columns.size(), std::vector<double>(rows.size(), NAN));
  AdjustedGaps gaps;
  for (Index group = 0, first = 0; group < table.groups(); ++group) {
    const std::vector<bool>& kept = picked[group];
    const Range part{first, first += std::count(kept.begin(), kept.end(), true)};
    for (Index c = columns.begin; c < columns.end && !part.within(rows).empty(); ++c) {
      const std::vector<double> values =
          values_of(table, layout, static_cast<int>(group), c, kept, gaps,
                    [&](std::size_t) { return layout.headings[c]; });
      for (Index i = 0, row = part.begin; i < std::ssize(values); row += kept[i++] ? 1 : 0) {
        if (kept[i] && rows.contains(row))
          panel->lines[c - columns.begin][row - rows.begin] = values[i];
      }
    }
  }
  return panel;
}

void with_table(const std::filesystem::path& path, const std::function<void(ArrowTable&)>& use) {
  const Charge charge(Activity::io);
  try {
    ArrowTable table(path);
    use(table);
  } catch (const parquet::ParquetException& error) {
    throw InputError(fmt::format("cannot read {} as Parquet or Feather; it may be truncated: {}",
                                 path.string(), error.what()));
  }
}

}  // namespace

std::unique_ptr<Panel> read_arrow_panel(const Comm& comm, const std::filesystem::path& path,
                                        const ReadOptions& options) {
  std::unique_ptr<Panel> panel;
  with_table(path, [&](ArrowTable& table) {
    const auto first_values = [&](Index column) {
      FirstValues values = table.numbers(0, column);
      values.resize(std::min<std::size_t>(values.size(), 300));
      return values;
    };
    // With neither names nor dates it is the published layout: one row an instrument.
    const TableLayout layout = choose_layout(
        {table.columns, first_values, table.name, Layout::instruments_by_time}, options);
    if (!layout.questions.empty())
      throw InputError(fmt::format("{}: {}", table.name, fmt::join(layout.questions, ". Also, ")));
    if (!layout.own_dates.empty())
      throw InputError(table.name +
                       " has several date columns; join them on one, or save it as CSV");
    panel = (layout.form == Layout::long_form ? read_long_arrow : read_wide_arrow)(
        comm, table, layout, options.date_order);
    panel->hint = layout.hint;
    panel->description = table.format + ", " + layout.description;
  });
  return panel;
}

void read_arrow_records(const std::filesystem::path& path,
                        const std::function<bool(const Record&)>& visit) {
  with_table(path, [&](ArrowTable& table) {
    // pandas stores its index last, and writes it first in a text table.
    std::vector<Index> order(table.columns.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_partition(order.begin(), order.end(),
                          [&](Index c) { return table.columns[c].is_index; });
    std::vector<std::string_view> cells;
    for (const Index c : order) {
      const std::string_view name = table.columns[c].name;
      cells.push_back(name.starts_with("__index_level_") ? "" : name);
    }
    Index line = 1;
    bool wanted = visit({line, cells});
    for (int group = 0; wanted && group < table.groups(); ++group) {
      std::vector<std::vector<std::string>> texts(cells.size());
      for (Index c = 0; c < std::ssize(texts); ++c) texts[c] = table.texts(group, order[c]);
      for (Index i = 0; wanted && i < table.rows_in(group); ++i) {
        for (std::size_t c = 0; c < cells.size(); ++c) cells[c] = texts[c][i];
        wanted = visit({++line, cells});
      }
    }
  });
}

}  // namespace symnmf
