// Loads and stores of a vector's first lanes, for the ends of short rows. Highway includes this
// once for each instruction set, and flips HWY_TARGET_TOGGLE between them.

#if defined(SYMNMF_PARTIAL_VECTORS) == defined(HWY_TARGET_TOGGLE)
#ifdef SYMNMF_PARTIAL_VECTORS
#undef SYMNMF_PARTIAL_VECTORS
#else
#define SYMNMF_PARTIAL_VECTORS
#endif

#include <hwy/highway.h>

#include "src/core/view.hpp"

HWY_BEFORE_NAMESPACE();
namespace symnmf::simd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr Index lanes = static_cast<Index>(hn::MaxLanes(hn::ScalableTag<T>()));

/// Lanes past `count` are zero.
template <class T>
HWY_INLINE auto load_first(const T* from, Index count) {
  const hn::ScalableTag<T> d;
  if (count >= lanes<T>) return hn::LoadU(d, from);
#if HWY_MEM_OPS_MIGHT_FAULT && HWY_TARGET != HWY_AVX2
  T padded[lanes<T>];
  for (Index j = 0; j < lanes<T>; ++j) padded[j] = j < count ? from[j] : 0;
  return hn::LoadU(d, padded);
#else
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#endif
}

template <class T>
HWY_INLINE void store_first(hn::Vec<hn::ScalableTag<T>> values, T* to, Index count) {
  const hn::ScalableTag<T> d;
  if (count >= lanes<T>) return hn::StoreU(values, d, to);
#if HWY_MEM_OPS_MIGHT_FAULT && HWY_TARGET != HWY_AVX2
  T padded[lanes<T>];
  hn::StoreU(values, d, padded);
  for (Index j = 0; j < lanes<T>; ++j) {
    if (j < count) to[j] = padded[j];
  }
#else
  hn::BlendedStore(values, hn::FirstN(d, count), d, to);
#endif
}

}  // namespace symnmf::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
