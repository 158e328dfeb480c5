#pragma once

// Some formats store a matrix by columns, while ranks own rows. This turns the one into the other,
// in memory or through a scratch file.

#include "src/io/arrays/matrix_rows.hpp"

namespace symnmf {

struct ColumnChunks {
  struct Chunk {
    Range columns;
    Index entries = 0;
  };

  Index rows = 0;
  Index cols = 0;
  bool sparse = false;
  std::vector<Chunk> chunks;  ///< consecutive, and covering all columns
  /// Returns a chunk's columns as the rows of its transpose. Several threads call it at once.
  std::function<HostRows(Index chunk)> decode;
  std::string place;
};

/// Each rank decodes its share of the chunks on its threads, and sends the entries to the owners of
/// their rows. Collective.
RowSource regroup_by_rows(const Comm& comm, const ColumnChunks& matrix, const Scratch& scratch);

}  // namespace symnmf
