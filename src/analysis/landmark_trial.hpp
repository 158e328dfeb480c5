#pragma once

// Whether a fit on more landmarks is better. The newcomers are the worst-fitted of all rows, and
// weigh far more among the landmarks than in S, so a lower error there would prove nothing.

#include "src/analysis/landmarks.hpp"

namespace symnmf {

struct LandmarkFit {
  std::unique_ptr<Landmarks> landmarks;
  Factorization fit;
  SolverOptions solver;
  Index number = 0;
};

struct TrialVerdict {
  bool finds_a_cluster = false;  ///< mostly of newcomers, which the earlier fit did not describe
  bool loses_a_cluster = false;  ///< a real one, whose column the newcomers took
};

/// `labels` are those of all instruments, and `loadings` this rank's, as extended from `now`.
/// Collective.
TrialVerdict judge_trial(const Sampler& sampler, const LandmarkFit& now, const LandmarkFit& trial,
                         const std::vector<int>& labels, In loadings);

}  // namespace symnmf
