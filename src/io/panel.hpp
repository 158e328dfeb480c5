#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "src/io/arrays/array_file.hpp"
#include "src/io/dates.hpp"
#include "symnmf/input.hpp"

namespace symnmf {

/// A file's values for instruments over time, as the file has them: prices or returns, in any
/// order of dates. A rank can read the instruments that Comm::partition gives it.
class Panel {
 public:
  virtual ~Panel() = default;
  /// All observations of some instruments into host memory, with NaN for missing values.
  virtual void read(Range rows, View<double> host) const = 0;
  /// The same, for a panel that `is_fp32`.
  virtual void read(Range /*rows*/, View<float> /*host*/) const {
    throw std::logic_error("this panel is not stored in FP32");
  }
  /// This rank's names, which must be distinct. The panel keeps none. Collective.
  Names take_names(const Comm& comm, const std::string& source);
  /// The known groups of this rank's instruments, if the panel has `labels`. Collective.
  std::vector<int> own_groups(const Comm& comm) const;

  Index instruments = 0;
  Index observations = 0;
  /// A table's heading gives all `names`, while a binary file keeps `stored_names`. There may be
  /// none.
  std::vector<std::string> names;
  StoredList stored_names;
  StoredList labels;
  Calendar calendar;
  Values hint = Values::automatic;  ///< what the file calls its values
  bool adjusted = false;            ///< the file says that splits have been allowed for
  bool is_index = false;  ///< its prices are on a scale of their own, and not those of a share
  bool in_memory = false;
  bool is_fp32 = false;
  std::string description;
};

/// A text table, Parquet, HDF5 or .npy, told apart by content. Collective.
std::unique_ptr<Panel> open_panel(const Comm& comm, const std::string& source,
                                  const ReadOptions& options);

}  // namespace symnmf
