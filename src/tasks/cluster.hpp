#pragma once

// What `factor` and `risk` share with `cluster`. All calls are collective.

#include "src/tasks/results/cluster_findings.hpp"

namespace symnmf {

/// The fit of a task, with its checkpoint, timed as the call's `solve`. The source is prepared.
Factorization fit_for_task(Call& call, Source& source, const ClusterTask& task,
                           const SideInputs& given, bool finest_level = false);
/// All of `cluster` between reading and writing.
ClusterRun cluster_series(Call& call, const Series& series, const ClusterTask& task,
                          bool finest_level = false);

/// The clusters of some other returns by the same options, without what the task was given about
/// its own.
Factorization cluster_again(Call& call, const Series& series, const ClusterTask& task,
                            Storage storage);

}  // namespace symnmf
