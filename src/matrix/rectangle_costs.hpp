#pragma once

// The memory and time of `nmf` and `svd`.

#include "symnmf/matrix/plan.hpp"

namespace symnmf {

struct RectangleWork {
  Index rows = 0;
  Index cols = 0;
  double stored = 0;  ///< entries of a sparse matrix, or 0 for a dense one
  Index k = 1;
  bool weighted = false;  ///< each row and column has a Gram matrix of its own
  Index passes = 100;
};

/// Held, and then streamed.
std::vector<Estimate> estimate_rectangle(const RectangleWork& work, const Machine& machine);
/// Throws, saying how much is needed, if the mode does not apply or does not fit.
Estimate choose_for_rectangle(Storage asked, const RectangleWork& work, const Machine& machine);

}  // namespace symnmf
