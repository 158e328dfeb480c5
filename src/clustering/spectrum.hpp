#pragma once

// The leading eigenvalues of a matrix, and where they show a gap. All calls are collective.

#include "src/clustering/rank.hpp"

namespace symnmf {

constexpr Index first_probe_width = 32;
/// A ratio of neighbouring eigenvalues that real markets stay under.
constexpr double clear_gap = 2.5;
/// The last few of a probe have not converged, and can show no gap.
constexpr Index unsettled_eigenvalues = 4;

class Spectrum {
 public:
  /// `most` is the highest rank worth considering. With `exhausted`, S has no other eigenvalues.
  Spectrum(const Operator& s, const Subspace& probe, Index most, bool exhausted);

  /// Eigenvalue r over the size of the next, counting from 1.
  double ratio(Index r) const;
  /// The ranks from 2 up after which the eigenvalues drop clearly: by a large ratio, or onto a flat
  /// floor. The drop after the first is passed over, since a market makes it whatever lies behind.
  std::vector<Index> gaps() const;
  /// The last gap if no group can lie beyond it, else 0.
  Index final_gap() const;
  /// Whether these eigenvalues concern nearly all instruments, and not just some groups.
  bool covers_all(Range part) const;
  /// Whether the leading r are orthogonal to the mean, so that they stand for r + 1 centred groups.
  bool centred(Index r) const;

  std::vector<double> values;  ///< in the operator's units
  Index highest = 0;           ///< the last rank that can have a gap

 private:
  bool drops_onto_floor(Index r) const;
  bool rows_repeat(Index r) const;
  /// Whether a wide gap follows r, and the eigenvalues from there to `end` only tell how the
  /// members of the first r groups differ.
  bool varies_within(Index r, Index end) const;
  /// An instrument's share of a part is Σ λ·vᵢ² over it. These add up over the instruments.
  double sum_of_shares(Range part) const;
  double sum_of_products(Range a, Range b) const;
  /// The dependence that a part of the spectrum gives the instruments that it concerns.
  double dependence(Range part) const;

  const Comm& comm_;
  Array<float> scaled_;  ///< eigenvectors times the roots of their values
  double instruments_ = 0;
  std::vector<double> column_sums_;
  Small share_products_;  ///< for each pair of eigenvalues
};

/// Brings the probe to `width` columns, and spends up to `passes` more on its eigenvalues.
Spectrum look_at_spectrum(Operator& s, Subspace& probe, Index width, Index most, Index passes,
                          std::uint64_t seed);

/// What noise can reach among the eigenvalues after the first r, from their root mean square.
double noise_ceiling(Operator& s, const std::vector<double>& values, Index r);

/// Whether these leading eigenvalues, in S's true units, are flat and faint after the first, with
/// no drop after the k-th.
bool only_noise_follows_first(Operator& s, std::vector<double> values, Index k = 1);

/// Puts the final k among the levels, in place of those that only stood for it.
void settle_levels(RankChoice& choice);

}  // namespace symnmf
