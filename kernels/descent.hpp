#pragma once

// The small steps of the descent on a model. As kernels, they spare the host a wait for each.

#include "symnmf/core/view.hpp"

namespace symnmf {

/// out(i, j) = weights[i] · sums(i, j)
void weigh_sums(In weights, View<const double> sums, Out out);
/// A bound on the curvature along each column, from the sums of |G| for G = ZᵀZ.
void bound_curvature(View<const double> g, double added, Out curvature);
/// out(i, j) = x(chosen[i], j)
void take_rows(In x, View<const int> chosen, Out out);
/// out(i, j) = x(rows[i], cols[j])
void take_block(In x, View<const int> rows, View<const int> cols, Out out);
/// out(chosen[i], j) = x(i, j)
void put_rows(In x, View<const int> chosen, Out out);

}  // namespace symnmf
