#include "src/io/table/table.hpp"

#include <fmt/format.h>

#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/core/threads.hpp"
#include "src/io/dates.hpp"
#include "src/io/schema/headings.hpp"

namespace symnmf {
namespace {

/// What the cells seen so far say about the decimal mark.
struct MarkEvidence {
  Index only_point = 0;
  Index only_comma = 0;
  bool unmarked = false;
  std::string either;  ///< a cell such as 1,234

  void add(std::string_view cell) {
    if (cell.find_first_of(".,") == std::string_view::npos) {
      unmarked = unmarked || kind_of(cell) == CellKind::number;
      return;
    }
    const auto point = read_number(cell, false);
    const auto comma = read_number(cell, true);
    only_point += point && !comma ? 1 : 0;
    only_comma += comma && !point ? 1 : 0;
    if (point && comma && !std::isnan(*point)) either = cell;
  }
  Index votes() const { return only_point + only_comma; }
  bool has_commas() const { return either.find(',') != std::string::npos; }
};

/// The headings that a format keeps apart, as the row before its first.
struct HeadingRow : Batch {
  explicit HeadingRow(const std::vector<Column>& all) : columns(all) {}
  Index rows() const override { return 1; }
  Index width(Index) const override { return std::ssize(columns); }
  Index line(Index) const override { return 0; }
  Cell cell(Index, Index c) const override { return c < width(0) ? Cell{columns[c].name} : Cell(); }
  const std::vector<Column>& columns;
};

}  // namespace

void Table::use(Schema roles, Decimal decimal, bool scale_matters) {
  constexpr Index enough_votes = 1000;
  schema = std::move(roles);
  decimal_comma_ = decimal == Decimal::comma;
  if (decimal != Decimal::automatic) return;
  MarkEvidence evidence;
  for (std::size_t r = 0; r < sample.size() && evidence.votes() < enough_votes; ++r) {
    for (const Index c : schema.values) evidence.add(sample[r].texts[c]);
  }
  // Between commas, and in a format that has types, a point is a decimal mark.
  const auto points_are_decimal = [&] {
    return (grid->delimiter == ',' || grid->delimiter == 0) && !evidence.has_commas();
  };
  if (evidence.votes() == 0 && !points_are_decimal()) {
    for_rows([&](const Row& row) {
      if (evidence.votes() > 0) return;
      for (const Index c : schema.values) evidence.add(row[c].text);
    });
  }
  decimal_comma_ =
      evidence.votes() > 0 ? evidence.only_comma > evidence.only_point : evidence.has_commas();
  if (evidence.votes() > 0 || evidence.either.empty() || points_are_decimal() ||
      !(evidence.unmarked || scale_matters))
    return;
  schema.questions.push_back(
      phrase("in numbers such as '{}' the mark could be a decimal or a thousands mark; give "
             "<--decimal point> or <--decimal comma>",
             evidence.either));
}

void Table::require_answers() const {
  if (!schema.questions.empty())
    throw InputError(fmt::format("{}: {}", grid->name, fmt::join(schema.questions, ". Also, ")));
}

bool Table::turn_to(std::unique_ptr<Grid> other) {
  bool header = false;
  bool data = false;
  other->for_batches([&](const Batch& batch) {
    for (Row row{&batch}; row.at < batch.rows(); ++row.at) {
      if (row.line() + 1 == first_line)
        header = row.width() == std::ssize(columns) && repeats_header(row);
      if (row.line() < first_line) continue;
      data = classify(row, true) == RowKind::data;
      return false;
    }
    return true;
  });
  if (header && data) grid = std::move(other);
  return header && data;
}

std::string Table::description() const {
  return fmt::format("{}{}, {}", grid->format, decimal_comma_ ? ", decimal commas" : "",
                     schema.description);
}

double Table::estimated_rows() const {
  constexpr std::size_t shortest_usual_cell = 6;  // the first rows may be mostly blank
  if (grid->delimiter == 0) return grid->size;
  std::size_t bytes = 1;
  for (const HeadRow& row : sample) {
    for (const std::string& cell : row.texts)
      bytes += std::max(cell.size() + 1, shortest_usual_cell);
  }
  return grid->size / static_cast<double>(bytes) * static_cast<double>(sample.size());
}

std::string Table::place(const Row& row) const {
  return fmt::format("{}, {} {}", grid->name, grid->headings ? "row" : "line", row.line());
}

std::string Table::place(const Row& row, Index column) const {
  // A list of names may have rows that are shorter, or longer, than its first.
  const std::string name = column < std::ssize(columns) ? columns[column].name : "";
  const bool named =
      !name.empty() &&
      !(may_be_headless && (row.line() == first_line || kind_of(name) != CellKind::text));
  return fmt::format("{}, column {}", place(row), named ? name : std::to_string(column + 1));
}

double Table::unusual_number(const Row& row, Index column) const {
  const std::string_view cell = row[column].text;
  if (const auto value = read_number(cell, decimal_comma_)) return *value;
  // CRSP gives the reason for a missing return as a letter.
  if (schema.hint == Values::returns && cell.size() == 1 && cell[0] >= 'A' && cell[0] <= 'Z')
    return NAN;
  throw InputError(
      fmt::format("{}: '{}' is not a number{}", place(row, column), cell.substr(0, 40),
                  read_number(cell, !decimal_comma_)
                      ? phrase(" with the decimal mark of the others (see <--decimal>)")
                      : ""));
}

bool Table::repeats_header(const Row& row) const {
  Index c = 0;
  while (c < std::ssize(columns) && row[c].text == columns[c].name && std::isnan(row[c].number))
    ++c;
  return c == std::ssize(columns) && row.line() > (may_be_headless ? first_line : 0);
}

Table::RowKind Table::classify(const Row& row, bool after_data) const {
  const Index key = schema.date >= 0 ? schema.date : schema.ticker;
  const Cell label = row[std::max<Index>(key, 0)];
  const bool dated = schema.date >= 0;
  const bool starts_with_digit =
      !label.text.empty() && std::isdigit(static_cast<unsigned char>(label.text[0])) != 0;
  if (row[0].text.starts_with("# ")) return RowKind::note;
  if (holds_ == Holds::numbers && (dated || key < 0) && !starts_with_digit &&
      names_a_summary(label.text))
    return RowKind::note;
  if (dated && !std::isnan(label.number)) return RowKind::data;
  const bool is_header = repeats_header(row);
  // After a blank row, whole numbers may be the headings of another table, such as years.
  bool has_words = false;
  for (std::size_t at = 0; at < schema.values.size() && !is_header; ++at) {
    const Cell cell = row[schema.values[at]];
    const CellKind kind = cell.kind();
    if (kind == CellKind::number && (after_data || !dated || !is_whole_number(cell.text)))
      return RowKind::data;
    has_words = has_words || kind > CellKind::missing;
  }
  Index filled = 0;
  for (Index c = 0; c < row.width(); ++c) filled += row[c].kind() == CellKind::blank ? 0 : 1;
  if (filled == 0) return RowKind::blank;
  if (is_header) return RowKind::header;
  if (holds_ == Holds::names) {
    // A name and a number with no delimiter between them are a row that must be refused.
    const std::string_view text = row[0].text;
    const std::size_t space = text.find(' ');
    const bool is_sentence =
        space != std::string_view::npos && kind_of(trimmed(text.substr(space))) != CellKind::number;
    return filled == 1 && (!after_data || is_sentence) ? RowKind::note : RowKind::data;
  }
  if (dated && (is_whole_number(label.text) || looks_like_date(label.text))) return RowKind::data;
  if (has_words) return 2 * filled > std::ssize(columns) ? RowKind::header : RowKind::note;
  const bool is_empty_instrument = after_data && row.width() >= std::ssize(columns);
  return !dated && (filled > 1 || is_empty_instrument) ? RowKind::data : RowKind::note;
}

void Table::check_width(const Row& row) const {
  const Index width = std::ssize(columns);
  // Past an empty column, a table with headings may have notes.
  bool surplus = row.width() > width && !row[width].text.empty();
  for (Index c = width; c < row.width() && columns.back().name.empty(); ++c)
    surplus = surplus || !row[c].text.empty();
  if (!surplus && (row.width() >= width || holds_ == Holds::names)) return;
  throw InputError(fmt::format(
      "{}: {} cells where the table has {} columns; {}", place(row), row.width(), width,
      surplus ? "is a mark inside a number or a name unquoted?" : "the file looks truncated"));
}

void Table::for_batches(const std::function<void(Rows)>& visit) {
  bool after_data = true;
  std::string first_note;  // where the table seemed to end
  std::vector<Row> picked;
  notes.clear();
  const auto is_picked = [&](const Row& row) {
    return std::ranges::all_of(schema.conditions, [&](const auto& condition) {
      return row[condition.first].str() == condition.second;
    });
  };
  const auto take = [&](const Batch& batch) {
    picked.clear();
    Row row{&batch};
    for (; row.at < batch.rows(); ++row.at) {
      if (row.line() < first_line) continue;
      const RowKind kind = classify(row, after_data);
      if (kind == RowKind::data) {
        if (!first_note.empty() && holds_ == Holds::numbers)
          throw InputError(
              fmt::format("{}: text interrupts the table, and numbers with no header "
                          "follow on line {}; remove one or the other",
                          first_note, row.line()));
        check_width(row);
        if (is_picked(row)) picked.push_back(row);
      } else if (kind == RowKind::header && holds_ == Holds::numbers) {
        if (!after_data || !first_note.empty()) break;
        const Index last =
            std::ssize(columns) - 1;  // files that were joined end to end repeat their header
        if (row[0].text != columns[0].name || row[last].text != columns[last].name)
          throw InputError(place(row) + ": a row of text stands among the numbers");
      } else if (kind == RowKind::note && !row[0].text.starts_with('#')) {
        if (first_note.empty()) first_note = place(row);
        if (holds_ == Holds::names) notes.emplace_back(place(row), row[0].text);
      }
      after_data = kind != RowKind::blank && (kind != RowKind::note || holds_ == Holds::numbers);
    }
    if (!picked.empty()) visit(picked);
    if (row.at < batch.rows() && !std::exchange(has_second_table, true))
      warn(place(row) + ": a second table starts here; only the first is read");
    return row.at == batch.rows();
  };
  if (may_be_headless && first_line == 0) take(HeadingRow(columns));
  grid->for_batches(take);
}

void Table::for_rows(const std::function<void(const Row&)>& visit) {
  for_batches([&](Rows rows) { std::ranges::for_each(rows, visit); });
}

void Table::for_values(Rows rows, Range values, const std::function<void(Index)>& read) const {
  constexpr Index cost_of_a_cell = 16;
  constexpr Index most_loaded =
      1 << 22;  // cells, so that a group of Parquet rows is never held whole
  for_pieces(values, ceil_div(most_loaded, rows[0].batch->rows()), [&](Range some) {
    std::vector<Index> wanted(schema.values.begin() + some.begin, schema.values.begin() + some.end);
    if (!schema.beside.empty())
      std::copy_if(&schema.beside[some.begin], &schema.beside[some.begin] + some.size(),
                   std::back_inserter(wanted), [](Index c) { return c >= 0; });
    rows[0].batch->load(wanted);
    share_items(some.size(), cost_of_a_cell * std::ssize(rows),
                [&](Index at) { read(some.begin + at); });
  });
}

}  // namespace symnmf
