#pragma once

#include <vector>

#include "symnmf/matrix/operator.hpp"

namespace symnmf {

/// What an operator adds if it can set a block of S apart for less than a few passes cost.
class HasBlocks {
 public:
  virtual ~HasBlocks() = default;
  /// The true S at this rank's members' rows and all members' columns. `members` are global and in
  /// rising order. Collective.
  virtual void copy_block(const std::vector<Index>& members, Out block) const = 0;
};

/// As subset_operator(), but on a copy of the members' block where `whole` and the memory allow it.
/// `inside` is 1 for this rank's members. Collective.
std::unique_ptr<Operator> block_operator(Operator& whole, In inside);

}  // namespace symnmf
