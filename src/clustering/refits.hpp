#pragma once

// Confidence and held-out scores, from fits on some of the days. `settings` are those of the whole
// fit, with the k that it ended at. All calls are collective.

#include <optional>

#include "src/clustering/fit.hpp"

namespace symnmf {

/// With fewer returns, a part of them is too little to fit or to score.
constexpr Index fewest_days_to_refit = 60;

struct Confidence {
  /// For this rank's instruments: the share of refits that give the same matched label, or NaN. An
  /// outsider has 0.
  std::vector<float> of_labels;
  /// For each cluster: its mean Jaccard index with its match.
  std::vector<double> of_clusters;
};

Confidence resample(const SeriesSource& source, const FitSettings& settings,
                    const Clustering& clustering, Index resamples);

/// The share of the variance beside the market that the rest of an instrument's group explains, in
/// the last days, which the clusters were fitted without.
struct HeldOutScores {
  Range days;
  double clusters = 0;
  std::optional<double> sectors;
};

HeldOutScores score_held_out(const SeriesSource& source, const FitSettings& settings,
                             const std::optional<std::vector<int>>& sectors);

}  // namespace symnmf
