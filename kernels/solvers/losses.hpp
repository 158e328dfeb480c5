#pragma once

// The entrywise steps of NMF. An entry a of the matrix is NaN if it is missing, and p is its fit.

#include "src/core/view.hpp"
#include "symnmf/choices.hpp"

namespace symnmf {

/// Under a likelihood, a step keeps this share of every factor, and so of every p.
constexpr float divergence_floor = 0.5F;

inline bool is_robust(Loss loss) { return loss == Loss::huber || loss == Loss::mae; }
inline bool is_likelihood(Loss loss) { return loss != Loss::mse && !is_robust(loss); }
inline bool is_tweedie(Loss loss) {
  return loss == Loss::gamma || loss == Loss::inverse_gaussian || loss == Loss::tweedie;
}
/// Such a loss takes dense rows, and a column with the r or the θ of each.
inline bool has_row_dispersions(Loss loss) { return loss == Loss::nb || loss == Loss::gp; }
/// Whether the zeros of a sparse matrix can be counted in closed form.
inline bool can_imply_zeros(Loss loss) { return loss == Loss::mse || loss == Loss::kl; }

struct LossRule {
  Loss loss = Loss::mse;
  /// Huber's δ, the ε within which an absolute error is rounded off, or a likelihood's least p.
  float width = 0;
  double power = 0;  ///< of a Tweedie loss; at 1 the loss is `kl`
  /// The entries that are not given are zeros. The caller then counts all as zeros, in closed form,
  /// and gets here only what each given entry differs by.
  bool zeros_implied = false;
};

/// Each entry's loss lies under ½·weight·p² − target·p and a constant, and touches that at its p.
/// `fits` become the targets.
void weigh_entries(In a, LossRule rule, In dispersions, Out fits, Out weights);
/// Two values: the loss, and the squared error. `space` has the shape of `a`.
void sum_losses(In a, In fits, LossRule rule, In dispersions, Out space, View<double> sums);
/// Moves each row's dispersion towards the one that minimises its loss. No loss rises.
void improve_dispersions(In a, In fits, LossRule rule, Out dispersions);
/// Pearson's statistic under a Tweedie loss: the sum of (a − p)²/pᵖᵒʷᵉʳ.
void sum_pearson(In a, In fits, LossRule rule, View<double> sum);

/// Place of (a, b) in a packed symmetric matrix.
SYMNMF_PORTABLE Index packed_at(Index a, Index b) {
  return a < b ? b * (b + 1) / 2 + a : a * (a + 1) / 2 + b;
}
/// Row i of `pairs` is xᵢᵀxᵢ, packed, and then zeros. Weights times these are Gram matrices.
void pair_products(In x, Out pairs);

}  // namespace symnmf
