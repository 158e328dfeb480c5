#pragma once

#include <cmath>
#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "src/comm/comm.hpp"
#include "src/core/timer.hpp"
#include "src/io/hdf5/hdf5.hpp"

namespace symnmf {

/// One description of some state serves to save it and to restore it. All calls are collective.
class Archive {
 public:
  virtual ~Archive() = default;
  /// A row-sharded array, which may have no columns.
  virtual void tall(const std::string& name, Array<float>& local) = 0;
  virtual void numbers(const std::string& name, std::vector<double>& values) = 0;

  /// Numbers, flags and enums.
  template <class... Fields>
  void scalars(const std::string& name, Fields&... fields) {
    std::vector<double> values{static_cast<double>(fields)...};
    numbers(name, values);
    std::size_t at = 0;
    ((fields = static_cast<Fields>(values.at(at++))), ...);
  }
};

/// A solve's state in FOLDER/checkpoint.h5, which any rank count can continue.
struct Checkpoint {
  const Comm& comm;
  std::filesystem::path folder;
  Partition rows;
  /// A checkpoint is refused unless these match: the options, and a number made from all the data.
  std::string options;
  double fingerprint = 0;
  /// Whether this rank has been asked to stop.
  std::function<bool()> stop_requested;
  bool resume = false;
  /// Seconds after which the state is saved unasked, in case the job is killed.
  double interval = HUGE_VAL;
  mutable Stopwatch since_saved = {};
  /// Whether the file was resumed or written by this run. Any other is never replaced: it moves to
  /// a subfolder when its place is needed.
  mutable bool holds_this_solve = false;

  /// Saves the state if that is due, or if any rank has been asked to stop. The latter then throws
  /// Interrupted.
  void save_if_asked(const std::function<void(Archive&)>& expose) const;
  /// False if there is nothing to resume.
  bool restore(const std::function<void(Archive&)>& expose) const;
};

constexpr const char* checkpoint_name = "checkpoint.h5";

// Checkpoints and a monitor's windows, which a later run builds on without being able to tell a
// wrong number from a right one. Each says which method made it, and ends in a checksum.

/// Rises whenever the same input and options come to give another matrix, rank or labels. A file
/// without one has version 1, and no checksum.
constexpr int method_version = 3;

/// Adds the method version, closes the file at `path`, and appends its checksum. Collective.
void seal(const Comm& comm, H5Writer& file, const std::filesystem::path& path);

/// Returns the file's method version. Throws if it is damaged, or from a later release. Collective.
int check_stored_work(const Comm& comm, const std::filesystem::path& path);

}  // namespace symnmf
