#pragma once

#include "src/core/view.hpp"
#include "symnmf/choices.hpp"

namespace symnmf {

/// Tensor cores want FP16 rows to start at multiples of so many entries, and be padded to one.
constexpr Index half_alignment = 8;

/// to = factor·from, rounded to FP16. The result must lie within ±65504.
void narrow(In from, float factor, View<Half> to);
void widen(View<const Half> from, Out to);

/// c = factor·f(a·bᵀ), with FP32 sums, for the `cublas` engine alone. `factor` is a power of 4. The
/// product itself gives the positive part; the absolute value and the square take a sweep more.
void multiply_to_halves(View<const Half> a, View<const Half> b, Transform f, float factor,
                        View<Half> c);
/// totals[i] += Σⱼ x(i, j)², for aligned rows.
void add_row_squares(View<const Half> x, View<double> totals);

/// Tensor cores want both inputs in FP16. A block keeps 22 bits there as two halves side by side,
/// [high | low], each padded with zeros. Each column is scaled into range by its sum of squares.
inline Index split_width(Index cols) { return 2 * round_up(cols, half_alignment); }
void split_halves(In x, View<const double> column_squares, View<Half> halves);
/// out = high + low, for a product with split halves, at the scale of the block that was split.
void join_halves(In halves, View<const double> column_squares, Out out);

}  // namespace symnmf
