#pragma once

#include "src/analysis/landmarks.hpp"

namespace symnmf {

/// What a WindowSource adds if its storage can be `sampled`. It then calls this instead of the
/// labeller that it is given.
struct SamplesWindows {
  virtual ~SamplesWindows() = default;
  /// The result has the labels and the loadings.
  std::function<const Clustering&(const Sampler&)> cluster_sample;
};

}  // namespace symnmf
