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
Index scan_matrix_market(const std::filesystem::path& path, const EntrySink& sink);

/// The HDF5 group that holds indptr, with its closing slash, or nothing if the matrix is dense.
std::string compressed_group(const InputFile& source);

/// SciPy's data, indices and indptr, with the shape and format that AnnData and h5sparse record.
class CompressedGroup {
 public:
  explicit CompressedGroup(const InputFile& source);
  void scan(const EntrySink& sink) const;
  /// The texts of the first of these datasets in the group or beside it, which must be `count`.
  std::vector<std::string> beside(const std::vector<std::string>& names, Index count) const;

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
