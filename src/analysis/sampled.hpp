#pragma once

// S ≈ HHᵀ from a few of its columns: solve on landmarks, extend to every row, and add landmarks
// where rows fit badly. All calls are collective.

#include "src/analysis/error_estimate.hpp"

namespace symnmf {

struct SampleOptions {
  FactorOptions factor;
  Index landmarks = 0;  ///< that are drawn evenly; 0 for as many as the rank calls for
  In initial;           ///< this rank's rows of a start
  bool skip_diagonal = false;
  bool of_a_window = false;
};

/// Clusters the landmarks. The options are the caller's, with penalties scaled to their number.
using LandmarkSolver = std::function<Factorization(Landmarks&, const FactorOptions&)>;
Factorization factorize_landmarks(Landmarks& landmarks, const FactorOptions& options);

/// How a fit was sampled.
struct Sampling {
  Index landmarks = 0;
  Index added = 0;       ///< of those, for fitting badly or for a small cluster
  Index extensions = 0;  ///< passes over all instruments' dependences on landmarks
  ErrorEstimate error;
};

struct Sampled {
  Factorization fit;  ///< of all instruments, but for its history, spectrum and restarts
  Sampling sampling;
  std::vector<Exclusion> reasons;
  std::vector<History> histories;  ///< of a series
  Index solve = 0;                 ///< which call of the solver was kept, from 0
  std::vector<int> numbers;        ///< that its clusters now have
};

Sampled factorize_sampled(const Sampler& sampler, const SampleOptions& options,
                          const LandmarkSolver& solver = factorize_landmarks);

}  // namespace symnmf
