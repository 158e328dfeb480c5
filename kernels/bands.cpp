#include "kernels/bands.hpp"

#include "kernels/kokkos.hpp"
#include "kernels/simd/simd.hpp"
#include "symnmf/kernels/runtime.hpp"

namespace symnmf {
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

void band_multiply(Band band, In values, In x, Out y) {
  if (engine() == Engine::simd) {
    return for_host_shares("band product", band.rows,
                           [&](Range rows) { simd::band_multiply(band, rows, values.data, x, y); });
  }
  for_entries(
      "band product", y.rows, y.cols, KOKKOS_LAMBDA(Index i, Index c) {
        float sum = 0;
        band.for_row(i, [&](Index e) { sum += values.data[e] * x(band.columns[e], c); });
        y(i, c) = sum;
      });
}

void band_add_transposed(Band band, In values, In y, Out x) {
  if (engine() == Engine::simd) {
    return for_host_shares("transposed band product", band.blocks, [&](Range blocks) {
      simd::band_add_transposed(band, blocks, values.data, y, x);
    });
  }
  for_entries(
      "transposed band product", y.rows, y.cols, KOKKOS_LAMBDA(Index i, Index c) {
        const float factor = y(i, c);
        if (factor == 0) return;
        band.for_row(i, [&](Index e) {
          Kokkos::atomic_add(&x(band.columns[e], c), values.data[e] * factor);
        });
      });
}

void band_sample(Band band, In w, In h, Out values) {
  if (engine() == Engine::simd) {
    return for_host_shares("band sample", band.rows,
                           [&](Range rows) { simd::band_sample(band, rows, w, h, values.data); });
  }
  constexpr Index threads = 32;  // that share a run
  for_entries(
      "band sample", band.blocks * band.rows, threads, KOKKOS_LAMBDA(Index run, Index thread) {
        for (Index e = band.starts[run] + thread; e < band.starts[run + 1]; e += threads) {
          float sum = 0;
          for (Index c = 0; c < w.cols; ++c) sum += w(run % band.rows, c) * h(band.columns[e], c);
          values.data[e] = sum;
        }
      });
}

}  // namespace symnmf
