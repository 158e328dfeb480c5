#pragma once

// A matrix of any shape and format, as a source of slabs of this rank's rows on the host.

#include <filesystem>
#include <span>

#include "src/comm/comm.hpp"
#include "symnmf/input.hpp"

namespace symnmf {

/// NaN is a missing entry. Sparse rows have their columns in rising order.
struct HostRows {
  Index count = 0;
  std::vector<float> values;
  std::vector<Index> starts;  ///< empty if the rows are dense
  std::vector<int> columns;

  /// Of row i, in `values`.
  Range places(Index i) const {
    const Index cols = std::ssize(values) / count;
    return starts.empty() ? Range{i * cols, (i + 1) * cols} : Range{starts[i], starts[i + 1]};
  }
  /// Calls visit(column, value) for what row i stores.
  template <class Visit>
  void for_row(Index i, const Visit& visit) const {
    const Range row = places(i);
    for (Index e = row.begin; e < row.end; ++e)
      visit(starts.empty() ? static_cast<int>(e - row.begin) : columns[e], values[e]);
  }

  /// These two build sparse rows, from `starts` of {0}.
  void add(int column, float value) {
    columns.push_back(column);
    values.push_back(value);
  }
  void end_row() {
    starts.push_back(std::ssize(columns));
    ++count;
  }
};

struct RowSource {
  Partition rows;
  Index cols = 0;
  bool sparse = false;
  bool zeros_missing = false;  ///< and so what a sparse row does not store
  double stored = 0;           ///< about so many values, in this rank's rows
  /// Some of this rank's rows, by their global numbers. One thread at a time may call it, any one.
  std::function<HostRows(Range)> read = {};
};

struct MatrixRows {
  RowSource source;
  std::vector<std::string> names = {};  ///< of all rows, or none
  std::vector<std::string> column_names = {};
  std::string place = {};
  std::string description = {};
};

/// Where a matrix that is stored by columns is kept by rows, if it does not stay in memory.
struct Scratch {
  std::filesystem::path folder = {};  ///< or else the system's folder for temporary files
  bool always = false;                ///< even if the matrix would fit
};

/// A bad entry is refused when it is read. `mark` names a matrix in memory. Collective.
MatrixRows open_rows(const Comm& comm, const Input& input, const ReadOptions& options,
                     bool may_be_negative, const std::string& mark = "the matrix",
                     const Scratch& scratch = {});

/// Throws unless both sizes are within the limits.
void require_shape(Index rows, Index cols, const std::string& place);

/// Sorts each sparse row by column, and adds up repeats.
HostRows tidied(HostRows rows);
/// Sparse rows with the `starts` of these lines, and no entries yet.
HostRows empty_rows(std::span<const Index> starts, Range lines);

/// These lines of a CSR matrix in memory.
template <class Value>
HostRows copy_of_lines(std::span<const Index> starts, std::span<const int> columns,
                       std::span<const Value> values, Range lines) {
  HostRows rows = empty_rows(starts, lines);
  const Range entries{starts[lines.begin], starts[lines.end]};
  rows.columns.assign(columns.begin() + entries.begin, columns.begin() + entries.end);
  rows.values.assign(values.begin() + entries.begin, values.begin() + entries.end);
  return rows;
}

/// Takes entries in any order, and keeps those of this rank's rows.
class OwnEntries {
 public:
  OwnEntries(const Partition& rows, Index cols, std::string place);
  void add(Index row, Index column, double value);
  RowSource finish();

 private:
  Partition rows_;
  Index cols_;
  std::string place_;
  std::vector<int> entry_rows_;
  HostRows entries_;
};

}  // namespace symnmf
