#pragma once

#include <memory>
#include <string>
#include <vector>

#include "src/comm/comm.hpp"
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

  Index instruments = 0;
  Index observations = 0;
  std::vector<std::string> names;  ///< of all instruments, or empty
  std::vector<int> groups;         ///< known labels of all instruments, or empty
  Calendar calendar;
  Values hint = Values::automatic;  ///< what the file calls its values
  bool in_memory = false;
  std::string description;
};

/// A text table, Parquet, HDF5 or .npy, told apart by content. Collective.
std::unique_ptr<Panel> open_panel(const Comm& comm, const std::string& source,
                                  const ReadOptions& options);

}  // namespace symnmf
