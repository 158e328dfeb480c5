#include "kernels/sparse/bands.hpp"

#include <stdexcept>

#include "kernels/dense/elementwise.hpp"
#include "kernels/runtime/kokkos.hpp"
#include "kernels/runtime/workspace.hpp"
#include "kernels/solvers/updates.hpp"

namespace symnmf {

void number_entries(View<int> numbers) {
  Kokkos::parallel_for(
      "number entries", Loop(0, numbers.rows),
      KOKKOS_LAMBDA(Index e) { numbers[e] = static_cast<int>(e); });
}

namespace {

/// Shares [0, count) out among the host's threads.
template <class Body>
void for_host_shares(const char* label, Index count, const Body& body) {
  const Index threads = Host().concurrency();
  Kokkos::parallel_for(label, HostLoop(0, threads), [&](Index thread) {
    body(Range{thread * count / threads, (thread + 1) * count / threads});
  });
}

}  // namespace

SparseBand::SparseBand(Index rows, Index cols, const std::vector<Index>& starts, Array<int> columns,
                       In values)
    : rows_(rows), cols_(cols), columns_(std::move(columns)), values_(values.data) {
  if constexpr (device_is_gpu) {
    const Index count = columns_.rows;
    if (count == 0) return;
    if (count > cuda::most_entries) throw std::length_error("a band is too large for cuSPARSE");
    row_starts_ = upload("starts of rows", std::vector<int>(starts.begin(), starts.end()));
    column_starts_ = Array<int>("starts of columns", cols + 1, 1, Contents::unset);
    rows_by_column_ = Array<int>("rows by column", count, 1, Contents::unset);
    places_by_column_ = Array<int>("places by column", count, 1, Contents::unset);
    values_by_column_ = Array<float>("values by column", count, 1, Contents::unset);
    const Array<int> places("places", count, 1, Contents::unset);
    number_entries(places);
    cuda::sparse_transpose(by_row(), places.data, column_starts_.data, rows_by_column_.data,
                           places_by_column_.data);
    take_rows(values.reshaped(count, 1), places_by_column_, values_by_column_);
  } else {
    starts_ = upload("starts", starts);
  }
}

void SparseBand::multiply(In entries, In x, Out y) const {
  if constexpr (device_is_gpu) {
    cuda::sparse_multiply(by_row(), entries.data, 1, x, y, false, cuda::Order::any);
  } else {
    for_host_shares("band product", rows_,
                    [&](Range rows) { simd::band_multiply(blocks(), rows, entries.data, x, y); });
  }
}

void SparseBand::add_transposed(In entries, In y, Out x) const {
  if constexpr (device_is_gpu) {
    const Index count = columns_.rows;
    Out moved = values_by_column_;
    if (entries.data != values_) {
      moved = workspace().panels.workspace("entries by column", count, 1);
      take_rows(entries.reshaped(count, 1), places_by_column_, moved);
    }
    cuda::sparse_multiply({cols_, rows_, count, column_starts_.data, rows_by_column_.data},
                          moved.data, 1, y, x, true, cuda::Order::any);
  } else {
    for_host_shares("transposed band product", blocks().blocks, [&](Range some) {
      simd::band_add_transposed(blocks(), some, entries.data, y, x);
    });
  }
}

void SparseBand::sample(In w, In h, Out entries) const {
  if constexpr (device_is_gpu) {
    cuda::sparse_sample(by_row(), w, h, entries.data);
  } else {
    for_host_shares("band sample", rows_,
                    [&](Range rows) { simd::band_sample(blocks(), rows, w, h, entries.data); });
  }
}

}  // namespace symnmf
