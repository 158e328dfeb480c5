#pragma once

// Several solves of one small S run side by side, each in a group of ranks with its own copy.

#include "kernels/sparse/sparse.hpp"
#include "src/comm/rank_groups.hpp"
#include "src/matrix/operator.hpp"

namespace symnmf {

/// What an operator adds if groups can have copies of it.
class Copyable {
 public:
  virtual ~Copyable() = default;
  /// The floats of one copy.
  virtual double copy_size() const = 0;
  /// Collective over all ranks. The groups must outlive the copy.
  virtual std::unique_ptr<Operator> copy_for(const RankGroups& groups) const = 0;
  /// Counts passes over copies for any operator that this one stands on.
  virtual void hand_down_passes(double /*count*/) {}
};

/// Infinite for an operator that is not Copyable.
double copy_size_of(const Operator& s);

/// Where groups do not pay, there is one, and s() is the operator itself. Collective.
class GroupedOperator {
 public:
  GroupedOperator(Operator& s, Index jobs);

  const RankGroups& groups() const { return groups_; }
  Operator& s() const { return copy_ ? *copy_ : whole_; }

  /// RankGroups::share(), with the passes of all groups counted as the whole operator's.
  std::vector<std::vector<double>> share(Range jobs,
                                         const std::function<std::vector<double>(Index)>& run);
  /// Of values for this rank's rows of the whole operator, those for its rows of s().
  template <class T>
  std::vector<T> own_rows(const std::vector<T>& local) const {
    const std::vector<T> all = groups_.all().join(local);
    const Range mine = s().rows().mine().within({0, std::ssize(all)});
    return {all.begin() + mine.begin, all.begin() + mine.end};
  }

 private:
  Operator& whole_;
  RankGroups groups_;
  std::unique_ptr<Operator> copy_;
};

/// As RankGroups::regroup().
SparseRows regroup(const RankGroups& groups, Index n, const SparseRows& local);

}  // namespace symnmf
