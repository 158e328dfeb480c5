#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/io/sparse/sparse_file.hpp"

namespace symnmf {

/// Takes every entry of the file, and keeps this rank's rows of the matrix and of its transpose.
class EntryCollector {
 public:
  EntryCollector(const Comm& comm, Index n, std::string file) : file_(std::move(file)) {
    if (n < 1 || n > most_instruments) {
      throw InputError(
          fmt::format("{} has {} rows; the limit is 1 to {}", file_, n, most_instruments));
    }
    result_.rows = comm.partition(n);
    mine_ = result_.rows.mine();
  }

  /// With `mirrored`, the file gives only one of each pair.
  void add(Index row, Index column, double value, bool mirrored) {
    const Range all{0, result_.rows.n};
    if (!all.contains(row) || !all.contains(column) ||
        !(std::abs(value) <= std::numeric_limits<float>::max())) {
      throw InputError(
          fmt::format("{}: the entry {} at row {}, column {} (from 0) is outside the matrix, or is "
                      "NaN, Inf or beyond FP32's range",
                      file_, value, row, column));
    }
    const auto keep = [&](std::vector<SparseEntry>& list, Index i, Index j) {
      if (mine_.contains(i) && value != 0)
        list.push_back(
            {static_cast<int>(i - mine_.begin), static_cast<int>(j), static_cast<float>(value)});
    };
    keep(result_.entries, row, column);
    if (!mirrored || row != column) keep(mirrored ? result_.entries : transposed_, column, row);
    needs_check_ = !mirrored;
    largest_ = std::max(largest_, std::abs(value));
    ++added;
  }

  SparseFile finish(const std::string& format, Index stored) {
    sort_entries(result_.entries);
    sort_entries(transposed_);
    if (needs_check_) require_symmetry();
    result_.description = fmt::format("{}, {} stored entries", format, stored);
    return std::move(result_);
  }

  Index added = 0;

 private:
  /// As for a dense matrix, to 1e-4 of the largest entry.
  void require_symmetry() const {
    const auto place = [](const std::vector<SparseEntry>& list, std::size_t at) {
      return at < list.size() ? Index{list[at].row} << 32 | list[at].column
                              : std::numeric_limits<Index>::max();
    };
    const std::vector<SparseEntry>& own = result_.entries;
    for (std::size_t a = 0, b = 0; a < own.size() || b < transposed_.size();) {
      const Index at = std::min(place(own, a), place(transposed_, b));
      const double entry = place(own, a) == at ? own[a++].value : 0;
      const double mirror = place(transposed_, b) == at ? transposed_[b++].value : 0;
      if (std::abs(entry - mirror) <= 1e-4 * largest_) continue;
      throw InputError(
          fmt::format("{} is not symmetric: row {}, column {} (from 0) differs from its mirror",
                      file_, mine_.begin + (at >> 32), at & 0xffffffff));
    }
  }

  std::string file_;
  SparseFile result_;
  Range mine_;
  std::vector<SparseEntry> transposed_;
  double largest_ = 0;
  bool needs_check_ = false;
};

}  // namespace symnmf
