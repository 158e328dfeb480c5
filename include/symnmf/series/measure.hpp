#pragma once

#include <string>
#include <vector>

#include "symnmf/core/choices.hpp"
#include "symnmf/kernels/elementwise.hpp"
#include "symnmf/kernels/rows.hpp"
#include "symnmf/series/series.hpp"

namespace symnmf {

/// S = f(ZZᵀ). A row of Z is zero if its instrument is left out. Otherwise it has unit length or,
/// if it sees under nine tenths of Z's columns, the root of that share.
struct Standardised {
  Partition rows;
  Array<float> z;
  Transform transform = Transform::identity;
  std::vector<Exclusion> reasons;  ///< for this rank's rows
  Index active = 0;                ///< instruments not left out, on all ranks
  double mean_dependence = 0;      ///< between distinct instruments, before market removal and f

  /// For this rank's rows.
  Array<History> histories;
  Array<int> seen;  ///< columns of Z, or moves if stale; 0 for a row that is left out
  Array<float> lengths;
  Array<float> market_correlations;
  Array<float> market;   ///< the row that was removed, if one was
  bool complete = true;  ///< every row of every rank sees all columns, or none
  Index neighbours = 0;  ///< with that transform, the option of that name

  /// Of a TPDM: the observation behind each column of Z, and its weight.
  std::vector<int> tail_days;
  std::vector<float> tail_weights;
};

/// Collective.
Standardised standardise(const Comm& comm, const Series& series, Range time,
                         const MeasureOptions& options);

std::string describe(Exclusion reason);
/// An instrument needs this many returns in a stretch of the given length.
Index fewest_returns(Index observations);

}  // namespace symnmf
