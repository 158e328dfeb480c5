#include "src/io/layout/head_rows.hpp"

#include <cmath>
#include <set>
#include <span>

#include "src/io/dates.hpp"
#include "src/io/layout/headings.hpp"
#include "src/io/table/records.hpp"

namespace symnmf {
namespace {

/// A few hundred rows, or fewer when they are long. Of dates that come before the first values,
/// only a few are kept.
HeadRows first_rows(const TableSource& source, char delimiter) {
  HeadRows rows;
  Index cells = 0;
  Index numbers = 0;
  Index waited = 0;
  std::size_t bytes = 0;
  read_records(source, delimiter, [&](const Record& record) {
    HeadRow row{record.line, {record.cells.begin(), record.cells.end()}, {}};
    for (const std::string_view cell : record.cells) row.kinds.push_back(kind_of(cell));
    numbers += row.count(CellKind::number);
    const bool waiting = numbers < 12 && row.count(CellKind::number) == 0 &&
                         row.count(CellKind::date) > 0 &&
                         row.count(CellKind::blank) + row.count(CellKind::missing) > 0;
    if (row.filled() == 0 || (waiting && ++waited > 4)) return true;
    cells += row.width();
    for (const std::string_view cell : record.cells) bytes += cell.size();
    rows.push_back(std::move(row));
    return rows.size() < 300 && (rows.size() < 12 || (cells < 50'000 && bytes < 1'000'000));
  });
  return rows;
}

std::size_t significant_digits(const HeadRow& row) {
  std::size_t count = 0;
  for (Index c = 1; c < row.width(); ++c) {
    std::string digits = row.cells[c];
    std::erase_if(digits, [](char x) { return x < '0' || x > '9'; });
    const std::size_t first = digits.find_first_not_of('0');
    count += first == std::string::npos ? 1 : digits.find_last_not_of('0') + 1 - first;
  }
  return count;
}

/// Years and maturities are in order, and whole or far apart. So may a row of data be, and a header
/// must also differ from all rows under it: by its corner, or by its few digits.
bool heads_a_scale(const HeadRow& row, std::span<const HeadRow> rest) {
  std::vector<double> scale;
  for (Index c = 1; c < row.width(); ++c)
    scale.push_back(
        read_number(row.cells[c], row.cells[c].find(',') != std::string::npos).value_or(NAN));
  if (scale.size() < 2 || std::ranges::any_of(scale, [](double x) { return std::isnan(x); }))
    return false;
  if (scale[0] > scale[1]) std::ranges::reverse(scale);
  const bool whole = std::all_of(row.cells.begin() + 1, row.cells.end(), is_whole_number);
  if (!std::ranges::is_sorted(scale) || !(whole || scale.back() >= 2 * scale[0])) return false;
  const auto all_others = [&](const auto& test) { return std::ranges::all_of(rest, test); };
  const std::string& corner = row.cells[0];
  const auto other_shape = [&](const HeadRow& other) {
    return shape_of(other.cells[0]) != shape_of(corner) &&
           shape_of(other.cells[0]) == shape_of(rest[0].cells[0]);
  };
  const auto longer = [own = significant_digits(row)](const HeadRow& other) {
    return 3 * significant_digits(other) > 5 * own;
  };
  const bool years = whole && scale[0] > 1800 && scale.back() < 2200 &&
                     scale.back() - scale[0] + 1 == static_cast<double>(scale.size());
  const bool worded = row.kinds[0] != CellKind::number;
  return (worded && (corner.empty() ? !rest[0].cells[0].empty()
                                    : names_a_ticker(corner) ||
                                          (rest.size() > 2 && all_others(other_shape)))) ||
         (scale.size() > 2 && (years || all_others(longer)));
}

}  // namespace

std::pair<char, HeadRows> best_delimiter(const TableSource& source) {
  std::pair<char, HeadRows> best{',', {}};
  double best_share = -1;
  std::exception_ptr failure;
  for (const char delimiter : {',', ';', '\t', '|', ' '}) {
    HeadRows rows;
    try {
      rows = first_rows(source, delimiter);
    } catch (const InputError&) {  // the wrong delimiter makes a wide row one oversized cell
      if (!failure) failure = std::current_exception();
      continue;
    }
    double values = 0;
    double filled = 1;
    bool numbers = false;
    for (const HeadRow& row : rows) {
      values += static_cast<double>(row.count(CellKind::number) + row.count(CellKind::date));
      numbers = numbers || row.count(CellKind::number) > 0;
      filled += static_cast<double>(row.filled());
    }
    const double share = (numbers ? values : 0) / filled * (delimiter == ' ' ? 0.2 : 1);
    if (share > best_share) {
      best_share = share;
      best = {delimiter, std::move(rows)};
    }
    if (share > 0.9 && delimiter != ',') break;
  }
  if (failure && best_share < 0.1) std::rethrow_exception(failure);
  return best;
}

bool numeric_header(HeadRows rows) {
  std::erase_if(rows, [](const HeadRow& row) { return row.count(CellKind::number) == 0; });
  for (HeadRow& row : rows) {
    while (row.cells.back().empty()) row.cells.pop_back();
  }
  if (rows.size() < 2) return false;
  const HeadRow& row = rows[0];
  const HeadRow& next = rows[1];
  if (row.width() < 2 || row.kinds[0] == CellKind::date) return false;
  const std::set<std::string> distinct(row.cells.begin() + 1, row.cells.end());
  if (std::ssize(distinct) + 1 < row.width()) return false;
  const auto whole = [](const HeadRow& r) {
    return std::all_of(r.cells.begin() + 1, r.cells.end(), is_whole_number);
  };
  if (looks_like_date(row.cells[0]) && looks_like_date(next.cells[0])) return false;
  if (heads_a_scale(row, std::span(rows).subspan(1))) return true;
  if (!whole(row)) return false;
  Index counted = 0;
  const bool counts =
      row.width() > 3 && std::all_of(row.cells.begin(), row.cells.end(), [&](const auto& cell) {
        return cell == std::to_string(counted++);
      });
  return counts || !whole(next) || (row.cells[0].empty() && !next.cells[0].empty()) ||
         looks_like_date(row.cells[1]);
}

}  // namespace symnmf
