#include "src/io/layout/head.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "src/io/dates.hpp"
#include "src/io/layout/head_rows.hpp"
#include "src/io/layout/headings.hpp"

namespace symnmf {
namespace {

template <class Measure>
Index commonest(const HeadRows& rows, const Measure& measure) {
  std::map<Index, Index> counts;
  for (const HeadRow& row : rows) {
    if (row.count(CellKind::number) > 0) ++counts[measure(row)];
  }
  const auto most = std::max_element(counts.begin(), counts.end(),
                                     [](auto a, auto b) { return a.second < b.second; });
  return most == counts.end() ? -1 : most->first;
}

/// How many columns have anything in them.
Index occupied_columns(const HeadRows& rows) {
  std::vector<bool> occupied;
  for (const HeadRow& row : rows) {
    occupied.resize(std::max(occupied.size(), row.cells.size()));
    for (Index c = 0; c < row.width(); ++c) occupied[c] = occupied[c] || !row.cells[c].empty();
  }
  return std::count(occupied.begin(), occupied.end(), true);
}

struct Sections {
  std::vector<HeadRow> headers;  ///< one or two rows, or none
  std::string corner;            ///< from a row that only names the date column
  std::size_t first_data = 0;
  Index width = 0;
};

/// Whether the row names a date, an instrument and a field, as the header of a long table does.
bool heads_a_long_table(const HeadRow& row) {
  const auto some = [&](auto test) {
    return std::any_of(row.cells.begin(), row.cells.end(), test);
  };
  return row.width() < 100 && some(names_a_date) && some(names_a_ticker) && some(names_a_field);
}

bool names_fields(const HeadRow& row) {
  return 2 * std::count_if(row.cells.begin() + 1, row.cells.end(), names_a_field) > row.width() - 1;
}

std::size_t distinct_cells(const HeadRow& row) {
  return std::set(row.cells.begin(), row.cells.end()).size();
}

/// Of three or more header rows, the one with the names and the last one with fields.
void keep_two_headers(HeadRows& headers) {
  if (headers.size() <= 2) return;
  const auto merit = [](const HeadRow& row) {
    return std::pair(distinct_cells(row), names_a_ticker(row.cells[0])
                                              ? not_a_ticker - ticker_preference(row.cells[0])
                                              : 0);
  };
  const HeadRow names =
      *std::max_element(headers.begin(), headers.end(),
                        [&](const auto& a, const auto& b) { return merit(a) < merit(b); });
  const auto fields = std::find_if(headers.rbegin(), headers.rend(), names_fields);
  headers = HeadRows{names, fields == headers.rend() ? headers.back() : *fields};
}

Sections find_sections(const HeadRows& rows, const std::string& file) {
  if (rows.empty()) throw InputError(file + " is empty");
  Sections sections;
  sections.width = commonest(rows, [](const HeadRow& row) { return row.width(); });
  if (sections.width < 0)
    throw InputError(file + " has no numbers in its first rows; is it a table?");
  const Index texts = commonest(rows, [](const HeadRow& row) { return row.count(CellKind::text); });
  const auto is_data = [&](const HeadRow& row) {
    const bool dated = row.kinds[0] == CellKind::date;
    const bool title = !dated && row.count(CellKind::text) > 0 && 2 * row.width() <= sections.width;
    // Among named rows, one with a bad cell must be refused, and not pass for a second header.
    const bool spoilt = texts > 0 && &row != rows.data() && row.kinds[0] == CellKind::text &&
                        (&row - 1)->width() == row.width() &&
                        (&row - 1)->count(CellKind::text) + 1 >= row.width() &&
                        2 * row.count(CellKind::number) > row.width();
    return row.count(CellKind::number) > 0 && !title &&
           (dated || spoilt || row.count(CellKind::text) <= texts);
  };
  std::size_t at = std::find_if(rows.begin(), rows.end(), is_data) - rows.begin();
  const std::size_t first_numbers = at;
  // A row of units or dashes under the header has nothing where the data have their date or name.
  const auto past_units = [&](std::size_t r) {
    while (r < first_numbers && first_numbers < rows.size() && rows[r].cells[0].empty() &&
           rows[r].count(CellKind::date) == 0 && rows[first_numbers].kinds[0] != CellKind::number &&
           !rows[first_numbers].cells[0].empty())
      ++r;
    return r;
  };
  for (std::size_t r = 0; r < first_numbers; ++r) {
    if (rows[r].width() == sections.width && heads_a_long_table(rows[r]))
      return {{rows[r]}, "", past_units(r + 1), sections.width};
  }
  // Rows with no values yet, as the first of pct_change() is, come before the first with numbers.
  const Index occupied = std::min(occupied_columns(rows), sections.width);
  const auto names_columns = [&](const HeadRow& row) {
    // NA is also a ticker.
    const Index names =
        row.filled() - (names_a_ticker(row.cells[0]) ? 0 : row.count(CellKind::missing));
    if (row.kinds[0] == CellKind::date && row.count(CellKind::date) == 1) return false;
    return row.width() + 1 >= sections.width && 2 * names >= occupied - 1 &&
           (names > 1 || row.kinds[0] != CellKind::text || sections.width == 1) && names > 0;
  };
  while (at > 0 && !names_columns(rows[at - 1])) --at;
  if (at == 0) {
    at = first_numbers;
    if (numeric_header({rows.begin() + static_cast<std::ptrdiff_t>(at), rows.end()}))
      sections.headers = {rows[at++]};
  } else {
    sections.headers = {rows[at - 1]};
    for (std::size_t r = at - 1;
         r > 0 && rows[r - 1].line + 1 == rows[r].line && rows[r - 1].width() == rows[r].width() &&
         rows[r - 1].filled() > 1 && names_columns(rows[r - 1]);
         --r) {
      sections.headers.insert(sections.headers.begin(), rows[r - 1]);
    }
    keep_two_headers(sections.headers);
    for (; at < first_numbers &&
           (names_a_date(rows[at].cells[0]) || rows[at].width() < sections.width);
         ++at) {
      if (names_a_date(rows[at].cells[0])) sections.corner = rows[at].cells[0];
    }
  }
  sections.first_data = past_units(at);
  return sections;
}

std::vector<Column> named_columns(Sections sections) {
  std::vector<HeadRow>& headers = sections.headers;
  if (headers.empty()) return std::vector<Column>(sections.width);
  const bool two = headers.size() == 2;
  const bool with_fields = two && names_fields(headers[0]) != names_fields(headers[1]);
  const bool names_first =
      with_fields
          ? names_fields(headers[1])
          : two && (distinct_cells(headers[0]) > distinct_cells(headers[1]) ||
                    names_a_total(headers[1].cells[0]) || names_a_date(headers[0].cells[0]) ||
                    names_a_ticker(headers[0].cells[0]));
  const HeadRow& names = names_first ? headers.front() : headers.back();
  const HeadRow& fields = names_first ? headers.back() : headers.front();
  std::vector<Column> columns;
  for (Index c = 0; c < names.width(); ++c) {
    columns.push_back({names.cells[c], Column::Kind::number, with_fields ? fields.cells[c] : ""});
  }
  // A ticker may stand over its own dates, with nothing over its values.
  const bool over_dates = columns.size() > 1 && columns[1].name.empty();
  if (two && !over_dates && (with_fields || !names_a_date(columns[0].name)))
    columns[0].name = sections.corner;
  return columns;
}

Column::Kind kind_of_column(const HeadRows& rows, std::size_t c, const std::string& heading) {
  std::array<Index, 5> counts{};
  bool rises = rows.size() > 2;
  bool falls = rises;
  Index last = 0;
  for (const HeadRow& row : rows) {
    const std::string& cell = row.cells[c];
    // yyyymmdd is taken for a date only where a price or a volume does not stand.
    const bool packed_date = cell.size() == 8 && is_whole_number(cell) &&
                             (c < 2 || names_a_date(heading)) && looks_like_date(cell);
    ++counts[static_cast<int>(packed_date ? CellKind::date : row.kinds[c])];
    Index number = -1;
    if ((rises || falls) && is_whole_number(cell))
      std::from_chars(cell.data(), cell.data() + cell.size(), number);
    const bool steady =
        number >= 0 && (&row == rows.data() || rows.size() >= 12 || std::abs(number - last) == 1);
    rises = rises && steady && (&row == rows.data() || number > last);
    falls = falls && steady && (&row == rows.data() || number < last);
    last = number;
  }
  const auto of = [&](CellKind kind) { return counts[static_cast<int>(kind)]; };
  if (of(CellKind::date) > of(CellKind::number) + of(CellKind::text)) return Column::Kind::date;
  if (of(CellKind::text) > of(CellKind::number) &&
      of(CellKind::text) > std::min<Index>(1, std::ssize(rows) - 1))
    return Column::Kind::text;
  return rises || falls ? Column::Kind::counter : Column::Kind::number;
}

bool mostly_repeats(const HeadRows& rows, std::size_t c) {
  std::set<std::string_view> distinct;
  for (const HeadRow& row : rows) distinct.insert(row.cells[c]);
  return 3 * distinct.size() <= rows.size();
}

bool has_fractions(const HeadRows& rows, std::size_t c) {
  return std::any_of(rows.begin(), rows.end(), [&](const HeadRow& row) {
    const std::string& cell = row.cells[c];
    return row.kinds[c] == CellKind::number && cell.find_first_of(".,") != std::string::npos &&
           !cell.ends_with(".0");
  });
}

}  // namespace

TableHead read_head(const TableSource& source) {
  const double bytes = text_size(source);
  char delimiter = 0;
  std::vector<HeadRow> rows;
  std::tie(delimiter, rows) = best_delimiter(source);
  const Sections sections = find_sections(rows, source.name());
  if (sections.first_data >= rows.size())
    throw InputError(source.name() + " has no rows of numbers");
  TableHead head{delimiter, named_columns(sections), rows[sections.first_data].line, {}, bytes};
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(sections.first_data));

