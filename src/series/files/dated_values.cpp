#include "src/series/files/dated_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/runtime/queue.hpp"
#include "kernels/series/prices.hpp"
#include "src/core/call_scope.hpp"
#include "src/core/phrase.hpp"

namespace symnmf {
namespace {

/// Whether no value could mark a gap, or be too large for FP32.
bool all_ordinary(std::span<const double> values) {
  double odd = 0;
#pragma omp simd reduction(+ : odd)
  for (std::size_t t = 0; t < values.size(); ++t)  // NOLINT(modernize-loop-convert)
    odd += (values[t] <= -66 ? 1.0 : 0.0) + (values[t] >= 1e30 ? 1.0 : 0.0);
  return odd == 0;
}

}  // namespace

Index DatedValues::rows_to_fetch(Index most) const {
  return std::clamp<Index>((1 << 22) / std::max<Index>(panel_.observations, 1), 1, most);
}

void DatedValues::fetch(Range instruments, View<double> host) const {
  panel_.read(instruments, host);
  for (Index i = 0; i < host.rows && drops_signs; ++i) {
    for (double& value : std::span(&host(i, 0), host.cols))
      value = marks_a_gap(value, has_crsp_codes) ? NAN : std::abs(value);
  }
}

void DatedValues::send(Range instruments, View<double> device, Array<float>& narrow) const {
  if (!panel_.is_fp32 || drops_signs)
    return write_from_host(device, [&](View<double> host) { fetch(instruments, host); });
  const Out stored = narrow.workspace("stored values", device.rows, device.cols);
  write_from_host(stored, [&](Out host) { panel_.read(instruments, host); });
  widen_values(stored, device);
}

std::string DatedValues::when(Index column) const {
  return panel_.calendar.dated ? iso_dates({panel_.calendar.stamps[column]})[0]
                               : fmt::format("observation {}", column + 1);
}

void DatedValues::put_in_order() {
  const std::vector<std::int64_t>& stamps = panel_.calendar.stamps;
  std::vector<std::int64_t> distinct = stamps;
  std::sort(distinct.begin(), distinct.end());
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  slots_.resize(panel_.observations);
  std::iota(slots_.begin(), slots_.end(), 0);
  for (std::size_t t = 0; t < stamps.size(); ++t) {
    slots_[t] = std::lower_bound(distinct.begin(), distinct.end(), stamps[t]) - distinct.begin();
  }
  times_ = stamps.empty() ? panel_.observations : std::ssize(distinct);
  in_order_ = distinct == stamps;
  if (panel_.calendar.dated) dates_ = std::move(distinct);
}

void DatedValues::for_rows(Range instruments, const RowVisitor& visit) {
  const Index width = std::max<Index>(panel_.observations, 1);
  const Index height = rows_to_fetch(64);
  std::vector<double> raw(std::min(height, instruments.size()) * width);
  std::vector<double> ordered;
  for_pieces(instruments, height, [&](Range piece) {
    const View<double> block{raw.data(), piece.size(), panel_.observations, width};
    heed_stop();
    fetch(piece, block);
    for (Index i = 0; i < block.rows; ++i) {
      const std::span<const double> row(&block(i, 0), block.cols);
      if (in_order_ && all_ordinary(row)) {
        visit(piece.begin + i, row);
        continue;
      }
      irregular_ = true;
      ordered.assign(times_, NAN);
      for (Index t = 0; t < block.cols; ++t) {
        const double value = block(i, t);
        double& slot = ordered[slots_[t]];
        if (value > -1 && value < 1e30 && std::isnan(slot))
          slot = value;
        else
          place(value, piece.begin + i, t, slot);
      }
      visit(piece.begin + i, std::span<const double>(ordered));
    }
  });
}

void DatedValues::place(double value, Index instrument, Index column, double& slot) const {
  if (std::isnan(value) || marks_a_gap(value, has_crsp_codes)) return;
  if (std::abs(value) > std::numeric_limits<float>::max()) {
    throw InputError(
        fmt::format("{}: {} has the value {} at {}, which is infinite or beyond FP32's range",
                    source_, names_[instrument], value, when(column)));
  }
  if (!std::isnan(slot) && slot != value) {
    throw InputError(
        phrase("{}: duplicate date {}, with different values for {} ({} and {}); if a column names "
               "instruments, give <--ticker-column> and <--value-column>",
               source_, when(column), names_[instrument], slot, value));
  }
  slot = value;
}

Survey DatedValues::survey(const Comm& comm) {
  Survey found(comm.partition(instruments()).mine(), times_, dates_);
  comm.agree([&] {
    for_rows(comm.partition(instruments()).mine(),
             [&](Index instrument, auto values) { found.add(instrument, values); });
  });
  found.finish(comm);
  return found;
}

}  // namespace symnmf
