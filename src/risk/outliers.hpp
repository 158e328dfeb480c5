#pragma once

#include "src/series/series.hpp"

namespace symnmf {

/// The returns cut off at eight times their instrument's mean size, or more on a day that is wild
/// for all. One instrument's news then stays out of the factors. `series` must outlive the result.
/// Collective.
std::unique_ptr<Series> without_outliers(const Comm& comm, const Series& series);

}  // namespace symnmf