  const auto filled_in = [&](Index c) {
    return std::ranges::count_if(
        rows, [&](const HeadRow& row) { return c < row.width() && !row.cells[c].empty(); });
  };
  const auto never_filled = [&](Index c) { return filled_in(c) == 0; };
  // R writes no heading over its row names; spreadsheets end rows with empty columns.
  if (std::ssize(head.columns) + 1 == sections.width && !never_filled(sections.width - 1)) {
    head.columns.insert(head.columns.begin(), Column{});
  }
  while (head.columns.size() > 1 && head.columns.back().name.empty() && !sections.headers.empty() &&
         never_filled(std::ssize(head.columns) - 1)) {
    head.columns.pop_back();
  }
  const auto footer = std::find_if(rows.begin() + 1, rows.end(), [](const HeadRow& row) {
    return row.count(CellKind::text) == row.filled() && row.filled() > 1;
  });
  rows.erase(footer, rows.end());
  for (HeadRow& row : rows) {
    row.cells.resize(head.columns.size());
    row.kinds.resize(head.columns.size(), CellKind::blank);
  }
  bool margin =
      false;  // it has no heading, and a few notes at most: words, unless past an empty one
  for (std::size_t c = 0; c < head.columns.size(); ++c) {
    const auto notes = head.columns[c].name.empty() ? filled_in(static_cast<Index>(c)) : 0;
    margin = head.columns[c].name.empty() && !sections.headers.empty() &&
             4 * notes <= std::ssize(rows) &&
             (margin || std::ranges::count_if(rows, [&](const HeadRow& row) {
                          return row.kinds[c] == CellKind::text;
                        }) == notes);
    head.columns[c].kind =
        margin ? Column::Kind::counter : kind_of_column(rows, c, head.columns[c].name);
    head.columns[c].fractional = has_fractions(rows, c);
    head.columns[c].repeats = head.columns[c].kind == Column::Kind::date && mostly_repeats(rows, c);
  }
  for (HeadRow& row : rows) head.sample.push_back(std::move(row.cells));
  return head;
}

}  // namespace symnmf
