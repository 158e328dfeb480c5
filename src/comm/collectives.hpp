#pragma once

#include <string>

#include "src/core/view.hpp"

namespace symnmf {

/// Collectives on device memory. Each call is queued, as a kernel is, so fence() waits for it.
/// Every rank must make the same calls in the same order.
class Collectives {
 public:
  virtual ~Collectives() = default;
  virtual std::string name() const = 0;
  /// In place: rank r brings values r·count to (r + 1)·count, with the same count on every rank.
  virtual void all_gather(float* values, Index count) = 0;
  virtual void all_reduce(float* values, Index count) = 0;
  virtual void all_reduce(double* values, Index count) = 0;
  /// Sends one contiguous block while receiving another. Either may be empty, if its peer's is.
  virtual void exchange(In sent, int to, Out received, int from) = 0;

  /// As all_reduce on `count` values for each of `ranks`, but only a rank's own need be summed.
  virtual void reduce_scatter(float* values, Index count, int ranks) {
    all_reduce(values, count * ranks);
  }
  virtual void reduce_scatter(double* values, Index count, int ranks) {
    all_reduce(values, count * ranks);
  }
  /// An exchange that may run beside later kernels, which must not write `sent` or touch `received`
  /// before finish_exchange(). One is open at a time.
  virtual void start_exchange(In sent, int to, Out received, int from) {
    exchange(sent, to, received, from);
  }
  virtual void finish_exchange() noexcept {}
};

}  // namespace symnmf
