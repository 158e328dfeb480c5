#pragma once

#include <optional>

#include "src/clustering/labels/centres.hpp"
#include "src/clustering/labels/closeness.hpp"
#include "src/clustering/labels/labels.hpp"

namespace symnmf {

/// Spherical k-means on a Z that only ever passes by in pieces. The first pass measures it against
/// the clusters of a few landmarks, and each later one against those of the pass before.
class Placing {
 public:
  /// `instruments` are the rows of `landmarks`, and `labels` this rank's of those. Collective.
  Placing(const Comm& comm, const Partition& rows, const std::vector<Index>& instruments,
          const Standardised& landmarks, const std::vector<int>& labels, Index k);

  void measure(Range local, const Standardised& piece);
  /// Ends a pass, and returns whether the centres have hardly turned. Collective.
  bool end_pass();

  /// Labels by closeness. Collective.
  Clustering clustering(Array<float> loadings) const;
  /// Sets strengths and outsiders, for labels from here or from elsewhere. Collective.
  void judge(Clustering& clustering) const;

 private:
  const Comm& comm_;
  Index k_;
  Index days_;
  bool ignores_signs_;
  Array<float> market_;
  std::vector<double> market_shares_;  ///< of each cluster
  Small sums_;                         ///< those in `centres_`
  Small next_sums_;
  std::optional<Centres> centres_;

  /// For this rank's rows.
  std::vector<int> labels_;
  std::vector<float> weights_;  ///< in the centres: negative for a row that counts upside down
  std::vector<int> observations_;
  Array<float> closeness_;
  Array<float> market_correlations_;
};

}  // namespace symnmf
