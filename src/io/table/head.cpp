// Finds the structure of a table from its first rows, which are called its head: which rows are
// titles, which are headers, where the data start, and what kind of values each column holds. The
// "corner" is the first cell of a header row.

#include "src/io/table/head.hpp"

#include <map>
#include <numeric>
#include <set>

#include "src/io/dates.hpp"
#include "src/io/schema/headings.hpp"

namespace symnmf {
namespace {

using HeadRows = std::vector<HeadRow>;
using enum CellKind;

/// The head has up to most_head_rows rows. In a wide table it ends at most_head_cells cells
/// instead, but never before fewest_head_rows.
constexpr std::size_t most_head_rows = 300;
constexpr std::size_t fewest_head_rows = 12;
constexpr Index most_head_cells = 20'000;

void add_cell(HeadRow& row, Cell cell) {
  row.texts.emplace_back(cell.text);
  row.kinds.push_back(cell.kind());
  const bool is_number = row.kinds.back() == number;
  row.numbers.push_back(is_number ? cell.value() : NAN);
}

/// Reads the head. A late listing starts with many dates that have no values, and only a few of
/// those rows are kept, so that the head reaches the numbers.
HeadRows first_rows(Grid& grid) {
  constexpr Index most_empty_dates = 4;
  constexpr double any_real = 0.5;
  HeadRows rows;
  Index cells = 0;
  Index numbers = 0;
  Index empty_dates = 0;
  const auto wants_more = [&] {
    return rows.size() < (cells < most_head_cells ? most_head_rows : fewest_head_rows);
  };
  grid.for_batches([&](const Batch& batch) {
    for (Index r = 0; r < batch.rows() && wants_more(); ++r) {
      HeadRow row{batch.line(r)};
      for (Index c = 0; c < batch.width(r); ++c)
        add_cell(row, batch.holds_reals(c) ? Cell{{}, any_real} : batch.cell(r, c));
      numbers += row.count(number);
      const bool waits = numbers < Index{fewest_head_rows} && row.count(number) == 0 &&
                         row.count(date) > 0 && row.count(blank) + row.count(missing) > 0;
      if (row.filled() == 0 || (waits && ++empty_dates > most_empty_dates)) continue;
      cells += row.width();
      rows.push_back(std::move(row));
    }
    return wants_more();
  });
  return rows;
}

/// Returns the most common value of `measure` among the rows that pass the test, or -1 if none
/// does.
template <class Test, class Measure>
Index commonest(const HeadRows& rows, const Test& counts_in, const Measure& measure) {
  std::map<Index, Index> counts;
  for (const HeadRow& row : rows) {
    if (counts_in(row)) ++counts[std::invoke(measure, row)];
  }
  const auto most = std::ranges::max_element(counts, {}, &std::pair<const Index, Index>::second);
  return most == counts.end() ? -1 : most->first;
}

bool has_numbers(const HeadRow& row) { return row.count(number) > 0; }

/// Returns whether a first row of numbers is a header, such as numeric tickers, years or
/// maturities. Its cells must be distinct, and it must differ from the rows below in its corner or
/// in its number of digits.
bool heads_numbers(std::span<const HeadRow> rows) {
  if (rows.size() < 2 || rows[0].width() < 2) return false;
  const HeadRow& row = rows[0];
  const HeadRow& next = rows[1];
  std::vector<double> scale(row.numbers.begin() + 1, row.numbers.end());
  while (!scale.empty() && std::isnan(scale.back())) scale.pop_back();
  if (scale.empty() || std::ranges::any_of(scale, [](double x) { return std::isnan(x); }) ||
      std::set(scale.begin(), scale.end()).size() < scale.size() || looks_like_date(row.texts[0]))
    return false;
  const auto digits = [](const HeadRow& some) {
    return std::accumulate(some.texts.begin() + 1, some.texts.end(), std::size_t{0},
                           [](auto sum, const auto& cell) {
                             const std::size_t last = cell.find_last_not_of(".0");
                             return sum + last + 1 - std::min(cell.find_first_not_of("-.0"), last);
                           });
  };
  const auto whole = [](const HeadRow& some) {
    return std::all_of(some.texts.begin() + 1, some.texts.end(),
                       [](const auto& cell) { return cell.empty() || is_whole_number(cell); });
  };
  const std::string& corner = row.texts[0];
  const bool blank_corner = corner.empty() && !next.texts[0].empty();
  if (scale.front() > scale.back()) std::ranges::reverse(scale);
  const bool in_order = scale.size() > 1 && std::ranges::is_sorted(scale);
  if (whole(row)) {
    const bool counts = in_order && scale.size() > 2 &&
                        scale.back() - scale[0] + 1 == static_cast<double>(scale.size());
    const bool years = scale[0] > 1800 && scale.back() < 2200;
    if ((counts && (years || corner == "0")) || !whole(next) || blank_corner ||
        looks_like_date(row.texts[1]))
      return true;
  }
  const auto below = [&](const auto& test) { return std::ranges::all_of(rows.subspan(1), test); };
  const auto other_corner = [&](const HeadRow& other) {
    return shape_of(other.texts[0]) != shape_of(corner);
  };
  const auto longer = [&](const HeadRow& other) { return 3 * digits(other) > 5 * digits(row); };
  return in_order && (whole(row) || scale.back() >= 2 * scale[0]) &&
         (blank_corner ||
          (row.kinds[0] == text && (names_a_ticker(corner) || below(other_corner))) ||
          (scale.size() > 2 && below(longer)));
}

struct Sections {
  HeadRows headers;
  std::string corner;  ///< the heading of the date column, if that has a row of its own
  std::size_t first_data = 0;
  Index width = 0;
};

/// Finds the header of a table of numbers. It is the block of rows just above the first numbers
/// that has text for most columns.
Sections sections_of_numbers(const HeadRows& rows, const std::string& file) {
  Sections found{.width = commonest(rows, has_numbers, &HeadRow::width)};
  if (found.width < 0) throw InputError(file + " has no numbers in its first rows; is it a table?");
  const Index texts =
      commonest(rows, has_numbers, [](const HeadRow& row) { return row.count(text); });
  const auto is_data = [&](const HeadRow& row) {
    const bool is_title = row.count(text) > 0 && 2 * row.width() <= found.width;
    // A row under the header with one bad cell counts as data, so that it is refused and not
    // mistaken for a second header.
    const bool is_spoilt = texts > 0 && &row != rows.data() &&
                           (&row - 1)->count(text) + 1 >= row.width() &&
                           2 * row.count(number) > row.width();
    return has_numbers(row) &&
           (row.kinds[0] == date || (!is_title && (is_spoilt || row.count(text) <= texts)));
  };
  const std::size_t first_numbers = std::ranges::find_if(rows, is_data) - rows.begin();
  if (first_numbers == rows.size()) throw InputError(file + " has no rows of numbers");
  const Index occupied =
      std::min(std::ranges::max(rows, {}, &HeadRow::filled).filled(), found.width);
  // A date without values, as in the first row of pct_change(), is not a header. In a row of
  // tickers, NA is a name and not a missing value.
  const auto names_columns = [&](const HeadRow& row) {
    const Index names = row.filled() - (names_a_ticker(row.texts[0]) ? 0 : row.count(missing));
    return !(row.kinds[0] == date && row.count(date) == 1) && row.width() + 1 >= found.width &&
           2 * names >= occupied - 1 && names > (row.kinds[0] == text && found.width > 1 ? 1 : 0);
  };
  const auto heads_a_long_table = [&](const HeadRow& row) {
    const auto some = [&](auto test) { return std::ranges::any_of(row.texts, test); };
    return row.width() == found.width && some(names_a_field) && some(names_a_date) &&
           some(names_a_ticker);
  };
  std::size_t at = first_numbers;
  while (at > 0 && !names_columns(rows[at - 1])) --at;
  for (std::size_t r = at; r > 0; --r) {
    if (r < at &&
        !(rows[r - 1].line + 1 == rows[r].line && rows[r - 1].width() == rows[r].width() &&
          rows[r - 1].filled() > 1 && names_columns(rows[r - 1])))
      break;
    found.headers.insert(found.headers.begin(), rows[r - 1]);
  }
  const auto long_header =
      std::find_if(rows.begin(), rows.begin() + static_cast<Index>(at), heads_a_long_table);
  if (long_header < rows.begin() + static_cast<Index>(at)) {
    found.headers = {*long_header};
    at = long_header - rows.begin() + 1;
  } else if (at == 0) {
    at = first_numbers;
    if (heads_numbers(std::span(rows).subspan(at))) found.headers = {rows[at++]};
  }
  // Rows of units under the header are skipped. They are blank where the data have a date or a
  // name.
  for (; at < first_numbers; ++at) {
    const HeadRow& row = rows[at];
    const CellKind key = rows[first_numbers].kinds[0];
    if (names_a_date(row.texts[0])) {
      found.corner = row.texts[0];
    } else if (row.width() >= found.width &&
               (row.kinds[0] != blank || row.count(date) > 0 || key == number || key == blank)) {
      break;
    }
  }
  found.first_data = at;
  return found;
}

/// Finds the header of a list, such as holdings. It is the first row of full width, unless a row
/// with a known heading for tickers follows soon after.
Sections sections_of_names(const HeadRows& rows) {
  const auto is_listed = [](const HeadRow& row) {
    return row.width() > 1 && row.filled() + (row.kinds[0] == blank ? 1 : 0) > 1;
  };
  Sections found{.width = std::max<Index>(commonest(rows, is_listed, &HeadRow::width), 1)};
  const Index filled = commonest(rows, is_listed, &HeadRow::filled);
  const auto only_words = [](const HeadRow& row) {
    return row.count(number) + row.count(date) == 0;
  };
  auto first = std::ranges::find_if(rows, [&](const HeadRow& row) {
    return is_listed(row) && 2 * row.filled() >= filled &&
           row.width() + (only_words(row) ? 1 : 0) >= found.width;  // R leaves out the corner
  });
  for (auto row = first; row < rows.end() - 1 && row < rows.begin() + fewest_head_rows; ++row) {
    if (!is_listed(*row) || !only_words(*row) || only_words(row[1]) ||
        std::ranges::none_of(row->texts, names_a_ticker))
      continue;
    first = row;
    break;
  }
  if (first == rows.end()) return found;
  found.headers = {*first};
  found.first_data = first - rows.begin() + 1;
  return found;
}

/// Names the columns. If there are several header rows, one holds the instruments' names, and
/// another may hold fields such as Close.
std::vector<Column> named_columns(const Sections& sections) {
  const HeadRows& headers = sections.headers;
  if (headers.empty()) return std::vector<Column>(sections.width);
  const auto names_fields = [&](const HeadRow& row) {
    return headers.size() > 1 &&
           2 * std::count_if(row.texts.begin() + 1, row.texts.end(), names_a_field) >= row.width();
  };
  const auto merit = [&](const HeadRow& row) {
    const std::string& corner = row.texts[0];
    return std::tuple(!names_fields(row), std::set(row.texts.begin(), row.texts.end()).size(),
                      not_a_ticker - ticker_preference(corner), names_a_date(corner),
                      !names_a_total(corner), row.line);
  };
  const HeadRow& names = *std::ranges::max_element(headers, {}, merit);
  const auto fields = std::find_if(headers.rbegin(), headers.rend(), names_fields);
  std::vector<Column> columns;
  for (Index c = 0; c < names.width(); ++c) {
    const bool has_field = fields != headers.rend() && &*fields != &names;
    columns.push_back(
        {.name = normal_form(names.texts[c]), .field = has_field ? fields->texts.at(c) : ""});
  }
  // Some vendors put each ticker above its own date column, and leave the value column without a
  // heading.
  const bool over_dates = columns.size() > 1 && columns[1].name.empty();
  if (headers.size() > 1 && !over_dates && !names_a_date(columns[0].name))
    columns[0].name = sections.corner;
  return columns;
}

void describe_column(const HeadRows& rows, std::size_t c, Column& column) {
  constexpr double first_packed_date = 1e7;
  constexpr double first_unix_time = 1e8;
  std::map<CellKind, Index> counts;
  std::array<Index, 2> steps{};  // down and up
  bool counts_by_one = true;
  double last = NAN;
  for (const HeadRow& row : rows) {
    const double value = row.numbers[c];
    // yyyymmdd is taken for a date only where a price or a volume does not stand.
    const bool packed_date = value > first_packed_date && value < 10 * first_packed_date &&
                             (c < 2 || names_a_date(column.name)) &&
                             looks_like_date(Cell{{}, value}.str());
    ++counts[packed_date ? date : row.kinds[c]];
    column.is_time_of_day =
        column.is_time_of_day || (row.kinds[c] == text && looks_like_time(row.texts[c]));
    if (std::isnan(value)) continue;
    column.fractional = column.fractional || value != std::floor(value);
    column.least = std::min(column.least, value);
    column.greatest = std::max(column.greatest, value);
    if (std::abs(value - last) > 0) ++steps[value > last ? 1 : 0];
    counts_by_one = counts_by_one && !(std::abs(value - last) > 1);
    last = value;
  }
  const auto [fewer, more] = std::minmax(steps[0], steps[1]);
  const Index height = std::ssize(rows);
  const bool whole = !column.fractional && column.least >= 0;
  if (counts[date] > counts[number] + counts[text]) {
    column.kind = Column::Kind::date;
  } else if (counts[text] > std::max(counts[number], std::min<Index>(1, height - 1)) ||
             (counts[text] > 0 && counts[text] + counts[blank] == height && !column.name.empty() &&
              c < 3)) {
    column.kind = Column::Kind::text;
  } else if (whole && height > 2 && more == height - 1 &&
             (counts_by_one || rows.size() >= fewest_head_rows)) {
    column.kind = Column::Kind::counter;
  }
  // In a long table, times move in one direction except where the next instrument starts.
  column.may_be_unix_times = whole && column.least >= first_unix_time && more > 2 + 4 * fewer;
  column.mostly_blank = 2 * counts[blank] > height;
  if (column.fractional) return;
  std::set<std::pair<std::string_view, double>> distinct;
  for (const HeadRow& row : rows) {
    if (row.kinds[c] != blank)
      distinct.emplace(row.texts[c], std::isnan(row.numbers[c]) ? 0 : row.numbers[c]);
  }
  column.repeats = 3 * std::ssize(distinct) <= height;
}

/// Pads the sample's rows to full width, and describes each column. Columns of notes without a
/// heading are marked, so that they are not read as instruments.
void describe_columns(Head& head, bool headed) {
  for (HeadRow& row : head.sample) {
    row.texts.resize(head.columns.size());
    row.numbers.resize(head.columns.size(), NAN);
    row.kinds.resize(head.columns.size(), blank);
  }
  bool in_margin = false;
  for (std::size_t c = 0; c < head.columns.size(); ++c) {
    Column& column = head.columns[c];
    describe_column(head.sample, c, column);
    const bool has_numbers = column.least <= column.greatest;
    in_margin = headed && c > 0 && column.name.empty() && column.mostly_blank &&
                (in_margin || !has_numbers);
    if (in_margin) column = {.is_index = true};
  }
}

}  // namespace

Head read_head(Grid& grid, Holds holds) {
  HeadRows rows = first_rows(grid);
  if (rows.empty()) throw InputError(grid.name + " is empty");
  Sections sections{.width = rows[0].width()};
  for (const std::vector<std::string>& texts :
       grid.headings.value_or(decltype(grid.headings)::value_type())) {
    HeadRow& header = sections.headers.emplace_back(
        HeadRow{std::ssize(sections.headers) - std::ssize(*grid.headings) + 1});
    for (const std::string& cell : texts) add_cell(header, {trimmed(cell)});
    if (header.width() != sections.width)
      throw InputError(grid.name + " has not a heading for each column");
  }
  // pandas reads titles and further header rows as data, and then makes every column text.
  const bool is_typed = grid.headings && std::ranges::any_of(rows, [](const HeadRow& row) {
                          return std::ranges::count(row.texts, "") > row.count(blank);
                        });
  if (!is_typed && !(grid.headings && holds == Holds::names && !grid.headings->empty())) {
    rows.insert(rows.begin(), sections.headers.begin(), sections.headers.end());
    sections =
        holds == Holds::names ? sections_of_names(rows) : sections_of_numbers(rows, grid.name);
  }
  Head head{named_columns(sections)};
  head.may_be_headless = holds == Holds::names && sections.headers.size() == 1 &&
                         std::ssize(head.columns) >= sections.width;
  rows.erase(rows.begin(), rows.begin() + static_cast<Index>(sections.first_data));
  if (rows.empty() && holds == Holds::numbers)
    throw InputError(grid.name + " has no rows of numbers");
  head.first_line = head.may_be_headless ? sections.headers[0].line
                    : rows.empty()       ? 1
                                         : rows[0].line;
  const auto is_filled = [&](Index c) {
    return std::ranges::any_of(
        rows, [&](const HeadRow& row) { return c < row.width() && row.kinds[c] != blank; });
  };
  // R writes no heading over its row names, and spreadsheets end rows with empty columns.
  if (std::ssize(head.columns) + 1 == sections.width && is_filled(sections.width - 1))
    head.columns.insert(head.columns.begin(), Column{});
  while (head.columns.size() > 1 && head.columns.back().name.empty() && !sections.headers.empty() &&
         !is_filled(std::ssize(head.columns) - 1))
    head.columns.pop_back();
  const auto is_next_header = [&](const HeadRow& row) {
    return holds == Holds::numbers && &row != rows.data() && row.filled() > 1 &&
           row.count(text) == row.filled();
  };
  rows.erase(std::ranges::find_if(rows, is_next_header), rows.end());
  head.sample = std::move(rows);
  describe_columns(head, !sections.headers.empty());
  for (Index c = 0; c < std::min(grid.index_columns, std::ssize(head.columns)); ++c)
    head.columns[c].is_index = true;
  return head;
}

}  // namespace symnmf
