#pragma once

// FP16 conversions for kernels. Kokkos 3.4 has no half type on the host, and CUDA's cannot be
// tested without a GPU. Values must be finite and within FP16's range.

#include <cstring>

#include "src/core/view.hpp"

namespace symnmf {

template <class To, class From>
SYMNMF_PORTABLE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// The two formats' exponents differ by 112; multiplying by 2^±112 also deals with subnormals.
SYMNMF_PORTABLE float value_of(Half half) {
  const std::uint32_t bits = (half & 0x8000U) << 16U | (half & 0x7FFFU) << 13U;
  return same_bits<float>(bits) * 0x1p112F;
}

SYMNMF_PORTABLE float value_of(float x) { return x; }

/// Rounds to nearest, ties to even.
SYMNMF_PORTABLE Half to_half(float x) {
  const auto bits = same_bits<std::uint32_t>(x * 0x1p-112F);
  const std::uint32_t size = bits & 0x7FFFFFFFU;
  return static_cast<Half>((bits >> 16U & 0x8000U) | (size + 0xFFFU + (size >> 13U & 1U)) >> 13U);
}

}  // namespace symnmf
