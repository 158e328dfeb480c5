#pragma once

// Instruments are put in the clusters of an earlier run, which are known by their mean returns.

#include "src/risk/regression.hpp"

namespace symnmf {

/// How a run measured dependence.
struct Recipe {
  MeasureOptions measure;
  Index overlap = 1;  ///< the days in each of its sums
};

struct Placement {
  std::vector<int> labels;  ///< -1 where no cluster fits
  std::vector<float> margins;
  std::vector<int> runners_up;
  std::vector<float> strengths;    ///< the correlation with the cluster's factor, or NaN
  std::vector<bool> outsiders;     ///< no closer to it than chance
  std::vector<History> histories;  ///< over the observations that the factors have
  std::vector<Exclusion> reasons;
  Index observations = 0;
};

/// The mean return of each cluster's members. Where the measure ignores signs, those that move
/// against their cluster are turned over first. Collective.
Factors oriented_factors(const Comm& comm, const Series& series, const MeasureOptions& measure,
                         const std::vector<int>& labels, Index k);

/// Puts each of this rank's instruments in the cluster whose factor it follows most closely, once
/// the factors' common move is taken out of both. Does not communicate.
Placement place_instruments(const Series& series, const Factors& factors, const Recipe& recipe);

}  // namespace symnmf
