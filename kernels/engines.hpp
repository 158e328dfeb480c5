#pragma once

// The product engines behind products.hpp. They are given operands with no zero dimension.

#include "symnmf/kernels/products.hpp"

namespace symnmf {

void simd_multiply(In a, In b, Out c, Product how);
/// c = a·bᵀ in 16-bit integers, for rows no longer than 1.
void simd_multiply_pairs(In a, In b, Out c);
/// c += aᵀb, passing over the zeros of a.
void simd_add_sparse_product(In a, In b, Out c);
/// result = aᵀb
void simd_gram(In a, In b, View<double> result, Sums sums);

template <class Input, class Sum>
void team_multiply(View<const Input> a, View<const Input> b, View<Sum> c, Product how);

}  // namespace symnmf
