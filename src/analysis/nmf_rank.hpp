#pragma once

#include <array>
#include <map>

#include "src/solvers/nmf.hpp"

namespace symnmf {

struct HeldOutCurve {
  Index k = 1;
  std::map<Index, std::array<double, 2>>
      losses;  ///< for each rank tried, the mean fitted and held out
};

/// Hides a speckled share of the entries, and finds the rank that predicts them best. `facts` are
/// the source's. Collective.
HeldOutCurve cross_validate_nmf(const Comm& comm, const RowSource& source, const EntryFacts& facts,
                                RectangleOptions layout, NmfOptions options);

}  // namespace symnmf
