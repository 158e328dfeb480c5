#pragma once

// The leading eigenvalues of a matrix, and where they show a gap. All calls are collective.

#include "symnmf/analysis/rank.hpp"

namespace symnmf {

class Spectrum {
 public:
  /// `most` is the highest rank worth considering. With `exhausted`, S has no other eigenvalues.
  Spectrum(const Operator& s, const Subspace& probe, Index most, bool exhausted);

  /// Eigenvalue r over the size of the next, counting from 1.
  double ratio(Index r) const;
  /// The ranks from 2 up after which the eigenvalues drop clearly: by a large ratio, or onto a flat
  /// floor. The drop after the first is passed over, since a market makes it whatever lies behind.
  std::vector<Index> gaps() const;
  /// Whether the gap after r is so wide, and what follows so faint, that no group can lie beyond.
  bool ends_at(Index r) const;
  /// Whether these eigenvalues concern nearly all instruments, and not just some groups.
  bool covers_all(Range part) const;
  /// Whether the leading r are orthogonal to the mean, so that they stand for r + 1 centred groups.
  bool centred(Index r) const;

  std::vector<double> values;  ///< in the operator's units
  Index highest = 0;           ///< the last rank that can have a gap

 private:
  /// With sᵢ = Σ λ·vᵢ² over the part: Σs and Σs².
  std::array<double, 2> shares(Range part) const;
  /// The dependence that a part of the spectrum gives the instruments that it concerns.
  double dependence(Range part) const;

  const Comm& comm_;
  Array<float> scaled_;  ///< eigenvectors times the roots of their values
  double instruments_ = 0;
};

/// What noise can reach among the eigenvalues after the first r, from their root mean square. For
/// independent entries the top is twice that, and for correlations with n ≤ T up to 2.8 times.
double noise_ceiling(Operator& s, const std::vector<double>& values, Index r);

/// Whether these leading eigenvalues, in S's true units, are flat and faint after the first.
bool only_noise_follows_first(Operator& s, std::vector<double> values);

/// Puts the final k among the levels, in place of those that only stood for it.
void settle_levels(RankChoice& choice);

}  // namespace symnmf
