#pragma once

#include "symnmf/analysis/clustering.hpp"
#include "symnmf/analysis/rank.hpp"
#include "symnmf/solvers/solver.hpp"

namespace symnmf {

struct FactorOptions {
  Index k = 0;  ///< 0 chooses it from the spectrum, or takes the start's
  Index restarts = 1;
  SolverOptions solver;
};

/// What a factorization may be given beside the matrix. All of it is optional.
struct FactorContext {
  std::vector<Exclusion> reasons;
  RankHints hints;
  /// A start. Its columns keep their numbers; otherwise clusters are numbered by size.
  In initial;
  const Checkpoint* checkpoint = nullptr;
};

struct Factorization {
  Clustering clustering;
  RankChoice rank;
  double error = 1;  ///< ‖S − HHᵀ‖² / ‖S‖²
  bool converged = false;
  Index iterations = 0;
  double gap = 0;  ///< γ
  std::vector<double> eigenvalues;
  std::vector<Step> history;  ///< of the run that was kept
  /// For each run, its error and its ARI against the one that was kept.
  std::vector<double> restart_errors;
  std::vector<double> restart_agreement;
};

/// S ≈ HHᵀ with H ≥ 0: probe, rank, solve and label. Collective.
Factorization factorize(Operator& s, const FactorOptions& options,
                        const FactorContext& context = {});

}  // namespace symnmf
