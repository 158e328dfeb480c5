#pragma once

// One function a measure. Each fills z, reasons, histories, seen and lengths, and returns the
// totals of Z's days as they were before any market removal, with rows weighted by market_weight().
// It finds the market or the joint tail itself, unless `result` comes with one.

#include "src/series/market.hpp"

namespace symnmf {

DayTotals correlation_rows(const Comm& comm, const Series& series, Range time,
                           const MeasureOptions& options, Standardised& result);
DayTotals tail_rows(const Comm& comm, const Series& series, Range time,
                    const MeasureOptions& options, Standardised& result);

/// These only find the market or the joint tail, and keep no row.
void find_market(const Comm& comm, const Series& series, Range time, const MeasureOptions& options,
                 Standardised& result);
void find_tail(const Comm& comm, const Series& series, Range time, const MeasureOptions& options,
               Standardised& result);

/// Sets the lengths of unit rows from the columns that they have seen, and adds them to the totals.
/// A day of a short history then weighs no more than one of a long history, so rows are not alike
/// for sharing their few days.
void weigh_rows(Range rows, std::vector<int> seen, View<const Exclusion> reasons, Out block,
                Standardised& result, DayTotals& totals);

}  // namespace symnmf
