#pragma once

#include "kernels/sparse/sparse.hpp"
#include "src/io/arrays/array_file.hpp"

namespace symnmf {

/// This rank's rows of a symmetric sparse matrix, on the host.
struct SparseFile {
  Partition rows;
  std::vector<SparseEntry> entries;  ///< sorted, with repeats added up
  std::vector<std::string> names;
  std::vector<int> groups;
  std::string description;
};

/// Matrix Market, an edge list, a sparse .spz file, or an HDF5 group with SciPy's data, indices and
/// indptr. Does not communicate.
bool is_sparse(const InputFile& source);
/// Collective. Checks that the matrix is square, finite and symmetric.
SparseFile read_sparse(const Comm& comm, const InputFile& source);

/// Sorts by row and column, and adds up repeats.
void sort_entries(std::vector<SparseEntry>& entries);

}  // namespace symnmf
