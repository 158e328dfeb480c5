#include <thread>

#include "verify/device/device.hpp"

namespace simulated {

Stream& main_stream() {
  static auto* const stream = new Stream;  // outlives every static that waits for it
  return *stream;
}

void enqueue(Stream& stream, std::function<void()> work) {
  stream.items.emplace_back([work = std::move(work)] { return work(), true; });
}

bool advance(Mark mark) {
  if (mark.stream == nullptr || mark.stream->finished >= mark.place) return true;
  Stream& stream = *mark.stream;
  static int depth = 0;  // an item may wait for another stream
  if (depth++ == 0) open_memory(true);
  for (; stream.finished < mark.place && stream.items.front()(); ++stream.finished) {
    stream.items.pop_front();
    if (moved_bytes()) open_memory(true);
  }
  if (--depth == 0) open_memory(false);
  return stream.finished >= mark.place;
}

void synchronise(Stream& stream) {
  while (!advance(mark(stream))) std::this_thread::yield();
}

}  // namespace simulated
