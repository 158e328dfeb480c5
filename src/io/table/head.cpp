#include "src/io/table/head.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "src/io/table/cells.hpp"
#include "src/io/table/records.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/io/dates.hpp"

namespace symnmf {
namespace {

struct HeadRow {
  Index line = 0;
  std::vector<std::string> cells;
  std::vector<CellKind> kinds;

  Index count(CellKind kind) const { return std::count(kinds.begin(), kinds.end(), kind); }
  Index width() const { return std::ssize(cells); }
  Index filled() const { return width() - count(CellKind::blank); }
};
using HeadRows = std::vector<HeadRow>;

/// A few hundred rows, or fewer when they are long.
HeadRows first_rows(const std::filesystem::path& path, char delimiter) {
  HeadRows rows;
  Index cells = 0;
  read_records(path, delimiter, [&](const Record& record) {
    HeadRow row{record.line, {record.cells.begin(), record.cells.end()}, {}};
    for (const std::string_view cell : record.cells) row.kinds.push_back(kind_of(cell));
    cells += row.width();
    if (row.filled() > 0) rows.push_back(std::move(row));
    return rows.size() < 300 && (rows.size() < 12 || cells < 50'000);
  });
  return rows;
}

/// The delimiter that cuts the rows into the most numbers and the least text.
std::pair<char, HeadRows> best_delimiter(const std::filesystem::path& path) {
  std::pair<char, HeadRows> best{',', {}};
  double best_share = -1;
  std::exception_ptr failure;
  for (const char delimiter : {',', ';', '\t', '|', ' '}) {
    HeadRows rows;
    try {
      rows = first_rows(path, delimiter);
    } catch (const InputError&) {  // the wrong delimiter makes a wide row one oversized cell
      if (!failure) failure = std::current_exception();
      continue;
    }
    double values = 0;
    double filled = 1;
    for (const HeadRow& row : rows) {
      values += static_cast<double>(row.count(CellKind::number) + row.count(CellKind::date));
      filled += static_cast<double>(row.filled());
    }
    const double share = values / filled * (delimiter == ' ' ? 0.2 : 1);
    if (share > best_share) {
      best_share = share;
      best = {delimiter, std::move(rows)};
    }
    if (share > 0.9 && delimiter != ',') break;
  }
  if (failure && best_share < 0.1) std::rethrow_exception(failure);
  return best;
}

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

/// Whether a row of numbers is in fact a header: of numeric tickers, dates or counts.
bool numeric_header(const HeadRow& row, const HeadRow& next) {
  if (row.width() < 2 || row.kinds[0] == CellKind::date) return false;
  const std::set<std::string> distinct(row.cells.begin() + 1, row.cells.end());
  if (std::ssize(distinct) + 1 < row.width()) return false;
  const auto whole = [](const HeadRow& r) {
    return std::all_of(r.cells.begin() + 1, r.cells.end(), is_whole_number);
  };
  if (!whole(row) || (looks_like_date(row.cells[0]) && looks_like_date(next.cells[0])))
    return false;
  return !whole(next) || (row.cells[0].empty() && !next.cells[0].empty()) ||
         looks_like_date(row.cells[1]);
}

struct Sections {
  std::vector<HeadRow> headers;  ///< one or two rows, or none
  std::string corner;            ///< from a row that only names the date column
  std::size_t first_data = 0;
  Index width = 0;
};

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
    return row.count(CellKind::number) > 0 && !title &&
           (dated || row.count(CellKind::text) <= texts);
  };
  std::size_t at = std::find_if(rows.begin(), rows.end(), is_data) - rows.begin();
  const std::size_t first_numbers = at;
  // Rows with no values yet, as the first of pct_change() is, come before the first with numbers.
  const auto names_columns = [&](const HeadRow& row) {
    const Index names = row.filled() - row.count(CellKind::missing);
    if (row.kinds[0] == CellKind::date && row.count(CellKind::date) == 1) return false;
    return row.width() + 1 >= sections.width && 2 * names >= sections.width - 1 &&
           (names > 1 || row.kinds[0] != CellKind::text || sections.width == 1) && names > 0;
  };
  while (at > 0 && !names_columns(rows[at - 1])) --at;
  if (at == 0) {
    at = first_numbers;
    if (at + 1 < rows.size() && numeric_header(rows[at], rows[at + 1]))
      sections.headers = {rows[at++]};
  } else {
    sections.headers = {rows[at - 1]};
    if (at > 1 && rows[at - 2].line + 1 == rows[at - 1].line &&
        rows[at - 2].width() == rows[at - 1].width() && rows[at - 2].filled() > 1 &&
        names_columns(rows[at - 2])) {
      sections.headers.insert(sections.headers.begin(), rows[at - 2]);
    }
    for (; at < first_numbers &&
           (names_a_date(rows[at].cells[0]) || rows[at].width() < sections.width);
         ++at) {
      if (names_a_date(rows[at].cells[0])) sections.corner = rows[at].cells[0];
    }
  }
  sections.first_data = at;
  return sections;
}

std::vector<Column> named_columns(Sections sections) {
  std::vector<HeadRow>& headers = sections.headers;
  if (headers.empty()) return std::vector<Column>(sections.width);
  const auto fields_in = [](const HeadRow& row) {
    return 2 * std::count_if(row.cells.begin() + 1, row.cells.end(), names_a_field) >
           row.width() - 1;
  };
  const auto distinct = [](const HeadRow& row) {
    return std::set(row.cells.begin(), row.cells.end()).size();
  };
  const bool two = headers.size() == 2;
  const bool with_fields = two && fields_in(headers[0]) != fields_in(headers[1]);
  const bool names_first = with_fields ? fields_in(headers[1])
                                       : two && (distinct(headers[0]) > distinct(headers[1]) ||
                                                 names_a_date(headers[0].cells[0]) ||
                                                 names_a_ticker(headers[0].cells[0]));
  const HeadRow& names = names_first ? headers.front() : headers.back();
  const HeadRow& fields = names_first ? headers.back() : headers.front();
  std::vector<Column> columns;
  for (Index c = 0; c < names.width(); ++c) {
    columns.push_back({names.cells[c], Column::Kind::number, with_fields ? fields.cells[c] : ""});
  }
  if (two && (with_fields || !names_a_date(columns[0].name))) columns[0].name = sections.corner;
  return columns;
}

Column::Kind kind_of_column(const HeadRows& rows, std::size_t c) {
  std::array<Index, 5> counts{};
  bool counts_up = rows.size() > 2;
  Index last = 0;
  for (const HeadRow& row : rows) {
    const std::string& cell = row.cells[c];
    // yyyymmdd is taken for a date only at the left, where a price or a volume does not stand.
    const bool packed_date =
        c < 2 && cell.size() == 8 && is_whole_number(cell) && looks_like_date(cell);
    ++counts[static_cast<int>(packed_date ? CellKind::date : row.kinds[c])];
    Index number = -1;
    if (counts_up && is_whole_number(cell))
      std::from_chars(cell.data(), cell.data() + cell.size(), number);
    counts_up = number >= 0 && (&row == rows.data() || std::abs(number - last) == 1);
    last = number;
  }
  const auto of = [&](CellKind kind) { return counts[static_cast<int>(kind)]; };
  if (of(CellKind::date) > of(CellKind::number) + of(CellKind::text)) return Column::Kind::date;
  if (of(CellKind::text) > of(CellKind::number) &&
      of(CellKind::text) > std::min<Index>(1, std::ssize(rows) - 1))
    return Column::Kind::text;
  return counts_up ? Column::Kind::counter : Column::Kind::number;
}

}  // namespace

TableHead read_head(const std::filesystem::path& path) {
  auto [delimiter, rows] = best_delimiter(path);
  const Sections sections = find_sections(rows, path.string());
  if (sections.first_data >= rows.size())
    throw InputError(path.string() + " has no rows of numbers");
  TableHead head{delimiter, named_columns(sections), rows[sections.first_data].line, {}};
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(sections.first_data));

  const auto never_filled = [&](Index c) {
    return std::all_of(rows.begin(), rows.end(), [&](const HeadRow& row) {
      return c >= row.width() || row.cells[c].empty();
    });
  };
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
  for (std::size_t c = 0; c < head.columns.size(); ++c) {
    const bool margin = head.columns[c].name.empty() && !sections.headers.empty() &&
                        never_filled(static_cast<Index>(c));
    head.columns[c].kind = margin ? Column::Kind::counter : kind_of_column(rows, c);
  }
  for (HeadRow& row : rows) head.sample.push_back(std::move(row.cells));
  return head;
}

}  // namespace symnmf
