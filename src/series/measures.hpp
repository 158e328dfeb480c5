#pragma once

// One function a measure. Each fills z and reasons, and returns the column sums of Z as it was
// before any market removal.

#include "symnmf/series/measure.hpp"

namespace symnmf {

std::vector<double> correlation_rows(const Comm& comm, const Series& series, Range time,
                                     const MeasureOptions& options, Standardised& result);
std::vector<double> tail_rows(const Comm& comm, const Series& series, Range time,
                              const MeasureOptions& options, Standardised& result);

}  // namespace symnmf
