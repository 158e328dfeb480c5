#pragma once

// From a source of S to clusters. All calls are collective.

#include <optional>

#include "src/clustering/labels/labels.hpp"
#include "src/clustering/rank.hpp"
#include "src/solvers/solver.hpp"
#include "symnmf/tasks.hpp"

namespace symnmf {

/// Of the clusters at the finest level.
struct LevelLimits {
  Index most = 1024;
  Index most_within_broad = 1024;  ///< where they only divide broad clusters that are real
};

struct FitSettings {
  Index k = automatic_k;  ///< or cross_validated_k or finest_k; a start settles an automatic one
  Index restarts = 1;
  SolverOptions solver;
  std::optional<HierarchyOptions> tree;  ///< split in two, again and again, instead
  /// This rank's rows of a start. Its columns keep their numbers; otherwise clusters go by size.
  In initial;
  const Checkpoint* checkpoint = nullptr;
  Index landmarks = 0;  ///< of sampled storage; 0 for as many as the rank calls for
  LevelLimits limits = {};
  bool only_labels = false;  ///< of a refit or a window, which spares the checks behind a report
  bool of_a_window = false;  ///< which takes fewer landmarks
  /// Labels of this rank's rows to go on from, which also give the start if there is none.
  std::optional<std::vector<int>> start_labels = {};
  Inertia inertia = {};
  /// Labels from long before. Where a cluster parts in two, its old members keep the number.
  std::vector<const std::vector<int>*> older_labels = {};
  bool keeps_loadings = true;  ///< or else only the labels and the error are wanted

  bool has_start() const { return initial.cols > 0 || start_labels; }
  /// A window that goes on from the last one is not checked for faults, nor for outsiders.
  bool goes_on() const { return only_labels && start_labels; }

  /// fit() sets these itself.
  bool k_is_a_ceiling =
      false;  ///< clusters that are not distinct are merged, as when k is automatic
  bool stays_near_start = false;
  In sketch;  ///< rough loadings, which stand in for the probe's first pass
};

struct TreeNode {
  int parent = -1;
  int depth = 0;
  int cluster = -1;  ///< for a leaf, its number in the labels
  Index size = 0;
  double separation = 0;  ///< of the best split found, whether or not it was made
};

struct ValidationCurve {
  Index k = 0;
  std::vector<double> ranks;
  /// Squared errors over the squared entries, on the held-out entries and on the rest.
  std::vector<double> held_out_errors;
  std::vector<double> fitted_errors;
};

/// Of ‖S − HHᵀ‖² / ‖S‖².
struct ErrorEstimate {
  static constexpr double confidence = 0.99;
  double value = 0;
  double low = 0;
  double high = 0;
  Index pairs = 0;
};

struct Sampling {
  Index landmarks = 0;
  Index added = 0;  ///< of those, for fitting badly or for a small cluster
  ErrorEstimate error;
};

struct Factorization {
  Clustering clustering;
  RankChoice rank;
  double error = 1;  ///< ‖S − HHᵀ‖² / ‖S‖², or NaN if there were not two instruments to fit
  bool converged = false;
  Index iterations = 0;
  double passes = 0;  ///< over S, or over all instruments' dependences on landmarks
  double gap = 0;     ///< γ
  std::vector<double> eigenvalues;
  std::vector<Step> history;  ///< of the run that was kept
  /// For each run, its error and its ARI against the one that was kept.
  std::vector<double> restart_errors;
  std::vector<double> restart_agreement;
  bool structured = true;                          ///< there are groups, beyond a market and noise
  std::vector<int> hollow_clusters;                ///< that chance would give as well
  std::vector<std::array<int, 2>> alike_clusters;  ///< pairs that are one cluster cut in two
  bool balanced_market = false;     ///< it was taken again, with its largest cluster capped
  bool labelled_on_series = false;  ///< and not on the rows of H

  /// Of this rank's instruments. Only a series has histories.
  std::vector<Exclusion> reasons;
  std::vector<History> histories;
  /// Each only where it was asked for.
  ValidationCurve curve;
  std::vector<TreeNode> tree;  ///< the root first, and parents before children
  std::optional<Sampling> sampling;
};

/// S ≈ HHᵀ with H ≥ 0, and the labels that follow.
Factorization fit(Source& source, const FitSettings& settings);
inline Factorization fit(Source&& source, const FitSettings& settings) {
  return fit(source, settings);
}

/// A tolerance that leaves H near its start, and the error about 0.7% over its least.
constexpr double rough_tolerance = 0.05;

/// The usual lead of inertia: 0.14 for a year, and in proportion to the noise of a correlation.
inline double usual_lead(Index days) {
  constexpr double standard_errors = 2.2;  // stops nine tenths of real markets' monthly changes
  return standard_errors / std::sqrt(static_cast<double>(days));
}

/// Goes on from the labels in `settings.inertia`, whose clusters keep their numbers. It can be
/// told to `search` from a fresh start as well, and takes the clusters that are found there if
/// they are clearly better, or fill more numbers.
Factorization follow(SeriesSource& source, FitSettings settings, bool search);

}  // namespace symnmf
