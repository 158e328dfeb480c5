#pragma once

#include "src/solvers/nmf.hpp"
#include "symnmf/analysis/hierarchy.hpp"

namespace symnmf {

struct RowTree {
  std::vector<TreeNode> nodes;
  std::vector<int> labels;  ///< of this rank's rows; -1 for an empty one
  NmfFit fit;               ///< H has each leaf's mean row, and a row loads on its own leaf only
};

/// Splits the rows in two by a rank-2 NMF, again and again. `whole` is of `source`. Collective.
RowTree split_rows(const Rectangle& whole, const RowSource& source, RectangleOptions layout,
                   const HierarchyOptions& limits, NmfOptions options);

}  // namespace symnmf
