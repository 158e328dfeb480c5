#include "symnmf/kernels/halves.hpp"

#include "kernels/half_bits.hpp"
#include "kernels/kokkos.hpp"
#include "kernels/simd/simd.hpp"
#include "symnmf/kernels/runtime.hpp"

namespace symnmf {

void narrow(In from, float factor, View<Half> to) {
  if (engine() == Engine::simd) {
    Kokkos::parallel_for("narrow rows", HostLoop(0, to.rows),
                         [=](Index i) { simd::narrow(&from(i, 0), factor, &to(i, 0), to.cols); });
    return;
  }
  for_entries(
      "narrow", to.rows, to.cols,
      KOKKOS_LAMBDA(Index i, Index j) { to(i, j) = to_half(factor * from(i, j)); });
}

void widen(View<const Half> from, Out to) {
  if (engine() == Engine::simd) {
    Kokkos::parallel_for("widen rows", HostLoop(0, to.rows),
                         [=](Index i) { simd::widen(&from(i, 0), &to(i, 0), to.cols); });
    return;
  }
  for_entries(
      "widen", to.rows, to.cols,
      KOKKOS_LAMBDA(Index i, Index j) { to(i, j) = value_of(from(i, j)); });
}

void split_halves(In x, float factor, View<Half> halves) {
  const Index width = halves.cols / 2;
  for_entries(
      "split halves", x.rows, width, KOKKOS_LAMBDA(Index i, Index j) {
        const float value = j < x.cols ? factor * x(i, j) : 0;
        const Half high = to_half(value);
        halves(i, j) = high;
        halves(i, width + j) = to_half(value - value_of(high));
      });
}

void join_halves(In halves, float factor, Out out) {
  const Index width = halves.cols / 2;
  for_entries(
      "join halves", out.rows, out.cols, KOKKOS_LAMBDA(Index i, Index j) {
        out(i, j) = factor * (halves(i, j) + halves(i, width + j));
      });
}

}  // namespace symnmf
