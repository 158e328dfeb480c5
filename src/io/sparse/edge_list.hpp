#pragma once

// A table of source, target and perhaps weight, as a symmetric matrix. Nothing here communicates.

#include "src/io/sparse/sparse_entries.hpp"

namespace symnmf {

/// Two columns of names or whole numbers and perhaps one more, with too many rows for a matrix.
bool is_edge_list(const InputFile& source);
/// A link may be given either way, or both. Returns the nodes, in order of appearance.
std::vector<std::string> scan_edge_list(const InputFile& source, const EntrySink& sink);

}  // namespace symnmf
