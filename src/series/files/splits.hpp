#pragma once

// Tells unadjusted splits and bad prints from real crashes.

#include <functional>

#include "src/series/series.hpp"

namespace symnmf {

/// A price that falls to this share of the one before, or rises by its inverse, is judged.
constexpr double least_jump = 0.75;

/// The logarithms of an instrument's daily returns, with NaN for a gap. Only its own rank asks.
using LogReturns = std::function<std::vector<double>(Index instrument)>;

/// The splits and bad prints of all ranks, by instrument and day, without their prices. `jumping`
/// holds those of this rank's instruments that may have a jump. Collective.
std::vector<Artefact> judge_jumps(const Comm& comm, const Partition& rows, Index days,
                                  const std::vector<Index>& jumping, const LogReturns& returns_of);

}  // namespace symnmf
