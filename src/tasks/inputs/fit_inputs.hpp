#pragma once

// The checks, the side inputs and the planning that come before a fit. All calls are collective.

#include "src/clustering/fit.hpp"
#include "src/comm/names.hpp"
#include "src/matrix/plan.hpp"
#include "src/tasks/inputs/series_input.hpp"

namespace symnmf {

/// What a user adds to an input, for this rank's instruments.
struct SideInputs {
  LevelLimits limits;
  std::optional<std::vector<int>> truth;  ///< the known groups
  std::vector<std::string> sectors;       ///< their names, if --truth gave them
  std::vector<std::string> sector_names;  ///< of all ranks' groups, by number
  Array<float> initial;
  std::optional<std::vector<int>> earlier_labels;  ///< that go with it
  std::vector<SparseEntry> unknown;
};

/// Throws if some options do not go together.
void check_options(const ClusterTask& task);
/// --init is not among them: a start is an earlier result, which a better one may replace.
inline std::vector<std::string> side_files(const FitOptions& fit) {
  return {path_of(fit.truth), path_of(fit.unknown_pairs)};
}
SideInputs read_side_inputs(const Comm& comm, const ClusterTask& task, const Partition& rows,
                            const Names& names);

/// What the cost model must know of a run. `likely_k` stands in for a rank that is not given, and a
/// stored matrix has no observations.
Workload workload_of(const Comm& comm, const ClusterTask& task, const SideInputs& given, Index n,
                     Index observations, Index likely_k);
/// Chooses the storage mode, and says what it chose.
Storage plan_storage(const Comm& comm, Storage asked, Workload work);
void tell_storage(Storage asked, const Estimate& chosen, int ranks);

}  // namespace symnmf
