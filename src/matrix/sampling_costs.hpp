#pragma once

// The sizes of a sampled solve, which the cost model shares with it.

#include <algorithm>

#include "symnmf/matrix/plan.hpp"

namespace symnmf {

constexpr Index most_landmarks = 8192;  ///< unless more are asked for

/// With 64 to a cluster, the noise of an extended row adds a few percent to the error.
inline Index landmarks_for(Index k) {
  return std::max(std::clamp<Index>(64 * k, 1536, most_landmarks), 8 * k);
}

/// A monitor's window is solved for its labels, which come from the returns and need half as many.
inline Index landmarks_for_window(Index k) { return std::max(landmarks_for(k) / 2, 8 * k); }

/// Rows of Z that meet the landmarks at once: enough to pay for packing those, or to fill a GPU.
inline Index landmark_piece(Index observations, bool gpu) {
  return round_up(
      std::min<Index>(gpu ? 1 << 15 : 1920, ceil_div(gpu ? 1 << 26 : 1 << 22, observations)), 24);
}

/// Rows of a stored matrix that are read at once.
constexpr Index sampled_slab = 32;

/// Whether S has entries that can be had one by one, which a graph of nearest neighbours has not.
bool can_sample(const Workload& work);
Estimate estimate_sampled(const Workload& work, const Machine& machine);

}  // namespace symnmf
