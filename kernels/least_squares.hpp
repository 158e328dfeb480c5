#pragma once

#include "symnmf/core/choices.hpp"
#include "symnmf/core/view.hpp"

namespace symnmf {

/// Row-wise non-negative least squares against a fixed basis B, from G = BᵀB and each row's
/// products p with it: h minimises ½hGhᵀ − hpᵀ and the penalty. It starts from the `h` given, and
/// ends when no entry moves by `tolerance` of the largest, or after so many sweeps.
void nonnegative_rows(In gram, In products, const Penalty& penalty, float tolerance,
                      int most_sweeps, Out h);

}  // namespace symnmf
