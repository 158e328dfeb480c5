#pragma once

// What the first rows of a grid say about it: where its table starts, and what its columns hold.

#include "src/io/schema/schema.hpp"
#include "src/io/table/grid.hpp"

namespace symnmf {

struct HeadRow {
  Index line = 0;
  std::vector<std::string> texts;  ///< empty for a cell that is a typed number
  std::vector<double> numbers;
  std::vector<CellKind> kinds;

  Index count(CellKind kind) const { return std::ranges::count(kinds, kind); }
  Index width() const { return std::ssize(kinds); }
  Index filled() const { return width() - count(CellKind::blank); }
};

/// A list of names, such as groups or holdings, need have no numbers.
enum class Holds { numbers, names };

struct Head {
  std::vector<Column> columns;
  Index first_line = 1;  ///< of the rows under the header
  /// Only the user of a list can tell whether its first row is a header. That row then gives the
  /// columns their names, and is also the first of the rows.
  bool may_be_headless = false;
  std::vector<HeadRow> sample;  ///< the first rows of data, each with a cell for every column
};

Head read_head(Grid& grid, Holds holds);

}  // namespace symnmf
