#pragma once

// Independent jobs that are too small to shard over all ranks go to groups of them.

#include <optional>

#include "src/comm/comm.hpp"

namespace symnmf {

/// How many groups suit so many jobs on n instruments: 1 where a job is worth sharding over all.
int groups_for(const Comm& all, Index n, Index jobs);

/// All calls are collective over `all`.
class RankGroups {
 public:
  RankGroups(const Comm& all, int count);

  const Comm& all() const { return all_; }
  /// This rank's group, which is `all` itself if there is only one.
  const Comm& own() const { return own_ ? *own_ : all_; }
  int count() const { return count_; }
  bool takes(Index job) const { return job % count_ == group_; }

  /// Runs work that communicates only within a group. An error in any group is thrown in all.
  void agree(const std::function<void()>& work) const;
  /// Each group runs the jobs that it takes. Every rank gets what each job's first rank returned.
  std::vector<std::vector<double>> share(
      Range jobs, const std::function<std::vector<double>(Index)>& run) const;
  /// From a block whose n rows are sharded over all ranks, this rank's share of them in its group.
  Array<float> regroup(Index n, In local) const;

 private:
  const Comm& all_;
  int count_;
  int group_;
  std::optional<Comm> own_;
};

}  // namespace symnmf
