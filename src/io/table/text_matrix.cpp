#include "src/io/table/text_matrix.hpp"

#include <fmt/core.h>

#include "src/core/log.hpp"
#include "src/io/layout/headings.hpp"
#include "src/io/table/cells.hpp"
#include "src/io/table/text_table.hpp"

namespace symnmf {
namespace {

class TextMatrix : public ArrayFile {
 public:
  TextMatrix(const Comm& comm, const TableSource& source, Decimal decimal, bool symmetric) {
    TableHead head = read_head(source);
    place = source.name();
    const TableLayout layout = layout_of(head, symmetric);
    column_names = layout.headings;
    const auto fraction = [](const std::string& name) {
      return kind_of(name) == CellKind::number && !is_whole_number(name);
    };
    const auto text = std::ranges::find(column_names, CellKind::text, kind_of);
    if (text != column_names.end() &&
        2 * std::count_if(column_names.begin(), column_names.end(), fraction) >
            std::ssize(column_names))
      throw InputError(
          fmt::format("{}, line {}: '{}' is not a number", place, head.first_data_line - 1, *text));
    cols = std::ssize(layout.values);
    TextTable table(source, std::move(head), layout, decimal);
    if (!table.layout().questions.empty())
      throw InputError(place + ": " + table.layout().questions[0]);
    description = table.description();
    Index height = symmetric || comm.size() == 1 ? most_instruments : 0;
    if (height == 0) table.for_rows([&](const Record&) { ++height; });
    mine_ = comm.partition(symmetric ? cols : height).mine();
    table.for_rows([&](const Record& record) {
      if (layout.ticker >= 0) names.emplace_back(record.cells[0]);
      if (symmetric && !names.empty() && rows < std::ssize(column_names) &&
          names[rows] != column_names[rows]) {
        throw InputError(fmt::format(
            "{}: the row is called '{}' and its column '{}'. A matrix has the same names in the "
            "same order both ways; for prices or returns, use `symnmf cluster`",
            table.place(record), names[rows], column_names[rows]));
      }
      if (!mine_.contains(rows++)) return;
      for (const Index c : layout.values) values_.push_back(table.number(record, c));
    });
    if (symmetric && names.empty()) names = column_names;
    require_utf8(names, place);
    require_utf8(column_names, place);
  }

  void read(Range r, Range c, View<float> host) const override { read_block(r, c, host); }
  void read(Range r, Range c, View<double> host) const override { read_block(r, c, host); }

 private:
  static TableLayout layout_of(const TableHead& head, bool symmetric) {
    const std::vector<Column>& columns = head.columns;
    const bool headed = !columns.back().name.empty();
    const bool numbered =
        !symmetric && headed && !columns[0].fractional &&
        (columns[0].kind == Column::Kind::counter || names_a_ticker(columns[0].name));
    const bool labelled =
        columns.size() > 1 &&
        (numbered || columns[0].kind == Column::Kind::text ||
         columns[0].kind == Column::Kind::date ||
         (headed && (columns[0].name.empty() || head.sample[0][0] == columns[1].name)));
    TableLayout layout;
    layout.ticker = labelled ? 0 : -1;
    layout.description = headed || labelled ? "labelled matrix" : "matrix";
    for (Index c = labelled ? 1 : 0; c < std::ssize(columns); ++c) {
      layout.values.push_back(c);
      if (headed) layout.headings.push_back(columns[c].name);
    }
    return layout;
  }

  template <class T>
  void read_block(Range r, Range c, View<T> host) const {
    for (Index i = 0; i < r.size(); ++i) {
      const Index first = (r.begin + i - mine_.begin) * cols + c.begin;
      for (Index j = 0; j < c.size(); ++j) host(i, j) = static_cast<T>(values_.at(first + j));
    }
  }

  Range mine_;
  std::vector<double> values_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_text_matrix(const Comm& comm, const TableSource& source,
                                            Decimal decimal, bool symmetric) {
  return std::make_unique<TextMatrix>(comm, source, decimal, symmetric);
}

}  // namespace symnmf
