// From a source to a table whose columns have their roles, or to one refusal with every question.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "src/io/table/cells.hpp"
#include "src/io/table/table_panel.hpp"
#include "src/io/table/text_table.hpp"

namespace symnmf {
namespace {

bool has_foreign_text(const TableHead& head) {
  std::string text;
  for (const Column& column : head.columns) text += column.name + ' ';
  for (const auto& row : head.sample) text += row[0] + ' ' + row[row.size() > 1 ? 1 : 0] + ' ';
  return !is_utf8(text);
}

FirstValues first_values(const TableHead& head, Index column) {
  FirstValues values;
  for (const auto& row : head.sample) {
    const std::string& cell = row[column];
    const bool comma_first = head.delimiter != ',' && cell.find(',') != std::string::npos;
    const std::optional<double> value = read_number(cell, comma_first);
    values.push_back(value ? *value : read_number(cell, !comma_first).value_or(NAN));
  }
  return values;
}

/// Nothing if the dates read one way.
std::string question_of_dates(TextTable& table, DateOrder order) {
  try {
    Dictionary dates;
    if (table.layout().date >= 0)
      table.for_rows([&](const Record& record) { dates.number(table.date(record)); });
    read_calendar(dates.texts, order, "");
  } catch (const InputError& error) {
    const std::string_view text = error.what();
    if (text.starts_with(": ")) return std::string(text.substr(2));
  }
  return "";
}

}  // namespace

TextTable open_text_table(const TableSource& source, const ReadOptions& options,
                          bool one_instrument) {
  TableHead head = read_head(source);
  const std::string file = source.name();
  const bool foreign = has_foreign_text(head);
  const std::string advice =
      "it is not UTF-8 text; give its encoding, such as --encoding gbk or --encoding cp1252";
  TableLayout layout;
  try {
    layout = choose_layout({head.columns, [&](Index c) { return first_values(head, c); }, file,
                            Layout::time_by_instruments, one_instrument},
                           options);
  } catch (const InputError& error) {
    throw foreign ? InputError(fmt::format("{}: {}. As it stands, {}", file, advice, error.what()))
                  : error;
  }
  TextTable table(source, std::move(head), std::move(layout), options.decimal);
  std::vector<std::string> questions = table.layout().questions;
  if (questions.empty()) return table;
  if (foreign) questions.insert(questions.begin(), advice);
  if (std::string dates = question_of_dates(table, options.date_order); !dates.empty())
    questions.push_back(std::move(dates));
  throw InputError(fmt::format("{}: {}", file, fmt::join(questions, ". Also, ")));
}

}  // namespace symnmf
