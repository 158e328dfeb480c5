// A key is a value's level, which rises with it, above its position. Levels are spread so evenly
// that few values share one, and so 32 bits do for a history of decades.

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "kernels/simd/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/rank.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "kernels/simd/partial_vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace symnmf::simd::HWY_NAMESPACE {

using Floats = hn::ScalableTag<float>;

/// The sum of term(value) over the finite values.
template <class Term>
HWY_INLINE float finite_sum(const float* values, Index count, const Term& term) {
  const Floats d;
  auto sum = hn::Zero(d);
  for (Index j = 0; j < count; j += lanes<float>) {
    const auto value = load_first(values + j, count - j);
    const auto finite = hn::Lt(hn::Abs(value), hn::Set(d, 1e30F));
    sum = hn::Add(sum, hn::IfThenElseZero(hn::And(finite, hn::FirstN(d, count - j)), term(value)));
  }
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

/// A level is y / (|y| + the mean of |y|) for the centred value y, on a scale that ends under the
/// top level. That one is NaN's. Returns how many values are not NaN.
template <class Key>
HWY_INLINE Index make_keys(const float* values, Index count, int place_bits, Key* keys) {
  const Floats d;
  const auto one = hn::Set(d, 1);
  const float finite =
      std::max(finite_sum(values, count, [=](auto) HWY_ATTR { return one; }), 1.0F);
  const float mean = finite_sum(values, count, [](auto x) HWY_ATTR { return x; }) / finite;
  const auto distance = [=](auto x)
                            HWY_ATTR { return hn::Abs(hn::Sub(x, hn::Set(Floats(), mean))); };
  const float spread = finite_sum(values, count, distance) / finite + 1e-30F;
  const auto top = static_cast<float>((1 << std::min<int>(8 * sizeof(Key) - place_bits, 23)) - 1);
  int present = 0;
  for (int j = 0; j < count; ++j) {
    const float centred = values[j] - mean;
    const float far = std::copysign(1 - spread / (std::abs(centred) + spread), centred);
    const bool known = far == far;
    const auto level = static_cast<int>(known ? (far + 1) * (0.5F * (top - 1)) : top);
    keys[j] = static_cast<Key>(level) << place_bits | static_cast<Key>(j);
    present += known ? 1 : 0;
  }
  return present;
}

/// Ranks the values of one level, which follow `before` smaller ones.
template <class Key>
void rank_level(float* values, Key* begin, Key* end, Key place_mask, Index before) {
  const auto less = [=](Key a, Key b) { return values[a & place_mask] < values[b & place_mask]; };
  if (!std::is_sorted(begin, end, less)) std::sort(begin, end, less);
  for (Key* first = begin; first < end;) {
    Key* const last = std::find_if(first + 1, end, [&](Key key) { return less(*first, key); });
    const float average =
        0.5F * static_cast<float>(2 * before + (first - begin) + (last - begin) + 1);
    for (; first < last; ++first) values[*first & place_mask] = average;
  }
}

template <class Key>
HWY_INLINE void rank_with(float* values, Index count) {
  thread_local const hwy::Sorter sorter;
  thread_local std::vector<Key> space;
  space.resize(count);
  Key* const keys = space.data();
  const auto place_bits = static_cast<int>(std::bit_width(static_cast<Key>(count - 1)));
  const Key place_mask = (Key{1} << place_bits) - 1;
  const Index present = make_keys(values, count, place_bits, keys);
  sorter(keys, count, hwy::SortAscending());
  const auto level_with_next = [&](Index at) { return (keys[at] ^ keys[at + 1]) <= place_mask; };
  for (Index first = 0; first < present;) {
    // Eight are read before any is written, since a load may have to wait for earlier stores.
    int level = first + 8 < present ? 0 : 1;
    if (level == 0) {
      for (Index at = first; at < first + 8; ++at) level |= level_with_next(at) ? 1 : 0;
    }
    if (level == 0) {
      std::array<Key, 8> eight{};
      std::copy_n(keys + first, 8, eight.begin());
      for (const Key key : eight) values[key & place_mask] = static_cast<float>(++first);
      continue;
    }
    Index last = first + 1;
    while (last < present && level_with_next(last - 1)) ++last;
    rank_level(values, keys + first, keys + last, place_mask, first);
    first = last;
  }
}

void rank_values(float* values, Index count) {
  count <= 8192 ? rank_with<std::uint32_t>(values, count) : rank_with<std::uint64_t>(values, count);
}

}  // namespace symnmf::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace symnmf::simd {

HWY_EXPORT(rank_values);

void rank(float* values, Index count) {
  if (count > 0) HWY_DYNAMIC_DISPATCH(rank_values)(values, count);
}

}  // namespace symnmf::simd
#endif
