#pragma once

// Who fell in a co-crash, and when, in terms that a user can check in the prices.

#include "src/series/series.hpp"

namespace symnmf {

struct Falls {
  std::vector<Index> days;    ///< observations, in order
  std::vector<int> clusters;  ///< the pair, and the others most of whose members fell with it
  /// For this rank's instruments: whether each lost over those days, and clearly more than the mean
  /// of all.
  std::vector<bool> fell;
};

/// The days are the worst `count` among the `last` so many of `window` on which both clusters of
/// the pair lost, and more than the mean of all instruments did. Collective.
Falls find_falls(const Comm& comm, const Series& series, Range window, Index last,
                 const std::vector<int>& labels, Index k, std::array<Index, 2> pair, Index count);

}  // namespace symnmf
