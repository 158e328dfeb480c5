#pragma once

#include <array>
#include <map>

#include "src/clustering/fit.hpp"
#include "src/rectangular/nmf.hpp"

namespace symnmf {

struct HeldOutCurve {
  Index k = 1;
  std::map<Index, std::array<double, 2>>
      losses;  ///< for each rank tried, the mean fitted and held out
};

/// Hides a speckled share of the entries, and finds the rank that predicts them best. `facts` are
/// the source's. Collective.
HeldOutCurve cross_validate_nmf(const Comm& comm, RowSource source, const EntryFacts& facts,
                                RectangleOptions layout, NmfOptions options);

/// For each factor of `best`, the median over the other fits of its cosine with the factor that it
/// is matched to, one to one. A factor is the matrix w·hᵀ here. Collective.
std::vector<double> factor_stability(const Comm& comm, const NmfFit& best,
                                     const std::vector<NmfFit>& others);

struct RowTree {
  std::vector<TreeNode> nodes;
  std::vector<int> labels;  ///< of this rank's rows; -1 for an empty one
  NmfFit fit;               ///< H has each leaf's mean row, and a row loads on its own leaf only
};

/// Splits the rows in two by a rank-2 NMF, again and again. `whole` is of `source`. Collective.
RowTree split_rows(const Rectangle& whole, const RowSource& source, RectangleOptions layout,
                   const HierarchyOptions& limits, NmfOptions options);

}  // namespace symnmf
