#include "src/io/table/table_matrix.hpp"

#include <fmt/core.h>

#include <set>

#include "src/core/phrase.hpp"
#include "src/io/borrowed.hpp"
#include "src/io/schema/headings.hpp"
#include "src/io/table/table.hpp"

namespace symnmf {
namespace {

/// Whether the first two columns are keys: each pair of them comes once, and one of them repeats.
bool is_long_table(const Table& table) {
  constexpr std::size_t most_columns = 4;
  const std::vector<Column>& columns = table.columns;
  if (columns.size() < 3 || columns.size() > most_columns || columns[0].fractional ||
      columns[1].fractional || !(columns[0].repeats || columns[1].repeats) ||
      columns[2].name.empty())
    return false;
  std::set<std::string> pairs;
  std::array<std::size_t, 2> changes{};
  for (std::size_t r = 0; r < table.sample.size(); ++r) {
    const auto key = [&](std::size_t row, int c) {
      return Cell{table.sample[row].texts[c], table.sample[row].numbers[c]}.str();
    };
    pairs.insert(key(r, 0) + '\n' + key(r, 1));
    for (const int c : {0, 1}) changes[c] += r > 0 && key(r, c) != key(r - 1, c) ? 1 : 0;
  }
  // Small counts repeat too, but neither in runs nor under the heading of a key.
  const auto is_key = [&](int c) {
    return columns[c].kind > Column::Kind::counter || names_a_ticker(columns[c].name) ||
           3 * changes[c] < pairs.size();
  };
  return pairs.size() == table.sample.size() && (is_key(0) || is_key(1));
}

Schema matrix_schema(const Table& table, bool symmetric) {
  const std::vector<Column>& columns = table.columns;
  const Column& first = columns[0];
  const bool headed = !columns.back().name.empty();
  const bool numbered = !symmetric && headed && !first.fractional &&
                        (first.kind == Column::Kind::counter || names_a_ticker(first.name));
  const bool labelled =
      columns.size() > 1 &&
      (numbered || first.is_index || first.kind > Column::Kind::counter ||
       (headed && (first.name.empty() || table.sample[0].texts[0] == columns[1].name)));
  Schema schema{.ticker = labelled ? 0 : -1,
                .description = headed || labelled ? "labelled matrix" : "matrix"};
  for (Index c = labelled ? 1 : 0; c < std::ssize(columns); ++c) {
    schema.values.push_back(c);
    if (headed) schema.headings.push_back(columns[c].name);
  }
  if (!symmetric && is_long_table(table)) {
    schema.questions.push_back(fmt::format(
        "it is a long table ({}), and not a matrix; pivot it, so that one of its keys runs across",
        list_columns(columns, {0, 1, 2})));
  }
  const auto is_fraction = [](const std::string& name) {
    return kind_of(name) == CellKind::number && !is_whole_number(name);
  };
  const auto word = std::ranges::find(schema.headings, CellKind::text, kind_of);
  if (word != schema.headings.end() &&
      2 * std::ranges::count_if(schema.headings, is_fraction) > std::ssize(schema.headings))
    throw InputError(fmt::format("{}, line {}: '{}' is not a number", table.grid->name,
                                 table.first_line - 1, *word));
  return schema;
}

class TableMatrix : public ArrayFile {
 public:
  TableMatrix(const Comm& comm, Table table, Decimal decimal, bool symmetric) {
    table.use(matrix_schema(table, symmetric), decimal);
    table.require_answers();
    place = table.grid->name;
    description = table.description();
    column_names = table.schema.headings;
    cols = std::ssize(table.schema.values);
    Index height = symmetric ? cols : comm.size() == 1 ? most_instruments : 0;
    if (height == 0) table.for_batches([&](Table::Rows some) { height += std::ssize(some); });
    mine_ = comm.partition(height).mine();
    table.for_batches([&](Table::Rows some) {
      for (const Row& row : table.schema.ticker < 0 ? Table::Rows() : some) {
        const std::size_t at = names.size();
        names.push_back(normal_form(row[0].str()));
        if (!symmetric || at >= column_names.size() || names[at] == column_names[at]) continue;
        throw InputError(
            phrase("{}: the row is called '{}' and its column '{}'. A matrix has the same names in "
                   "the same order both ways; for prices or returns, use <symnmf cluster>",
                   table.place(row), names[at], column_names[at]));
      }
      const Range own = Range{rows, rows + std::ssize(some)}.within(mine_);
      if (!own.empty()) {
        values_.resize((own.end - mine_.begin) * cols);
        table.for_values(some, {0, cols}, [&](Index j) {
          for (Index i = own.begin; i < own.end; ++i)
            values_[(i - mine_.begin) * cols + j] =
                table.number(some[i - rows], table.schema.values[j]);
        });
      }
      rows += std::ssize(some);
    });
    if (symmetric && names.empty()) names = column_names;
    require_utf8(names, place);
    require_utf8(column_names, place);
  }

  void read(Range r, Range c, View<float> host) const override { read_block(r, c, host); }
  void read(Range r, Range c, View<double> host) const override { read_block(r, c, host); }

 private:
  template <class T>
  void read_block(Range r, Range c, View<T> host) const {
    read_borrowed({values_.data(), mine_.size(), cols}, r.shifted(-mine_.begin), c, host);
  }

  Range mine_;
  std::vector<double> values_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_table_matrix(const Comm& comm, const InputFile& source,
                                             Decimal decimal, bool symmetric) {
  return std::make_unique<TableMatrix>(comm, Table(open_grid(source), Holds::numbers), decimal,
                                       symmetric);
}

}  // namespace symnmf
