#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "symnmf/types.hpp"

namespace symnmf {

/// Rows of text cells, stored end to end.
struct TextRows {
  struct End {
    Index cells;  ///< in this row and all before it
    Index line;
  };

  void add_cell(std::string_view cell) {
    cell_ends.push_back(std::ssize(text.append(cell)));
    text += '\0';
  }
  void end_row(Index line) { rows.push_back({std::ssize(cell_ends), line}); }
  Index first_cell(Index row) const { return row == 0 ? 0 : rows[row - 1].cells; }
  Index start_of(Index cell) const { return cell == 0 ? 0 : cell_ends[cell - 1] + 1; }

  std::string text;  ///< one byte of any value stands after each cell
  std::vector<Index> cell_ends;
  std::vector<End> rows;
  Index least_width = 0;  ///< to which a shorter row is filled with blank cells
};

}  // namespace symnmf
