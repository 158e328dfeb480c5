#include "src/io/table/columns.hpp"

#include <algorithm>
#include <map>

#include "src/io/table/table_panel.hpp"

namespace symnmf {

TableSource table_source(const InputFile& source) {
  TableSource table(source.path, source.encoding,
                    source.dataset.empty() ? "" : source.dataset.substr(1));
  if (!source.is_arrow()) return table;
  const auto held = std::make_shared<HeldTable>();
  read_arrow_records(source.path, [&](const Record& record) {
    for (const std::string_view cell : record.cells) {
      append_quoted(held->text, cell);
      held->text += ',';
    }
    held->text.back() = '\n';
    return true;
  });
  table.held = held;
  return table;
}

TableSource list_source(const InputFile& source) {
  TableSource table = table_source(source);
  table.lists_names = true;
  return table;
}

char steadiest_delimiter(const TableSource& source) {
  text_size(source);
  std::pair<double, char> best{0, ','};
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    std::map<std::size_t, double> rows_by_width;
    try {
      read_records(source, delimiter, [&](const Record& record) {
        if (record.cells.size() > 1)
          rows_by_width[record.cells.size()] += delimiter == ' ' ? 0.4 : 1;
        return record.line < 300;
      });
    } catch (const InputError&) {  // the wrong delimiter makes a wide row one oversized cell
      continue;
    }
    for (const auto& [width, rows] : rows_by_width)
      best = rows > best.first ? std::pair(rows, delimiter) : best;
  }
  return best.second;
}

void for_listed_rows(const InputFile& source, const std::function<bool(const Record&)>& visit) {
  if (source.is_arrow()) return read_arrow_records(source.path, visit);
  const TableSource text = list_source(source);
  read_records(text, steadiest_delimiter(text), [&](const Record& record) {
    const auto filled = std::count_if(record.cells.begin(), record.cells.end(),
                                      [](auto cell) { return !cell.empty(); });
    return record.cells.size() < 2 || filled == 0 || record.cells[0].starts_with("# ") ||
           visit(record);
  });
}

}  // namespace symnmf
