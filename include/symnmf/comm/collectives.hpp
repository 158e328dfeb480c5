#pragma once

#include <string>

#include "symnmf/core/view.hpp"

namespace symnmf {

/// Collectives on device memory. Each call follows the kernels queued before it and is complete
/// when it returns. Every rank must make the same calls in the same order.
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
};

}  // namespace symnmf
