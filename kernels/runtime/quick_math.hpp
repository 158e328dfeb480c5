#pragma once

// Logarithms and exponentials that a CPU compiler can vectorise, which it cannot do with those of
// the C library. They are right to a few roundings of Real, which is float or double.

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/dense/half_bits.hpp"

namespace symnmf {

namespace detail {
template <class Real>
struct Ieee {
  static constexpr bool wide = sizeof(Real) == 8;
  using Bits = std::conditional_t<wide, std::uint64_t, std::uint32_t>;
  static constexpr int fraction_bits = wide ? 52 : 23;
  static constexpr int bias = wide ? 1023 : 127;
  /// From here on, a number's last bit counts 1.
  static constexpr Real integral = static_cast<Real>(Bits{1} << fraction_bits);
  static constexpr Real ln2 = static_cast<Real>(0.6931471805599453);
};

/// 1/N + z/(N + 2) + z²/(N + 4) + …, up to 1/Last.
template <int N, int Last, class Real>
SYMNMF_PORTABLE Real odd_series(Real z) {
  if constexpr (N == Last) {
    return Real{1} / N;
  } else {
    return Real{1} / N + z * odd_series<N + 2, Last>(z);
  }
}

/// 1 + x/N·(1 + x/(N + 1)·(…)), up to Last.
template <int N, int Last, class Real>
SYMNMF_PORTABLE Real exponential_series(Real x) {
  if constexpr (N > Last) {
    return 1;
  } else {
    return 1 + x * (Real{1} / N) * exponential_series<N + 1, Last>(x);
  }
}
}  // namespace detail

/// For a positive normal x = 2ᵉ·m with m in [√½, √2), this is e·ln 2 + 2·artanh((m − 1)/(m + 1)).
template <class Real>
SYMNMF_PORTABLE Real quick_log(Real x) {
#ifdef __CUDA_ARCH__
  return log(x);
#else
  using F = detail::Ieee<Real>;
  using Bits = typename F::Bits;
  const auto root = same_bits<Bits>(static_cast<Real>(0.7071067811865476));
  const Bits bits = same_bits<Bits>(x) + (same_bits<Bits>(Real{1}) - root);
  const Real e = same_bits<Real>(bits >> F::fraction_bits | same_bits<Bits>(F::integral)) -
                 (F::integral + F::bias);
  const auto m = same_bits<Real>((bits & ((Bits{1} << F::fraction_bits) - 1)) + root);
  const Real z = (m - 1) / (m + 1);
  return e * F::ln2 + 2 * z * detail::odd_series<1, (F::wide ? 17 : 7)>(z * z);
#endif
}

/// For a result that is a normal number.
template <class Real>
SYMNMF_PORTABLE Real quick_exp(Real x) {
#ifdef __CUDA_ARCH__
  return exp(x);
#else
  using F = detail::Ieee<Real>;
  using Bits = typename F::Bits;
  const Real rounder = F::integral + F::integral / 2;
  const Real rounded = x * (1 / F::ln2) + rounder;
  const auto power = same_bits<Real>((same_bits<Bits>(rounded) + F::bias) << F::fraction_bits);
  return power *
         detail::exponential_series<1, (F::wide ? 11 : 7)>(x - (rounded - rounder) * F::ln2);
#endif
}

/// ln Γ(x) for a positive x, to 1e-7, by Stirling's series at x + 4.
SYMNMF_PORTABLE double quick_log_gamma(double x) {
  constexpr double log_root_two_pi = 0.9189385332046727;
  const double y = x + 4;
  const double inverse = 1 / y;
  const double z = inverse * inverse;
  return (y - 0.5) * quick_log(y) - y + log_root_two_pi +
         inverse * (1.0 / 12 - z * (1.0 / 360 - z * (1.0 / 1260))) -
         quick_log(x * (x + 1) * (x + 2) * (x + 3));
}

}  // namespace symnmf
