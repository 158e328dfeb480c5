#pragma once

#include "symnmf/solvers/solver.hpp"

namespace symnmf {

std::unique_ptr<Method> subspace_method(Operator& s, Index k, const SolverOptions& options);
std::unique_ptr<Method> adagrad_method(Operator& s, Index k, const SolverOptions& options);
std::unique_ptr<Method> svrg_method(Operator& s, Index k, const SolverOptions& options);
std::unique_ptr<Method> adaptgrow_method(Operator& s, Index k, const SolverOptions& options);
std::unique_ptr<Method> kmeans_method(Operator& s, Index k, const SolverOptions& options);

/// Rotates the leading Ritz vectors toward the non-negative orthant. Costs no pass.
void spectral_start(const Comm& comm, const Subspace& space, Out h);

struct Fit {
  double model_squares = 0;  ///< ‖HHᵀ‖² over the entries that are fitted
  double projected = 0;      ///< the norm of the projected gradient
  double residual = 0;       ///< the same over ‖SH‖
};
/// Sets gradient = H(HᵀH) − SH, less what hidden entries add to it.
Fit measure_fit(Operator& s, In h, In sh, const Penalty& penalty, float floor, Out gradient);

}  // namespace symnmf
