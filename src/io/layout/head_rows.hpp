#pragma once

// A text file's first rows, cut into cells.

#include <algorithm>
#include <vector>

#include "src/io/source/bytes.hpp"
#include "src/io/table/cells.hpp"

namespace symnmf {

struct HeadRow {
  Index line = 0;
  std::vector<std::string> cells;
  std::vector<CellKind> kinds;

  Index count(CellKind kind) const { return std::count(kinds.begin(), kinds.end(), kind); }
  Index width() const { return std::ssize(cells); }
  Index filled() const { return width() - count(CellKind::blank); }
};
using HeadRows = std::vector<HeadRow>;

/// The delimiter that cuts the rows into the most numbers and the least text, and those rows.
std::pair<char, HeadRows> best_delimiter(const TableSource& source);

/// Whether the first of these rows of numbers is in fact a header: of numeric tickers, dates,
/// counts or maturities.
bool numeric_header(HeadRows rows);

}  // namespace symnmf
