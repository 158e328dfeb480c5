#pragma once

// The entrywise steps of NMF. An entry a of the matrix is NaN if it is missing, and p is its fit.

#include "symnmf/choices.hpp"

namespace symnmf {

/// A step under Kullback-Leibler keeps this share of every factor, and so of every p.
constexpr float divergence_floor = 0.5F;

struct LossRule {
  Loss loss = Loss::mse;
  /// Huber's δ, the ε within which an absolute error is rounded off, or the least p under KL.
  float width = 0;
  /// The entries that are not given are zeros. The caller then counts all as zeros, in closed form,
  /// and gets here only what each given entry differs by.
  bool zeros_implied = false;
};

/// Each entry's loss lies under ½·weight·p² − target·p and a constant, and touches that at its p.
/// `fits` become the targets.
void weigh_entries(In a, LossRule rule, Out fits, Out weights);
/// Two values: the loss, and the squared error.
void sum_losses(In a, In fits, LossRule rule, View<double> sums);

/// Place of (a, b) in a packed symmetric matrix.
SYMNMF_PORTABLE Index packed_at(Index a, Index b) {
  return a < b ? b * (b + 1) / 2 + a : a * (a + 1) / 2 + b;
}
/// Row i of `pairs` is xᵢᵀxᵢ, packed, and then zeros. Weights times these are Gram matrices.
void pair_products(In x, Out pairs);

}  // namespace symnmf
