#pragma once

// The entries of sparse files, of any shape. Nothing here communicates.

#include <functional>

#include "src/io/arrays/array_file.hpp"
#include "src/io/hdf5/hdf5.hpp"

namespace symnmf {

struct EntrySink {
  /// Comes before any entry.
  std::function<void(Index rows, Index cols)> shape;
  /// With `mirrored`, the file gives only one of each pair.
  std::function<void(Index row, Index column, double value, bool mirrored)> add;
};

/// Returns how many entries the file stores.
Index scan_matrix_market(const InputFile& source, const EntrySink& sink);
/// The names in the first such .tsv file that 10x Genomics writes beside its matrix.mtx, or none.
std::vector<std::string> names_beside_10x(const InputFile& source,
                                          std::initializer_list<const char*> stems);
/// Genes go by their symbols, but by their identifiers where several share one.
std::vector<std::string> gene_names(std::vector<std::string> identifiers,
                                    const std::vector<std::string>& symbols);

/// The HDF5 group that holds indptr, with its closing slash, or nothing if the matrix is dense.
std::string compressed_group(const InputFile& source);

/// SciPy's data, indices and indptr, with the shape and format that AnnData, 10x Genomics and
/// h5sparse record.
class CompressedGroup {
 public:
  explicit CompressedGroup(const InputFile& source);
  void scan(const EntrySink& sink) const;
  /// The texts of the first of these datasets in the group or beside it, which must be `count`.
  std::vector<std::string> beside(const std::vector<std::string>& names, Index count) const;
  std::vector<std::string> row_names() const;

  H5Reader file;
  std::string group;
  std::string place;
  std::vector<Index> starts;
  H5Dataset indices;
  H5Dataset values;
  bool by_column = false;
  Index rows = 0;
  Index cols = 0;  ///< or 0, if the file does not say
};

}  // namespace symnmf
