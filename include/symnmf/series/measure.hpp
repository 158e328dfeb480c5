#pragma once

#include <string>
#include <vector>

#include "symnmf/kernels/elementwise.hpp"
#include "symnmf/kernels/rows.hpp"
#include "symnmf/series/series.hpp"

namespace symnmf {

enum class Measure { spearman, pearson, tpdm };
constexpr auto names_of(Measure) { return std::array{"spearman", "pearson", "tpdm"}; }

enum class Market { remove, keep };
constexpr auto names_of(Market) { return std::array{"remove", "keep"}; }

/// Whether a TPDM brings losses to a common scale by their ranks, or takes them as they are.
enum class TailMargins { ranks, raw };
constexpr auto names_of(TailMargins) { return std::array{"ranks", "raw"}; }

struct MeasureOptions {
  Measure measure = Measure::spearman;
  Market market = Market::remove;
  Transform transform = Transform::positive;
  double tail_index = 2;
  double tail_fraction = 0.10;
  TailMargins tail_margins = TailMargins::ranks;

  /// Whether S = ZZᵀ exactly.
  bool gram_form() const { return measure == Measure::tpdm || transform == Transform::identity; }
  /// The columns of Z, given the length of the series.
  Index columns(Index observations) const;
};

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
};

/// Collective.
Standardised standardise(const Comm& comm, const Series& series, Range time,
                         const MeasureOptions& options);

std::string describe(Exclusion reason);
/// An instrument needs this many returns in a stretch of the given length.
Index fewest_returns(Index observations);

}  // namespace symnmf
