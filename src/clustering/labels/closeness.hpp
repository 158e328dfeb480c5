#pragma once

// Where instruments are compared with clusters: among their returns, in a stored S, or among the
// rows of H.

#include <memory>

#include "src/matrix/source.hpp"
#include "src/series/cluster_sums.hpp"
#include "src/series/measure.hpp"

namespace symnmf {

/// Labels for this rank's rows, and what was last measured of them.
struct Grouping {
  Index k = 0;
  std::vector<int> labels;
  Array<float> closeness;
};

/// How clusters stand to each other, with any market left in.
struct Relations {
  Small members;  ///< (c, d): the mean correlation of c's members with d's centre
  Small centres;  ///< the correlations between centres
  /// Clusters whose members follow them little more than chance would make them.
  std::vector<bool> hollow;
  /// Clusters that short histories made up, since those members fit other clusters almost as well.
  std::vector<bool> cohorts;
  std::vector<bool> outsiders;  ///< of this rank's rows
  /// The likeness from which two clusters are one cut in two. Neighbouring sectors of real markets
  /// reach about 0.7, and two halves of one cluster over 0.9.
  double alike_from = 0.85;
};

/// All calls are collective.
class Closeness {
 public:
  virtual ~Closeness() = default;
  /// Fills in the closeness of every row to each cluster.
  virtual void measure(Grouping& grouping) = 0;
  /// For the grouping that was measured last.
  virtual Relations relate(const Grouping& grouping) const = 0;
  /// Each row's correlation with the rest of its cluster.
  virtual std::vector<float> strengths(const Grouping& grouping) const;

  Array<float> active;          ///< positive for a row that takes a label
  std::vector<bool> confirmed;  ///< empty, or true for a row that is known to be in no cohort
};

/// One in which closeness is a correlation given the market, so that groupings have a score.
/// Only measure() takes the market again.
class RowSpace : public Closeness {
 public:
  /// As measure(), with all members weighing alike.
  virtual void measure_plainly(Grouping& grouping) = 0;
  /// Of that, each row's closeness to its own cluster and to one other.
  virtual std::array<std::vector<float>, 2> closeness_to(const std::vector<int>& labels, Index k,
                                                         const std::vector<int>& others);
  /// Each row's product with the weighted sum of its own cluster.
  virtual std::vector<float> own_products(const std::vector<int>& labels, Index k,
                                          const std::vector<float>& weights) = 0;
  /// Between the clusters that were measured last, given the market.
  virtual Small centre_correlations() const = 0;
  /// The market that a grouping calls for, if the one that Z lacks is mostly a single cluster.
  virtual Array<float> better_market(const Grouping& /*grouping*/) const { return {}; }
  /// Whether many rows count upside down. Their signs suit the first clusters, and no others.
  virtual bool turns_rows() const { return false; }

  std::vector<int> observations;  ///< the independent days behind each row's correlations
};

inline bool ignores_signs(const Standardised& series) {
  return series.transform == Transform::absolute || series.transform == Transform::squared;
}
inline bool ignores_signs(const MeasureOptions& options) {
  return !of_tails(options.measure) && ignores_signs(Standardised{.transform = options.transform});
}

/// `h` must outlive the result. Strengths take `diagonal` for every diagonal entry of S.
std::unique_ptr<Closeness> closeness_of_loadings(const Comm& comm, In h, double diagonal);
/// `series` must outlive the result. Where S ignores signs, `start` orients the rows.
std::unique_ptr<RowSpace> closeness_of_returns(const Comm& comm, const Standardised& series,
                                               const Grouping& start);
/// `h` and its relative `error` tell how noisy S is. `source` must outlive the result.
std::unique_ptr<RowSpace> closeness_in_matrix(Source& source, In h, double error);

std::vector<double> cluster_sizes(const Comm& comm, const std::vector<int>& labels, Index k);
/// The sums of some values of this rank's rows over each cluster.
std::vector<double> sums_by_cluster(const Comm& comm, const std::vector<int>& labels, Index k,
                                    const std::vector<double>& values);
/// The correlations between the rows of `centres`, and 0 for a row of zeros.
Small cosines(const Small& centres);
/// Each row's entry in its own cluster's column, or 0.
std::vector<float> own_entries(const std::vector<int>& labels, In scores);

}  // namespace symnmf
