#pragma once

// Tells unadjusted splits and bad prints from real crashes.

#include <functional>

#include "src/series/series.hpp"

namespace symnmf {

/// A price that falls to this share of the one before, or rises by its inverse, is judged.
constexpr double least_jump = 0.75;

/// The logarithms of an instrument's daily returns, with NaN for a gap. Only its own rank asks.
using LogReturns = std::function<std::vector<double>(Index instrument)>;

/// How well the file as a whole bears a suspicion out.
enum class Support { none, doubtful, firm };

struct Suspect : Artefact {
  Support support = Support::none;
  bool seems_real = false;  ///< it is then suspect only for its size
  double back_return = 0;   ///< of the day that takes it back
};

struct Judgement {
  std::vector<Suspect> suspects;  ///< of all ranks, by instrument and day, without their prices
  double evidence = 0;            ///< the log-likelihood ratio for the file being unadjusted
};

/// `jumping` holds those of this rank's instruments that may have a jump. A file that is `adjusted`
/// says that it has no splits. Collective.
Judgement judge_jumps(const Comm& comm, const Partition& rows, Index days,
                      const std::vector<Index>& jumping, const LogReturns& returns_of,
                      bool adjusted);

}  // namespace symnmf
