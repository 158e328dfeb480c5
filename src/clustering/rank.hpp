#pragma once

#include <vector>

#include "src/matrix/source.hpp"
#include "src/solvers/subspace.hpp"

namespace symnmf {

enum class RankRule {
  given,
  gap,
  marchenko_pastur,
  one_factor,
  cross_validation,
  hierarchy,
  finest
};
constexpr auto names_of(RankRule) {
  return std::array{"given",     "gap",   "marchenko-pastur", "one-factor", "cross-validation",
                    "hierarchy", "finest"};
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
  bool is_final = false;  ///< the gap is so wide that no group can lie beyond it
};

struct EdgeCount {
  Index count = 0;
  double edge = 0;
  std::vector<Index> levels;  ///< at the gaps of the same spectrum
  Index faint_count = 0;      ///< over the edge of only the variance that they leave
};

/// How many eigenvalues of the source's plain rank correlation stand above its noise. Collective.
EdgeCount count_above_edge(const SeriesSource& source);

/// Fills `probe` as far as it is empty, and finds the last gap above the noise. `series` is null
/// for a stored matrix. Collective.
RankChoice choose_rank(Operator& s, Subspace& probe, SeriesSource* series, std::uint64_t seed);
/// Throws if there are fewer instruments than clusters.
void require_rank_within(Index k, Index instruments);

std::string describe(const RankChoice& choice);

}  // namespace symnmf
