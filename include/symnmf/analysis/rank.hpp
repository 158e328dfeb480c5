#pragma once

#include <functional>
#include <vector>

#include "symnmf/series/measure.hpp"
#include "symnmf/solvers/subspace.hpp"

namespace symnmf {

enum class RankRule { given, gap, marchenko_pastur, one_factor, cross_validation, hierarchy };
constexpr auto names_of(RankRule) {
  return std::array{"given",    "gap", "marchenko-pastur", "one-factor", "cross-validation",
                    "hierarchy"};
}

struct RankChoice {
  Index k = 0;
  RankRule rule = RankRule::given;
  /// The rank with the largest ratio of neighbouring eigenvalues, and that ratio.
  Index gap_rank = 0;
  double gap = 0;
  /// The best of the other ranks.
  Index runner_up = 0;
  double runner_up_gap = 0;
  double noise_edge = 0;  ///< Marchenko and Pastur's, if that rule was consulted
  std::vector<double> spectrum;
  Index spectral_k = 0;  ///< what the spectrum gave, before clusters that were not distinct merged
  /// In rising order: k, and other ranks at which the instruments fall into groups.
  std::vector<Index> levels;
};

struct EdgeCount {
  Index count = 0;
  double edge = 0;
  std::vector<Index> levels;  ///< at the gaps of the same spectrum
  Index faint_count = 0;      ///< over the edge of only the variance that they leave
};

/// What the series adds to the spectrum of S. A stored matrix has none of it.
struct RankHints {
  Index active = 0;
  Index columns = 0;  ///< of Z
  double mean_dependence = 0;
  /// k centred groups span k − 1 directions, so the gap of a signed matrix comes one early. The
  /// rule sees that in the eigenvectors, with or without this hint.
  bool lost_a_direction = false;
  std::function<EdgeCount()> count_above_edge;
};

/// The series must outlive the result.
RankHints rank_hints(const Comm& comm, const Series& series, Range time,
                     const MeasureOptions& options, const Standardised& standardised);

/// Fills the empty `probe`, and finds the last gap above the noise. Throws, showing the spectrum,
/// if a stored matrix has no gap. Collective.
RankChoice choose_rank(Operator& s, Subspace& probe, const RankHints& hints, std::uint64_t seed);

std::string describe(const RankChoice& choice);

}  // namespace symnmf
