#pragma once

// The moves that change how many clusters there are. Each takes a grouping that has been measured,
// and leaves one that has not. All are collective.

#include "src/clustering/refine/score.hpp"

namespace symnmf {

/// Splits the `most` clusters that gain most by it, each by the sign of the leading vector of what
/// its own mean leaves. A lone cluster is always split, since it cannot be told from the market.
/// Returns how many were.
Index split_clusters(const Comm& comm, RowSpace& space, Grouping& grouping, Index most);

/// Sends the members of some clusters to their next closest ones, which also merges two halves of
/// one group. The `condemned` go first, then those whose going raises the score, and then the
/// cheapest while there are over `most`. At least `fewest` stay. Returns how many went.
Index dissolve_clusters(const Comm& comm, const RowSpace& space, Grouping& grouping,
                        const std::vector<int>& condemned, Index fewest, Index most);

/// A pair is lost in a large cluster, whose leading vector is noise. So the instruments that no
/// cluster explains are tried as the seeds of new ones, up to `most` in all.
void seed_clusters(const Comm& comm, const Partition& rows, RowSpace& space, Grouping& grouping,
                   Index most);

/// Numbers the clusters that have members from 0 up, in their order.
void close_ranks(const Comm& comm, Grouping& grouping);

}  // namespace symnmf
