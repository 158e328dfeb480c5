#pragma once

#include <type_traits>

#include "symnmf/types.hpp"

#ifdef __CUDACC__
#define SYMNMF_PORTABLE __host__ __device__ inline
#else
#define SYMNMF_PORTABLE inline
#endif

namespace symnmf {

SYMNMF_PORTABLE Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
SYMNMF_PORTABLE Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

/// The half-open interval [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  SYMNMF_PORTABLE Index size() const { return end - begin; }
  SYMNMF_PORTABLE bool empty() const { return end <= begin; }
  SYMNMF_PORTABLE bool contains(Index i) const { return begin <= i && i < end; }
  SYMNMF_PORTABLE Range shifted(Index by) const { return {begin + by, end + by}; }
  /// The part inside `outer`: empty, but still inside it, when the two do not meet.
  SYMNMF_PORTABLE Range within(Range outer) const { return {outer.clamp(begin), outer.clamp(end)}; }
  SYMNMF_PORTABLE Index clamp(Index i) const { return i < begin ? begin : (i > end ? end : i); }
};

/// Calls `visit(Range)` on consecutive pieces of `whole`, each at most `step` long.
template <class Visit>
void for_pieces(Range whole, Index step, const Visit& visit) {
  for (Index at = whole.begin; at < whole.end; at += step) visit(Range{at, whole.clamp(at + step)});
}

/// A row-major block that someone else owns: in device memory, unless a function says "host".
template <class T>
struct View {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index stride = 0;

  SYMNMF_PORTABLE T& operator()(Index i, Index j) const { return data[i * stride + j]; }
  /// Entry i of a column vector.
  SYMNMF_PORTABLE T& operator[](Index i) const { return data[i * stride]; }
  SYMNMF_PORTABLE View slice(Range r) const {
    return {data + r.begin * stride, r.size(), cols, stride};
  }
  SYMNMF_PORTABLE View columns(Range c) const { return {data + c.begin, rows, c.size(), stride}; }
  SYMNMF_PORTABLE Index size() const { return rows * cols; }
  SYMNMF_PORTABLE bool contiguous() const { return stride == cols || rows <= 1; }
  /// The same memory as a contiguous block of another shape, which must not be larger.
  SYMNMF_PORTABLE View reshaped(Index new_rows, Index new_cols) const {
    return {data, new_rows, new_cols, new_cols};
  }

  template <class U, class = std::enable_if_t<std::is_same_v<U, const T> && !std::is_const_v<T>>>
  SYMNMF_PORTABLE operator View<U>() const {
    return {data, rows, cols, stride};
  }
};

using In = View<const float>;
using Out = View<float>;

/// The bits of an IEEE binary16 number.
using Half = std::uint16_t;

}  // namespace symnmf
