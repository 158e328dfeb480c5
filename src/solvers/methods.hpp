#pragma once

#include <cmath>

#include "src/solvers/solver.hpp"

namespace symnmf {

/// What the rest of the library must know of a solver.
struct SolverTraits {
  std::unique_ptr<Method> (*make)(Operator& s, Index k, const SolverOptions& options);
  double default_passes = HUGE_VAL;
  bool refines_probe = false;  ///< its start is only as good as the probe
  bool fits_loadings = true;   ///< else it finds labels alone: no penalties, no hidden entries
  /// Row-sharded columns that it holds for each cluster, the probe's included.
  double columns_a_cluster = 15;
};

template <class Kind>
std::unique_ptr<Method> construct(Operator& s, Index k, const SolverOptions& options) {
  return std::make_unique<Kind>(s, k, options);
}

#define SYMNMF_DECLARE(name) extern const SolverTraits name##_solver;
SYMNMF_SOLVERS(SYMNMF_DECLARE)
#undef SYMNMF_DECLARE

const SolverTraits& traits_of(Solver solver);

/// With fewer, the small matrices of the solver's model cost next to nothing.
constexpr Index many_clusters = 32;

/// l1·ΣH + l2·‖H‖²/2
double penalty_of(const Comm& comm, const Penalty& penalty, In h);

/// Rotates the leading Ritz vectors toward the non-negative orthant. Costs no pass.
void spectral_start(const Operator& s, const Subspace& space, Out h);

struct Optimality {
  double model_squares = 0;  ///< ‖HHᵀ‖² over the entries that are fitted
  double projected = 0;      ///< the norm of the projected gradient
  double residual = 0;       ///< the same over ‖SH‖
};
/// Sets gradient = H(HᵀH) − SH, less what hidden entries add to it.
Optimality measure_optimality(Operator& s, In h, In sh, const Penalty& penalty, float floor,
                              Out gradient);

}  // namespace symnmf
