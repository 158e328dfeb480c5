#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "src/io/source/bytes.hpp"

namespace symnmf {

constexpr Index most_cell_bytes = 1 << 16;
constexpr Index most_columns = 5'000'000;

/// One row of a text table. Its cells last until the visitor returns.
struct Record {
  Index line = 0;  ///< where it starts, from 1
  std::span<const std::string_view> cells;
  bool terminated = true;  ///< false if the file ends without a line break
};

/// Streams the rows of a file, blank ones included, until `visit` returns false.
void read_records(const TableSource& source, char delimiter,
                  const std::function<bool(const Record&)>& visit);

}  // namespace symnmf
