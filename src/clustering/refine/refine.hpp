#pragma once

// Climbs the score of a grouping by splitting and dissolving clusters. The least-squares fit needs
// that, since it would rather cut the largest cluster in two than keep a small one. All calls take
// and give a grouping that has been measured, and are collective.

#include "src/clustering/labels/labels.hpp"

namespace symnmf {

/// Into from `fewest` to `most` distinct clusters. Returns whether the grouping changed.
bool refine(const Comm& comm, const Partition& rows, RowSpace& space, Grouping& grouping,
            Index fewest, Index most);

/// Dissolves the cheapest clusters until at most so many are left.
Grouping coarsened(const Comm& comm, RowSpace& space, Grouping grouping, Index most);

struct FinestLevel {
  Grouping grouping;
  /// The broad clusters are only heaps of these, as where all groups are too small for the
  /// spectrum.
  bool is_needed = false;
};
/// Where the moves end from a broad grouping, with k open up to `most`.
FinestLevel finest_level(const Comm& comm, const Partition& rows, RowSpace& space,
                         const Grouping& broad, Index most);

}  // namespace symnmf
