#pragma once

#include "src/analysis/landmarks.hpp"

namespace symnmf {

/// Of ‖S − HHᵀ‖² / ‖S‖².
struct ErrorEstimate {
  static constexpr double confidence = 0.99;
  double value = 0;
  double low = 0;
  double high = 0;
  Index pairs = 0;
};

/// From pairs that are drawn after H is fixed. Rows with a larger `misfit`, which is any guess at
/// their part of the error, are drawn more often. Collective.
ErrorEstimate estimate_error(const Sampler& sampler, const Landmarks& landmarks, In h,
                             const std::vector<float>& misfits, bool with_diagonal,
                             std::uint64_t seed);

}  // namespace symnmf
