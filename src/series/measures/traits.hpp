#pragma once

// What a measure provides. One that is a correlation needs only `score`.

#include "src/series/market.hpp"

namespace symnmf {

/// These serve every measure that is a correlation of scores.
DayTotals correlation_rows(const Comm& comm, const Series& series, Range time,
                           const MeasureOptions& options, Standardised& result);
void find_market(const Comm& comm, const Series& series, Range time, const MeasureOptions& options,
                 Standardised& result);

struct MeasureTraits {
  /// Turns a block of returns, a row an instrument, into the scores that are correlated. A gap is
  /// NaN, and stays so.
  void (*score)(const Series& series, Out block) = nullptr;
  /// Fills z, reasons, histories, seen and lengths. Returns the totals of Z's days before any
  /// market removal, with rows weighted by market_weight(). It makes the outline, unless `result`
  /// has one.
  decltype(&correlation_rows) make_rows = correlation_rows;
  /// Finds only what rows share, such as the market or the joint tail.
  decltype(&find_market) make_outline = find_market;
  /// If set, the measure keeps only so many days, those of the joint tail, and S = ZZᵀ.
  Index (*tail_days)(const MeasureOptions& options, Index observations) = nullptr;
  /// Whether it rests on large losses, so that a monitor watches its clusters for crashes.
  bool of_losses = false;
};

#define SYMNMF_DECLARE(name) extern const MeasureTraits name##_measure;
SYMNMF_MEASURES(SYMNMF_DECLARE)
#undef SYMNMF_DECLARE

const MeasureTraits& traits_of(Measure measure);

/// Sets the lengths of unit rows from the columns that they have seen, and adds them to the totals.
/// A day of a short history then weighs no more than one of a long history, so rows are not alike
/// for sharing their few days.
void weigh_rows(Range rows, std::vector<int> seen, View<const Exclusion> reasons, Out block,
                Standardised& result, DayTotals& totals);

}  // namespace symnmf
