#pragma once

#include "src/core/view.hpp"
#include "symnmf/choices.hpp"

namespace symnmf {

/// Against a fixed basis B, with G = BᵀB and a row's products p with it, h minimises ½hGhᵀ − hpᵀ.
/// Members without columns are absent.
struct RowProblems {
  In gram;
  In products;
  In shifts = {};     ///< one row, taken from every p
  In own_grams = {};  ///< packed, and added to G for one row each
  In ridges = {};     ///< added to G's diagonal for one row each
  /// With own_grams, an entry keeps this share of its start, unless that is under `negligible`.
  float floor = 0;
  float negligible = 0;
};

/// Row-wise non-negative least squares, with the penalty. It starts from the `h` given, and ends
/// when no entry moves by over `tolerance` of the largest, or after so many sweeps.
void nonnegative_rows(const RowProblems& problems, const Penalty& penalty, float tolerance,
                      int most_sweeps, Out h);

}  // namespace symnmf
