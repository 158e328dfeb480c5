#pragma once

#include "symnmf/core/view.hpp"

namespace symnmf {

/// to = factor·from, rounded to FP16. The result must lie within ±65504.
void narrow(In from, float factor, View<Half> to);
void widen(View<const Half> from, Out to);

/// Tensor cores want both inputs in FP16. A block keeps 22 bits there as two halves side by side,
/// [high | low], each padded with zeros to a multiple of 8 columns. factor·x must lie within
/// ±32768.
inline Index split_width(Index cols) { return 2 * round_up(cols, 8); }
void split_halves(In x, float factor, View<Half> halves);
/// out = factor·(high + low), for a product with split halves.
void join_halves(In halves, float factor, Out out);

}  // namespace symnmf
