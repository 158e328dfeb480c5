#pragma once

#include "symnmf/core/view.hpp"

namespace symnmf {

/// Whether multiply_unit_rows() rounds rows of up to 10,000 values to 16-bit integers, for speed.
bool rounds_unit_rows();
/// c = a·bᵀ for rows no longer than 1. Rounding leaves each entry off by about 1e-5.
void multiply_unit_rows(In a, In b, Out c);

}  // namespace symnmf
