#pragma once

#include "src/io/arrays/array_file.hpp"
#include "src/io/source/bytes.hpp"

namespace symnmf {

/// This rank's rows of a matrix in a text table, with or without names around it. A `symmetric` one
/// must have the same names both ways. Does not communicate.
std::unique_ptr<ArrayFile> open_text_matrix(const Comm& comm, const TableSource& source,
                                            Decimal decimal, bool symmetric);

}  // namespace symnmf
