#include "src/comm/rank_groups.hpp"

#include <algorithm>

#include "kernels/dense/elementwise.hpp"
#include "kernels/runtime/runtime.hpp"
#include "src/comm/backends.hpp"

namespace symnmf {

// With fewer rows than this, a rank spends much of a solve on small matrices and collectives.
int groups_for(const Comm& all, Index n, Index jobs) {
  const Index ranks_a_job = ceil_div(std::max<Index>(n, 1), on_gpu() ? 1 << 15 : 1 << 11);
  return static_cast<int>(std::max<Index>(std::min(all.size() / ranks_a_job, jobs), 1));
}

// Neighbours form a group, since they are likely to share a node.
RankGroups::RankGroups(const Comm& all, int count)
    : all_(all), count_(count), group_(static_cast<int>(Index{all.rank()} * count / all.size())) {
  if (count == 1) return;
  MPI_Comm part = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split(all.handle(), group_, all.rank(), &part));
  own_.emplace(part);
  check_mpi(MPI_Comm_free(&part));
  if (own_->size() > 1) own_->use_best_device_collectives();
}

// Only the errors that a whole group throws can wait for the others. Any other ends the job.
void RankGroups::agree(const std::function<void()>& work) const {
  if (count_ == 1) return work();
  std::exception_ptr failure;
  try {
    work();
  } catch (const InputError&) {
    failure = std::current_exception();
  } catch (const Interrupted&) {
    failure = std::current_exception();
  }
  all_.agree([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

std::vector<std::vector<double>> RankGroups::share(
    Range jobs, const std::function<std::vector<double>(Index)>& run) const {
  std::vector<double> message;  // for each job: its number, its length and its values
  agree([&] {
    for (Index job = jobs.begin; job < jobs.end; ++job) {
      if (!takes(job)) continue;
      const std::vector<double> values = run(job);
      if (!own().root()) continue;
      message.insert(message.end(), {static_cast<double>(job), static_cast<double>(values.size())});
      message.insert(message.end(), values.begin(), values.end());
    }
  });
  message = all_.join(message);
  std::vector<std::vector<double>> results(jobs.size());
  for (auto at = message.begin(); at != message.end(); at += 2 + static_cast<Index>(at[1]))
    results[static_cast<Index>(at[0]) - jobs.begin].assign(at + 2,
                                                           at + 2 + static_cast<Index>(at[1]));
  return results;
}

Array<float> RankGroups::regroup(Index n, In local) const {
  Array<float> space;
  return clone(all_.gather_rows(all_.partition(n), local, space).slice(own().partition(n).mine()));
}

}  // namespace symnmf
