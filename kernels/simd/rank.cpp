#include <hwy/contrib/sort/vqsort.h>

#include <bit>
#include <cmath>

#include "kernels/simd/simd.hpp"

namespace symnmf::simd {

// A key is the value's bits, made to sort like the value, above its position.
void rank(float* values, Index count, std::uint64_t* keys) {
  thread_local const hwy::Sorter sorter;
  Index present = 0;
  for (Index j = 0; j < count; ++j) {
    const auto bits = std::bit_cast<std::uint32_t>(values[j] + 0.0F);  // -0 ties with +0
    const std::uint32_t ordered = bits ^ (-(bits >> 31U) | 0x80000000U);
    keys[present] = std::uint64_t{ordered} << 32U | static_cast<std::uint64_t>(j);
    present += std::isnan(values[j]) ? 0 : 1;
  }
  sorter(keys, present, hwy::SortAscending());
  for (Index first = 0; first < present;) {
    Index last = first + 1;
    while (last < present && keys[last] >> 32U == keys[first] >> 32U) ++last;
    const float average = 0.5F * static_cast<float>(first + last + 1);
    for (; first < last; ++first) values[static_cast<std::uint32_t>(keys[first])] = average;
  }
}

}  // namespace symnmf::simd
