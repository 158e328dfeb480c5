#pragma once

// RcppML's StreamPress files: version 2, which is sparse, and version 3, which is dense.

#include "src/io/arrays/column_chunks.hpp"
#include "src/io/arrays/input_file.hpp"

namespace symnmf {

struct SpzMatrix {
  ColumnChunks chunks;
  std::vector<std::string> row_names;  ///< or none
  std::vector<std::string> column_names;
  std::string description;
};

/// Checks the file's checksum and its index. A chunk is checked as it is decoded. Collective.
SpzMatrix open_spz(const Comm& comm, const InputFile& source);

bool is_sparse_spz(const InputFile& source);

}  // namespace symnmf
