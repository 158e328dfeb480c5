#pragma once

// What `factor` and `risk` share with `cluster`. All calls are collective.

#include "src/tasks/results/cluster_findings.hpp"

namespace symnmf {

/// The most clusters that a risk model takes of the finest level, so that each has four days.
inline Index most_factors(Index days) { return days / 4; }

/// The fit of a task, with its checkpoint, timed as the call's `solve`. The source is prepared.
Factorization fit_for_task(Call& call, Source& source, const ClusterTask& task,
                           const SideInputs& given);
/// All of `cluster` between reading and writing.
ClusterRun cluster_series(Call& call, const Series& series, const ClusterTask& task,
                          Index most_clusters = most_instruments);

/// The clusters of some other returns by the same options, without what the task was given about
/// its own.
Factorization cluster_again(Call& call, const Series& series, const ClusterTask& task,
                            Storage storage);

}  // namespace symnmf
