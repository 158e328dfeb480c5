#pragma once

#include "symnmf/analysis/factorize.hpp"
#include "symnmf/matrix/dependence.hpp"

namespace symnmf {

struct HierarchyOptions {
  Index min_size = 5;           ///< of either side of a split
  double min_separation = 0.1;  ///< 1 − mean dependence across a split / mean within its sides
  Index max_leaves = 0;         ///< 0 for as many as those allow, up to 1,024
};

struct TreeNode {
  int parent = -1;
  int depth = 0;
  int cluster = -1;  ///< for a leaf, its number in the labels
  Index size = 0;
  double separation = 0;  ///< of the best split found, whether or not it was made
};

struct Hierarchy {
  std::vector<TreeNode> nodes;  ///< the root first, and parents before children
  Factorization leaves;
};

/// Divisive clustering by rank-2 factorizations, the best-separated leaf first. Collective.
Hierarchy build_hierarchy(Operator& s, const Dependence& dependence,
                          const HierarchyOptions& options, const SolverOptions& solver);

}  // namespace symnmf
