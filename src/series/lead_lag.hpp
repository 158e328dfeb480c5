#pragma once

// Where markets close hours apart, a day's news reaches some prices on the next day. Daily
// correlations then follow time zones, and sums of a few days do not.

#include "src/series/series.hpp"

namespace symnmf {

/// Each observation becomes the sum of so many, up to its own. `series` must outlive the result.
std::unique_ptr<Series> overlapping_sums(const Series& series, Index days);

/// Such sums, with a note, if some instruments follow the market a day later than others; otherwise
/// null. Their length suits fits on so many days. Collective.
std::unique_ptr<Series> sums_if_hours_apart(const Comm& comm, const Series& series,
                                            Index fitted_days);

}  // namespace symnmf
