#pragma once

// Dense products by cuBLAS and cuBLASLt, queued on the stream given to start_blas(). Each matrix
// spans fewer than 2³¹ elements, and FP16 rows start at multiples of 16 bytes.

#include <string>

#include "kernels/dense/products.hpp"

namespace symnmf::cuda {

void start_blas(void* stream);
void stop_blas() noexcept;
std::string blas_version();

void multiply(In a, In b, Out c, Product how);
void multiply(View<const Half> a, View<const Half> b, Out c, Product how);
/// Cuts a and b into equal runs of rows, one for each row of `parts`. That row gets its run's aᵀb.
void multiply_runs(In a, In b, Out parts);
/// c = factor·a·bᵀ or, with `positive_part`, the larger of that and 0. Sums are FP32.
void multiply_to_halves(View<const Half> a, View<const Half> b, float factor, bool positive_part,
                        View<Half> c);

}  // namespace symnmf::cuda
