#pragma once

#include "src/core/timer.hpp"
#include "src/core/view.hpp"

namespace symnmf {

/// What this process has asked of its GPU and of other ranks. A CPU build has only the last two.
struct Traffic {
  Index blocking_copies = 0;  ///< between host and device, for which the host waits
  Index queued_copies = 0;
  Index copied_bytes = 0;
  Index fences = 0;  ///< other waits for the device
  Index allocations = 0;
  Index collectives = 0;       ///< by MPI or NCCL, exchanges between neighbours included
  Index collective_bytes = 0;  ///< that this rank brought to them
};

inline Traffic& traffic() {
  static Traffic so_far;
  return so_far;
}

inline void count_collective(Index bytes) {
  ++traffic().collectives;
  traffic().collective_bytes += bytes;
}

/// For time that a device has measured.
void add_seconds(Activity activity, double seconds);

}  // namespace symnmf
