#pragma once

// Sums over this rank's rows, all in FP64.

#include <vector>

#include "src/core/view.hpp"

namespace symnmf {

/// Σ a(i, j)·b(i, j)
double local_dot(In a, In b);
/// For each column, the sum of its entries or of their squares. NaN counts as zero.
std::vector<double> column_sums(In x, bool squared = false);
/// totals[i] += Σⱼ a(i, j)·b(i, j)
void add_row_dots(In a, In b, View<double> totals);
/// totals[j] += Σᵢ x(i, j), or its square, and NaN counts as zero.
void add_column_sums(In x, bool squared, View<double> totals);
void add_column_squares(In x, View<double> totals);
double local_sum(View<const double> column);
/// The largest absolute entry, or NaN if there is one.
float largest_size(In x);

struct Largest {
  double value = 0;
  Index row = -1;  ///< -1 when there are no rows
};
/// The row with the greatest squared length, which is the value.
Largest longest_row(In x);

}  // namespace symnmf
