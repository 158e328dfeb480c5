#pragma once

// A GPU's work is queued, and the host waits only when it needs a result.

#include <functional>

#include "src/core/view.hpp"

namespace symnmf {

/// Queued work that may never end, such as a collective on a broken network. A wait for the device
/// would then be for ever, so each one calls finish_watched_work() first.
class WatchedWork {
 public:
  WatchedWork();
  virtual ~WatchedWork();
  WatchedWork(const WatchedWork&) = delete;
  WatchedWork& operator=(const WatchedWork&) = delete;

  /// Waits for it, or throws. Once it has thrown, it always does.
  virtual void finish() = 0;
};

void finish_watched_work();
/// Comes before any call that waits for so many bytes from the device.
void begin_blocking_copy(Index bytes);

void write_from_host(View<double> device, const std::function<void(View<double> host)>& write);

/// While it lives, so many bytes of freed arrays are kept for reuse. That spares a loop over large
/// ones the faults of fresh pages.
class ReusedArrays {
 public:
  explicit ReusedArrays(Index bytes);
  ~ReusedArrays();
  ReusedArrays(const ReusedArrays&) = delete;
  ReusedArrays& operator=(const ReusedArrays&) = delete;

 private:
  Index before_;
};

Index idle_array_bytes();
/// Gives back the memory that is kept for reuse, which must happen before Kokkos ends.
void release_idle_arrays();
void release_staging();

}  // namespace symnmf
