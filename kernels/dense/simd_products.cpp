// Cache blocking and threading around the SIMD micro-kernel.

#include <algorithm>
#include <vector>

#include "kernels/dense/engines.hpp"
#include "kernels/runtime/kokkos.hpp"
#include "kernels/runtime/workspace.hpp"
#include "kernels/simd/simd.hpp"
#include "kernels/simd/thread_buffer.hpp"

namespace symnmf {
namespace {

/// Floats of packed panels that a thread reuses from L2: a third of the smallest common one.
constexpr Index panel_floats = 40 << 10;
/// Floats packed at once, shared by all threads.
constexpr Index packed_floats = 1 << 20;
constexpr Index widest_block = 128;
constexpr Index deepest_run = 1024;
/// A transposed operand costs a cache line for each step of depth.
constexpr Index transposed_run = 128;
constexpr Index task_rows = 20 * simd::row_multiple;
/// Rows that a Gram matrix sums in FP32 before it adds them in FP64.
constexpr Index fp32_rows = 512;

void add_gram_exact(In a, In b, View<double> total) {
  const Index run = transposed_run / 2;
  auto* panels = thread_buffer<double, 0>(run * simd::padded(b.cols));
  auto* wide = thread_buffer<double, 1>(run * a.cols);
  for_pieces({0, a.rows}, run, [&](Range r) {
    simd::pack(b.slice(r), false, panels);
    for (Index i = 0; i < r.size(); ++i) simd::widen(&a(r.begin + i, 0), wide + i * a.cols, a.cols);
    simd::add_transposed_product({wide, r.size(), a.cols, a.cols}, panels, total);
  });
}

void add_gram_runs(In a, In b, View<double> total) {
  auto* panels = thread_buffer<float, 0>(transposed_run * simd::padded(b.cols));
  const Out part{thread_buffer<float, 1>(total.size()), a.cols, b.cols, b.cols};
  for_pieces({0, a.rows}, fp32_rows, [&](Range summed) {
    for_pieces(summed, transposed_run, [&](Range r) {
      simd::pack(b.slice(r), false, panels);
      simd::multiply(a.slice(r), simd::Operand::transposed, panels, part, r.begin > summed.begin);
    });
    for (Index at = 0; at < total.size(); ++at) total.data[at] += part.data[at];
  });
}

/// c (+)= op(a)·op(b) for a block of b that is small enough to pack whole.
void multiply_block(In a, In b, Out c, Product how, simd::Operand form, Index run) {
  const Index depth = how.transpose_a ? a.rows : a.cols;
  const Index width = simd::padded(c.cols);
  float* const panels = workspace().panels.workspace("packed panels", depth, width).data;
  Kokkos::parallel_for("pack panels", HostLoop(0, ceil_div(depth, run)), [=](Index piece) {
    const Range r = Range{piece * run, (piece + 1) * run}.within({0, depth});
    simd::pack(how.transpose_b ? b.columns(r) : b.slice(r), how.transpose_b,
               panels + r.begin * width);
  });
  const Index share = round_up(ceil_div(c.rows, Host().concurrency()), simd::row_multiple);
  const Index height = std::min(task_rows, share);
  Kokkos::parallel_for("multiply panels", HostLoop(0, ceil_div(c.rows, height)), [=](Index task) {
    const Range rows = Range{task * height, (task + 1) * height}.within({0, c.rows});
    for_pieces({0, depth}, run, [&](Range r) {
      simd::multiply(how.transpose_a ? a.slice(r).columns(rows) : a.slice(rows).columns(r), form,
                     panels + r.begin * width, c.slice(rows), how.add || r.begin > 0);
    });
  });
}

void multiply_blocks(In a, In b, Out c, Product how, simd::Operand form) {
  const Index depth = how.transpose_a ? a.rows : a.cols;
  const Index width = simd::padded(ceil_div(c.cols, ceil_div(c.cols, widest_block)));
  const Index run =
      how.transpose_a ? transposed_run : std::min(deepest_run, panel_floats / width / 16 * 16);
  for_pieces({0, c.cols}, width, [&](Range cols) {
    const In block = how.transpose_b ? b.slice(cols) : b.columns(cols);
    Product piece = how;
    for_pieces({0, depth}, packed_floats / width / run * run, [&](Range r) {
      multiply_block(how.transpose_a ? a.slice(r) : a.columns(r),
                     how.transpose_b ? block.columns(r) : block.slice(r), c.columns(cols), piece,
                     form, run);
      piece.add = true;
    });
  });
}

In in_pairs(In x, Array<float>& space) {
  const Index pairs = ceil_div(x.cols, 2);
  const Out result = space.workspace("rows in 16 bits", x.rows, simd::padded(pairs) | 16);
  Kokkos::parallel_for("round to pairs", HostLoop(0, x.rows),
                       [=](Index i) { simd::round_to_pairs(&x(i, 0), &result(i, 0), x.cols); });
  return result.columns({0, pairs});
}

}  // namespace

void simd_multiply(In a, In b, Out c, Product how) {
  multiply_blocks(a, b, c, how, how.transpose_a ? simd::Operand::transposed : simd::Operand::rows);
}

void simd_multiply_pairs(In a, In b, Out c) {
  multiply_blocks(in_pairs(a, workspace().left_pairs), in_pairs(b, workspace().right_pairs), c,
                  {.transpose_b = true}, simd::Operand::pairs);
}

void simd_add_sparse_product(In a, In b, Out c) {
  struct Term {
    Index from;
    Index to;
    float factor;
  };
  std::vector<Term> terms;
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < a.cols; ++j) {
      if (a(i, j) != 0) terms.push_back({i, j, a(i, j)});
    }
  }
  const Index width =
      std::max<Index>(simd::padded(2 * panel_floats / c.rows), 512);  // c's part stays in L2
  Kokkos::parallel_for("sparse sketch", HostLoop(0, ceil_div(c.cols, width)), [&](Index piece) {
    const Range cols = Range{piece * width, (piece + 1) * width}.within({0, c.cols});
    // The terms of one row each fetch their share of the next row.
    for (std::size_t at = 0; at < terms.size(); ++at) {
      const Term& term = terms[at];
      const float* next = &b(terms[std::min(at + 2, terms.size() - 1)].from, cols.begin);
      simd::add_scaled(&b(term.from, cols.begin), term.factor, &c(term.to, cols.begin), cols.size(),
                       next + at % 2 * (cols.size() / 2));
    }
  });
}

// Threads split the rows and their sums are added in order, so a run repeats bit for bit.
void simd_gram(In a, In b, View<double> result, Sums sums) {
  const Index parts = std::min<Index>(Host().concurrency(), ceil_div(a.rows, fp32_rows));
  const Index height = round_up(ceil_div(a.rows, parts), fp32_rows);
  const View<double> partial = workspace().rows.workspace("Gram parts", parts, result.size());
  Kokkos::parallel_for("Gram parts", HostLoop(0, parts), [=](Index part) {
    const Range rows = Range{part * height, (part + 1) * height}.within({0, a.rows});
    const View<double> total{&partial(part, 0), a.cols, b.cols, b.cols};
    std::fill_n(total.data, total.size(), 0.0);
    (sums == Sums::exact ? add_gram_exact : add_gram_runs)(a.slice(rows), b.slice(rows), total);
  });
  std::copy_n(partial.data, result.size(), result.data);
  for (Index part = 1; part < parts; ++part) {
    for (Index at = 0; at < result.size(); ++at) result.data[at] += partial(part, at);
  }
}

}  // namespace symnmf
