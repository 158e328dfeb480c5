#pragma once

#include <filesystem>

#include "symnmf/io/hdf5.hpp"
#include "symnmf/io/sparse_file.hpp"
#include "symnmf/matrix/storage.hpp"

namespace symnmf {

/// Where S comes from: series, a stored matrix or a sparse one. All calls are collective.
class Dependence {
 public:
  virtual ~Dependence() = default;
  /// The operator must not outlive this object. Streaming a series' matrix writes it to `scratch`.
  virtual std::unique_ptr<Operator> make_operator(Storage storage,
                                                  const std::filesystem::path& scratch) = 0;
  /// Sets the pattern's values to the entries of S.
  virtual void look_up(SparseRows& pattern) const = 0;

  /// Known once there is an operator: why each of this rank's instruments is left out, if it is,
  /// and a number that changes with the data but not with the rank count.
  std::vector<Exclusion> reasons;
  double fingerprint = 0;
};

/// The arguments must outlive the result.
std::unique_ptr<Dependence> dependence_of(const Comm& comm, const Standardised& series);
std::unique_ptr<Dependence> dependence_of(const Comm& comm, const ArrayFile& file);
std::unique_ptr<Dependence> dependence_of(const Comm& comm, const SparseFile& file);

/// Writes /S, each rank its own rows: built whole if they fit in memory, else slab by slab.
void write_matrix(const Comm& comm, const Standardised& series, H5Writer& file, bool in_slabs);

}  // namespace symnmf
