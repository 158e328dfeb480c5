// Checks a stored matrix while it is read.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/dense/products.hpp"
#include "kernels/dense/reductions.hpp"
#include "src/core/log.hpp"
#include "src/core/random.hpp"
#include "src/matrix/storage.hpp"

namespace symnmf {
namespace {

/// Mirrored entries may differ by this share of the largest entry, as rounding makes them do.
constexpr double asymmetry_allowed = 1e-4;

std::string entry_name(const ArrayFile& file, Index row, Index column) {
  const std::string indices = fmt::format("row {}, column {}", row, column);
  return file.names.empty()
             ? indices
             : fmt::format("{} ({}, {})", indices, file.names[row], file.names[column]);
}

std::vector<double> read_line(const ArrayFile& file, Range rows, Range cols) {
  std::vector<double> values(rows.size() * cols.size());
  file.read(rows, cols, View<double>{values.data(), rows.size(), cols.size(), cols.size()});
  return values;
}

/// `difference` is this rank's part of S·v − Sᵀ·v. Where that is largest, the row is compared with
/// its column, so rounding in the sums cannot raise a false alarm.
void require_symmetry(const Comm& comm, const ArrayFile& file, In difference,
                      double largest_entry) {
  const Partition rows = comm.partition(file.rows);
  const Largest worst = longest_row(difference);
  const double allowed = asymmetry_allowed * largest_entry;
  if (comm.max(worst.value) <= allowed * allowed) return;
  const bool owner = comm.rank_of_max(worst.value) == comm.rank();
  const auto suspect =
      static_cast<Index>(comm.sum(owner ? static_cast<double>(rows.mine().begin + worst.row) : 0));
  std::vector<double> column;
  comm.agree([&] { column = read_line(file, rows.mine(), {suspect, suspect + 1}); });
  column = comm.join(column);
  comm.agree([&] {
    if (!owner) return;
    const std::vector<double> row = read_line(file, {suspect, suspect + 1}, {0, rows.n});
    Index at = 0;
    for (Index j = 0; j < rows.n; ++j) {
      if (std::abs(row[j] - column[j]) > std::abs(row[at] - column[at])) at = j;
    }
    if (std::abs(row[at] - column[at]) <= allowed) return;
    throw InputError(fmt::format("{} is not symmetric: {} holds {:g}, and {} holds {:g}",
                                 file.place, entry_name(file, suspect, at), row[at],
                                 entry_name(file, at, suspect), column[at]));
  });
}

}  // namespace

void report_unusable_entry(const ArrayFile& file, Range rows) {
  for (Index i = rows.begin; i < rows.end; ++i) {
    const std::vector<double> row = read_line(file, {i, i + 1}, {0, file.cols});
    for (Index j = 0; j < file.cols; ++j) {
      if (std::abs(row[j]) <= std::numeric_limits<float>::max()) continue;
      const std::string what = std::isnan(row[j]) ? "NaN or a blank"
                               : std::isinf(row[j])
                                   ? "Inf"
                                   : fmt::format("{:g}, which is beyond FP32's range,", row[j]);
      throw InputError(fmt::format("{} has {} at {}", file.place, what, entry_name(file, i, j)));
    }
  }
  throw InputError(file.place + " changed while it was being read");
}

MatrixFacts scan_matrix(const Comm& comm, const ArrayFile& file, Out keep) {
  const Partition rows = comm.partition(file.rows);
  std::vector<float> test(rows.n);
  for (Index i = 0; i < rows.n; ++i) {
    const Draw draw = Random{0, Stream::symmetry}(i);
    test[i] = draw.sign(0) * draw.uniform(0, 1, 2);
  }
  const Array<float> v = upload("test vector", test);
  const Array<float> forward("S v", rows.local());
  const Array<float> backward("S' v", rows.n);
  MatrixFacts facts{Array<double>("row squares", rows.local()), 0};
  comm.agree([&] {
    for_slabs(file, rows, [&](Range local, In slab) {
      const Range global = local.shifted(rows.mine().begin);
      add_row_dots(slab, slab, facts.row_squares.slice(local));
      if (!std::isfinite(local_sum(facts.row_squares.slice(local))))
        report_unusable_entry(file, global);
      facts.largest_entry = std::max<double>(facts.largest_entry, largest_size(slab));
      multiply(slab, v, forward.slice(local), {.exact = true});
      multiply(slab, v.slice(global), backward, {.transpose_a = true, .add = true, .exact = true});
      if (keep.data != nullptr) copy(slab, keep.slice(local));
    });
  });
  facts.largest_entry = comm.max(facts.largest_entry);
  if (facts.largest_entry == 0)
    throw InputError(file.place + " is all zero, or too small for FP32");
  if (facts.largest_entry < 1e-30 || facts.largest_entry > 1e30) {
    throw InputError(
        fmt::format("the largest entry of {} is {:g}; sums in FP32 need it between 1e-30 and 1e30, "
                    "so rescale the matrix",
                    file.place, facts.largest_entry));
  }
  comm.device().all_reduce(backward.data, rows.n);
  combine(1, forward, -1, backward.slice(rows.mine()), forward);
  require_symmetry(comm, file, forward, facts.largest_entry);
  return facts;
}

}  // namespace symnmf
