#pragma once

#include "symnmf/analysis/clustering.hpp"
#include "symnmf/analysis/rank.hpp"
#include "symnmf/solvers/solver.hpp"

namespace symnmf {

struct FactorOptions {
  Index k = 0;  ///< 0 chooses it from the spectrum, or takes the start's
  Index restarts = 1;
  SolverOptions solver;
  bool k_is_a_ceiling = false;  ///< clusters that are not distinct are merged, as when k is 0
  bool finest_level = false;    ///< a k that is chosen is the highest level, and stays
};

/// What a factorization may be given beside the matrix. All of it is optional.
struct FactorContext {
  std::vector<Exclusion> reasons;
  RankHints hints;
  /// A start. Its columns keep their numbers; otherwise clusters are numbered by size.
  In initial;
  const Checkpoint* checkpoint = nullptr;
  /// What S was made from. Labels then rest on the returns themselves.
  const Standardised* series = nullptr;
  /// Takes this market out of `series` instead of its own, and returns the new S.
  std::function<Operator&(In market)> rebuild;
  /// For a TPDM: the same instruments by rank correlation, to place those with few days in the
  /// tail.
  std::function<Standardised()> rank_correlation;
  /// Rough loadings, which stand in for the probe's first pass where k is given.
  std::function<Array<float>()> sketch;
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
  bool structured = true;                          ///< there are groups, beyond a market and noise
  std::vector<int> hollow_clusters;                ///< that chance would give as well
  std::vector<std::array<int, 2>> alike_clusters;  ///< pairs that are one cluster cut in two
  bool balanced_market = false;                    ///< whether `rebuild` was called
  bool labelled_on_series = false;                 ///< and not on the rows of H
};

/// S ≈ HHᵀ with H ≥ 0: probe, rank, solve, label, and mend clusters that are not distinct.
/// Collective.
Factorization factorize(Operator& s, const FactorOptions& options,
                        const FactorContext& context = {});

}  // namespace symnmf
