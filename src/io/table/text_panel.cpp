#include <fmt/core.h>

#include "src/io/table/table_panel.hpp"
#include "src/io/table/text_table.hpp"
#include "symnmf/core/error.hpp"

namespace symnmf {
namespace {

std::vector<double> numbers_in(const TextTable& table, const Record& record, Range wanted) {
  std::vector<double> line(wanted.size());
  for (Index j = 0; j < wanted.size(); ++j)
    line[j] = table.number(record, table.layout().values[wanted.begin + j]);
  return line;
}

std::string_view key_in(const TextTable& table, const Record& record, Index column,
                        const char* what) {
  if (record.cells[column].empty())
    throw InputError(fmt::format("{}: the {} is blank", table.place(record), what));
  return record.cells[column];
}

std::unique_ptr<TablePanel> read_wide_text(const Comm& comm, TextTable& table, DateOrder order,
                                           const std::string& file) {
  const TableLayout& layout = table.layout();
  auto panel = std::make_unique<TablePanel>();
  panel->by_time = true;
  panel->instruments = std::ssize(layout.values);
  panel->names = layout.headings;
  panel->mine = comm.partition(panel->instruments).mine();
  std::vector<std::string> dates;
  table.for_rows([&](const Record& record) {
    if (++panel->observations > most_observations) {
      throw InputError(fmt::format("{}: more than the limit of {} observations",
                                   table.place(record), most_observations));
    }
    if (layout.date >= 0) dates.emplace_back(key_in(table, record, layout.date, "date"));
    panel->lines.push_back(numbers_in(table, record, panel->mine));
  });
  panel->calendar = read_calendar(dates, order, file);
  return panel;
}

std::unique_ptr<TablePanel> read_rows_text(const Comm& comm, TextTable& table, DateOrder order,
                                           const std::string& file) {
  const TableLayout& layout = table.layout();
  auto panel = std::make_unique<TablePanel>();
  panel->observations = std::ssize(layout.values);
  panel->calendar = read_calendar(layout.headings, order, file);
  table.for_rows([&](const Record& record) {
    ++panel->instruments;
    if (layout.ticker >= 0)
      panel->names.emplace_back(key_in(table, record, layout.ticker, "ticker"));
  });
  panel->mine = comm.partition(panel->instruments).mine();
  Index row = 0;
  table.for_rows([&](const Record& record) {
    if (panel->mine.contains(row++))
      panel->lines.push_back(numbers_in(table, record, {0, panel->observations}));
  });
  return panel;
}

std::unique_ptr<TablePanel> read_long_text(const Comm& comm, TextTable& table, DateOrder order,
                                           const std::string& file) {
  const TableLayout& layout = table.layout();
  LongBuilder builder;
  table.for_rows([&](const Record& record) {
    builder.add_keys(key_in(table, record, layout.date, "date"),
                     key_in(table, record, layout.ticker, "ticker"));
  });
  builder.allocate(comm, file);
  table.for_rows([&](const Record& record) {
    const std::string_view date = record.cells[layout.date];
    const std::string_view ticker = record.cells[layout.ticker];
    if (builder.owns(ticker) &&
        !builder.add_value(date, ticker, table.number(record, layout.values[0]))) {
      throw InputError(fmt::format("{}: a duplicate row gives {} a second, different value on {}",
                                   table.place(record), ticker, date));
    }
  });
  return builder.finish(order, file);
}

}  // namespace

std::unique_ptr<Panel> read_text_panel(const Comm& comm, const std::filesystem::path& path,
                                       const ReadOptions& options) {
  const std::string file = path.string();
  TableHead head = read_head(path);
  TableLayout layout = choose_layout(head.columns, options, Layout::time_by_instruments, file);
  const auto read = layout.form == Layout::long_form             ? read_long_text
                    : layout.form == Layout::instruments_by_time ? read_rows_text
                                                                 : read_wide_text;
  TextTable table(path, std::move(head), std::move(layout), options.decimal);
  require_table_memory(comm, table.estimated_values(), file);
  std::unique_ptr<Panel> panel = read(comm, table, options.date_order, file);
  panel->hint = table.layout().hint;
  panel->description = table.description();
  return panel;
}

}  // namespace symnmf
