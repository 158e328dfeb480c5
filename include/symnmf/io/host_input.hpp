#pragma once

// Inputs that stay in the caller's memory, and must stay there until the call returns.
//
// On several ranks, each gives a block of consecutive instruments, of any size, in rank order. Or
// all give the same names and values, which are then the whole.

#include <chrono>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "symnmf/core/view.hpp"

namespace symnmf {

/// Entry (i, j) is data[i·row_step + j·column_step].
struct Borrowed {
  std::variant<const float*, const double*> data;
  Index rows = 0;
  Index cols = 0;
  Index row_step = cols;
  Index column_step = 1;
};

/// Prices or returns, with NaN for a gap: a row a day and a column an instrument, unless
/// ReadOptions::layout says otherwise.
struct HostPanel {
  using Time = std::chrono::sys_time<std::chrono::microseconds>;

  Borrowed values;
  std::vector<std::string> names = {};  ///< of this rank's instruments, or none
  /// As a file would have them, or as times; or none.
  std::variant<std::vector<std::string>, std::vector<Time>> dates = {};
};

/// This rank's rows of a matrix, with all of their columns.
struct HostMatrix {
  Borrowed values;
  std::vector<std::string> names = {};         ///< of these rows, or none
  std::vector<std::string> column_names = {};  ///< for `nmf` and `svd`, or none
};

/// This rank's rows of a sparse matrix of n columns, as SciPy's indptr, indices and data.
struct HostCsr {
  Index n = 0;
  std::span<const Index> starts;
  std::span<const int> columns;
  std::variant<std::span<const float>, std::span<const double>> values;
  std::vector<std::string> names = {};         ///< of these rows, or none
  std::vector<std::string> column_names = {};  ///< for `nmf` and `svd`, or none
};

/// The text is a path, or planted:N, as on the command line.
using Input = std::variant<std::string, HostPanel, HostMatrix, HostCsr>;

}  // namespace symnmf
