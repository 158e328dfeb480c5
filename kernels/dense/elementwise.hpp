#pragma once

#include <cstdint>

#include "kernels/runtime/array.hpp"
#include "src/core/view.hpp"
#include "symnmf/choices.hpp"

namespace symnmf {

void fill(Out x, float value);
void copy(In from, Out to);
void copy(View<const double> from, View<double> to);
Array<float> clone(In from);
void copy_transposed(In from, Out to);
/// out = α·x
void scale(float alpha, In x, Out out);
/// out = α·x + β·y
void combine(float alpha, In x, float beta, In y, Out out);
/// out(i, j) = factors[i] · x(i, j)
void scale_rows(In factors, In x, Out out);
/// out(i, j) = factors[j] · x(i, j)
void scale_columns(In x, In factors, Out out);
/// out(i, j) = x(i, chosen[j])
void take_columns(In x, View<const int> chosen, Out out);
void apply_transform(Transform f, Out x);
void clamp(Out x, float low, float high);

/// Row i of x gets the numbers of global row first_row + i.
void fill_gaussian(Out x, std::uint64_t seed, Index first_row);
/// One ±1 in each half of a row, and zeros.
void fill_sparse_signs(Out x, std::uint64_t seed, Index first_row);
/// In (0, 1), and independent of fill_gaussian's.
void fill_uniform(Out x, std::uint64_t seed, Index first_row);

/// A whole number under 2²⁴ from each entry's bits and its row's key, or 0 for NaN. Sums of these
/// are exact in FP64, so they do not depend on the order of rows.
void hash_entries(In x, View<const std::uint64_t> row_keys, Out hashes);

}  // namespace symnmf
