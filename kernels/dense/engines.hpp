#pragma once

// The product engines behind products.hpp. They are given operands with no zero dimension.

#include "kernels/dense/products.hpp"

namespace symnmf {

void simd_multiply(In a, In b, Out c, Product how);
/// c = a·bᵀ in 16-bit integers, for rows no longer than 1.
void simd_multiply_pairs(In a, In b, Out c);
/// c += aᵀb, passing over the zeros of a.
void simd_add_sparse_product(In a, In b, Out c);
/// result = aᵀb
void simd_gram(In a, In b, View<double> result, Sums sums);

template <class Input>
void team_multiply(View<const Input> a, View<const Input> b, Out c, Product how);
/// Cuts a and b into runs of rows, one for each row of `parts`. That row gets its run's aᵀb.
void team_multiply_runs(In a, In b, View<double> parts);

}  // namespace symnmf
