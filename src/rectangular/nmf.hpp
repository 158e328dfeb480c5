#pragma once

// A ≈ W·Hᵀ with W, H ≥ 0. Here H has a row for each column of A. All calls are collective.

#include "kernels/solvers/losses.hpp"
#include "src/io/output/checkpoint.hpp"
#include "src/rectangular/rectangle.hpp"

namespace symnmf {

struct NmfOptions {
  Index k = 1;
  Loss loss = Loss::mse;
  double width = 0;  ///< of the loss, from loss_width()
  double tolerance = 1e-5;
  Index max_iterations = 500;
  std::uint64_t seed = 0;
  std::array<FactorPenalty, 2> penalties = {};  ///< of W and of H
  std::array<const Rectangle*, 2> graphs = {};
  In start = {};  ///< a whole H
  bool hold_h = false;
  const Checkpoint* checkpoint = nullptr;
  In start_w = {};      ///< this rank's rows, to go with `start`
  bool scaled = false;  ///< the penalties depend on the scale of the factors
  double power = 0;     ///< of a Tweedie loss
};

struct Misfit {
  double loss = 0;
  double squares = 0;
};

struct NmfFit {
  Array<float> w;  ///< this rank's rows
  Array<float> h;  ///< whole
  Misfit misfit;
  double objective = 0;
  std::vector<double> history;  ///< the objective at each iteration
  bool converged = false;
  Array<float> dispersions;  ///< of this rank's rows, if the loss has them
};

/// The default LossRule::width. It needs the facts' logarithms, unless the loss can imply zeros.
double loss_width(Loss loss, const EntryFacts& facts);

bool is_mostly_level(const EntryFacts& facts);
/// W and H from the leading singular triplets of `a`, which is of `source`.
NmfFit start_from_triplets(const Rectangle& a, const RowSource& source, NmfOptions options);
/// `a` may have implied zeros only if the loss can count them.
NmfFit fit_nmf(const Rectangle& a, const NmfOptions& options);
/// Over the entries that `a` has.
Misfit misfit_of(const Rectangle& a, const NmfFit& fit, const NmfOptions& options);
/// Pearson's estimate of φ, where a Tweedie loss takes the variance to be φ·pᵖᵒʷᵉʳ.
double tweedie_dispersion(const Rectangle& a, const NmfFit& fit, const NmfOptions& options);

}  // namespace symnmf
