#pragma once

#include "src/io/arrays/array_file.hpp"

namespace symnmf {

/// This rank's rows of a matrix in a table, with or without names around it. A `symmetric` one
/// must have the same names both ways. Does not communicate.
std::unique_ptr<ArrayFile> open_table_matrix(const Comm& comm, const InputFile& source,
                                             Decimal decimal, bool symmetric);

}  // namespace symnmf
