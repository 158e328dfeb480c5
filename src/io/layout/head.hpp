#pragma once

// What the first rows of a text file say about it: the delimiter, the header and the columns.

#include <string>
#include <vector>

#include "src/io/layout/layout.hpp"
#include "src/io/source/bytes.hpp"

namespace symnmf {

struct TableHead {
  char delimiter = ',';
  std::vector<Column> columns;
  Index first_data_line = 1;
  /// The first rows of data, each with a cell for every column.
  std::vector<std::vector<std::string>> sample;
  double bytes = 0;  ///< about so many, in the whole text
};

TableHead read_head(const TableSource& source);

}  // namespace symnmf
