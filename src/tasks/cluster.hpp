#pragma once

// What `factor` and `risk` share with `cluster`. All calls are collective.

#include "src/tasks/results/cluster_findings.hpp"

namespace symnmf {

/// A cluster's factor needs four days. With under twenty each, an optimiser gains more from the
/// errors of industries within real sectors than from their truth.
inline LevelLimits limits_of_risk(Index days) {
  return {std::min(days / 4, LevelLimits().most), days / 20};
}

/// The fit of a task, with its checkpoint, timed as the call's `solve`. The source is prepared.
Factorization fit_for_task(Call& call, Source& source, const ClusterTask& task,
                           const SideInputs& given);
/// All of `cluster` between reading and writing.
ClusterRun cluster_series(Call& call, const Series& series, const ClusterTask& task,
                          LevelLimits limits = {});

/// The clusters of some other returns by the same options, without what the task was given about
/// its own.
Factorization cluster_again(Call& call, const Series& series, const ClusterTask& task,
                            Storage storage);

}  // namespace symnmf
