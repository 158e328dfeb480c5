#pragma once

// How far clusters can be trusted, from fits on some of the days. All calls are collective.

#include <optional>

#include "symnmf/analysis/hierarchy.hpp"

namespace symnmf {

/// How a series was clustered, with the k that it ended at.
struct Refit {
  MeasureOptions measure;
  FactorOptions factor;
  std::optional<HierarchyOptions> tree;
  std::vector<SparseEntry> unknown;  ///< this rank's entries that are left out of the fit
  Storage storage = Storage::rows;
  std::filesystem::path scratch;
  Index landmarks = 0;
};

/// With fewer returns, a part of them is too little to fit or to score.
constexpr Index fewest_days_to_refit = 60;

struct Confidence {
  /// For this rank's instruments: the share of refits that give the same matched label, or NaN.
  std::vector<float> of_labels;
  /// For each cluster: its mean Jaccard index with its match.
  std::vector<double> of_clusters;
};

Confidence resample(const Comm& comm, const Series& series, const Refit& refit,
                    const std::vector<int>& labels, Index resamples);

/// The share of the variance beside the market that the rest of an instrument's group explains, in
/// the last days, which the clusters were fitted without.
struct HeldOutScores {
  Range days;
  double clusters = 0;
  std::optional<double> sectors;
};

HeldOutScores score_held_out(const Comm& comm, const Series& series, const Refit& refit,
                             const std::optional<std::vector<int>>& sectors);

}  // namespace symnmf
