#pragma once

// One function a measure. Each fills z, reasons, histories and lengths, and returns the totals of
// Z's days as they were before any market removal, with rows weighted by market_weight().

#include "src/series/market.hpp"

namespace symnmf {

DayTotals correlation_rows(const Comm& comm, const Series& series, Range time,
                           const MeasureOptions& options, Standardised& result);
DayTotals tail_rows(const Comm& comm, const Series& series, Range time,
                    const MeasureOptions& options, Standardised& result);

/// Gives unit rows the squared length seen[i] / block.cols, and adds them to the totals. Every day
/// then weighs the same in every row, so that rows are not alike for sharing few days.
void weigh_rows(Range rows, const std::vector<int>& seen, View<const Exclusion> reasons, Out block,
                Standardised& result, DayTotals& totals);

}  // namespace symnmf
