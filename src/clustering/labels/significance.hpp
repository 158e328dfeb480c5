#pragma once

// What noise and the market alone would give, and so which members and clusters are real.

#include "src/clustering/labels/closeness.hpp"

namespace symnmf {

/// The largest eigenvalue that noise gives a correlation matrix, after Marchenko and Pastur.
double noise_edge(Index instruments, Index observations);

/// A correlation in standard errors, after Fisher.
double score_of(double correlation, double observations);
/// The score that the closest of k unrelated clusters passes about one time in forty.
double significant_score(Index k);

struct Evidence {
  /// For each of this rank's rows.
  std::vector<int> labels;
  std::vector<float> closeness;  ///< to its own cluster
  std::vector<float> margins;
  std::vector<float> market_correlations;
  std::vector<float> market_weights;
  std::vector<int> observations;
  std::vector<bool> confirmed;

  /// With the market removed.
  Small summed_closeness;  ///< (c, d): of c's members to d
  Small centres;           ///< their correlations

  Index instruments = 0;
  Index days = 0;
};

/// Collective.
Relations test_significance(const Comm& comm, const Evidence& evidence);

}  // namespace symnmf
