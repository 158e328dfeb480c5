#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "src/comm/comm.hpp"

namespace symnmf {

/// Of every file that this release writes. A file with a later one is refused.
constexpr int format_version = 1;

std::string hdf5_version();

/// An HDF5 identifier that closes itself.
class H5Handle {
 public:
  H5Handle() = default;
  H5Handle(std::int64_t id, int (*close)(std::int64_t)) : id_(id), close_(close) {}
  H5Handle(H5Handle&& other) noexcept { *this = std::move(other); }
  H5Handle& operator=(H5Handle&& other) noexcept {
    std::swap(id_, other.id_);
    std::swap(close_, other.close_);
    return *this;
  }
  ~H5Handle() { close(); }

  operator std::int64_t() const { return id_; }
  /// Whether it closed without an error.
  bool close() { return id_ < 0 || close_(std::exchange(id_, -1)) >= 0; }

 private:
  std::int64_t id_ = -1;
  int (*close_)(std::int64_t) = nullptr;
};

/// Numbers of one or two dimensions; one dimension reads as a column.
class H5Dataset {
 public:
  Index rows = 0;
  Index cols = 0;
  int dimensions = 0;
  bool numeric = false;
  bool whole_numbers = false;
  Index bytes_each = 0;

  /// A block into host memory, converted to float, double or int. Reals get NaN for a fill value.
  template <class T>
  void read(Range row_range, Range col_range, View<T> host) const;
  template <class T>
  std::vector<T> values() const {
    std::vector<T> all(rows * cols);
    read<T>({0, rows}, {0, cols}, {all.data(), rows, cols, cols});
    return all;
  }
  /// Strings of fixed or variable length, or whole numbers written out.
  std::vector<std::string> strings() const { return strings({0, rows * cols}); }
  /// A stretch of them.
  std::vector<std::string> strings(Range some) const;
  /// Whether FP32 holds each value exactly.
  bool is_fp32() const { return !whole_numbers && bytes_each <= 4 && scale_ == 1 && offset_ == 0; }

 private:
  friend class H5Reader;
  H5Handle handle_;
  std::string place_;
  double gap_ = 0;  ///< the stored number that stands for a missing one, or NaN
  double scale_ = 1;
  double offset_ = 0;
};

/// Each rank opens the file for itself, so reading never communicates. Failures are InputErrors.
class H5Reader {
 public:
  explicit H5Reader(const std::filesystem::path& path);

  /// Whether there is such a dataset. Throws if there is a link that cannot be opened.
  bool has(const std::string& name) const;
  int dimensions(const std::string& name) const;
  H5Dataset open(const std::string& name) const;
  /// As H5Dataset::strings(), or nothing if the object has no such attribute.
  std::vector<std::string> attribute(const std::string& object, const std::string& name) const;
  /// The dataset that names the rows of AnnData's "obs" or "var", or nothing.
  std::string index_of(const std::string& frame) const;
  /// The full names of all datasets.
  std::vector<std::string> datasets() const;
  /// This rank's rows of a dataset with rows.n of them, on the device.
  Array<float> shard(const std::string& name, const Partition& rows) const;

 private:
  H5Handle file_;
  std::string path_;
};

/// Whether a file can be opened, and has this dataset.
bool is_hdf5_with(const std::filesystem::path& path, const std::string& dataset);

/// One file written by all ranks through MPI-IO. Every member is collective but put().
class H5Writer {
 public:
  /// Refuses at once if the disk has less room than `expected_bytes`.
  H5Writer(const Comm& comm, const std::filesystem::path& path, double expected_bytes);

  /// An FP32 dataset to be filled with put().
  H5Handle create(const std::string& name, Index rows, Index cols);
  /// Writes device rows, starting at `first_row`.
  void put(const H5Handle& dataset, Index first_row, In block) const;
  void put(const H5Handle& dataset, Index first_row, Index first_col, In block) const;

  H5Handle create_integers(const std::string& name, Index rows, Index cols);
  /// Writes part of one row from the host.
  void put(const H5Handle& dataset, Index row, Index first_col,
           const std::vector<int>& values) const;

  /// A row-sharded device block.
  void shards(const std::string& name, const Partition& rows, In local);
  /// A row-sharded list of floats, ints or strings on the host.
  template <class T>
  void shards(const std::string& name, const Partition& rows, const std::vector<T>& local);
  /// Rank 0's values, as a vector or, given `cols`, as a matrix.
  template <class T>
  void values(const std::string& name, const std::vector<T>& all, Index cols = 0);
  /// Every rank passes the same strings.
  void strings(const std::string& name, const std::vector<std::string>& all);
  void close();

 private:
  H5Handle create(const std::string& name, std::int64_t type, Index rows, Index cols);
  /// Makes a list of `total` values, of which each rank writes its own stretch.
  void put_stretch(const std::string& name, std::int64_t type, Index total, Range stretch,
                   const void* values);
  void put_strings(const std::string& name, Index total, Range stretch,
                   const std::vector<std::string>& texts);
  void check(bool fine) const;

  const Comm& comm_;
  std::string path_;
  H5Handle file_;
};

}  // namespace symnmf
