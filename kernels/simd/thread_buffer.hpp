#pragma once

#include <memory>
#include <vector>

#include "src/core/view.hpp"

namespace symnmf {

/// Reused from call to call by each thread, and aligned to a cache line.
template <class T, int Slot>
T* thread_buffer(Index count) {
  thread_local std::vector<T> buffer;
  if (static_cast<Index>(buffer.size()) < count + 16) buffer.resize(count + 16);
  void* start = buffer.data();
  std::size_t space = buffer.size() * sizeof(T);
  return static_cast<T*>(std::align(64, count * sizeof(T), start, space));
}

}  // namespace symnmf
