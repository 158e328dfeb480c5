#include "kernels/runtime/array.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <stdexcept>

#include "kernels/runtime/kokkos.hpp"
#include "kernels/runtime/queue.hpp"
#include "kernels/runtime/runtime.hpp"
#include "src/core/log.hpp"
#include "src/core/threads.hpp"
#include "src/core/traffic.hpp"

namespace symnmf {
namespace {

Index bytes_held = 0;
Index most_bytes_held = 0;

// Allocating and freeing stall a GPU, so blocks are kept for reuse. That needs no wait, since all
// work on them is in one queue.
Index most_idle_bytes = device_is_gpu ? 1 << 30 : 0;
auto& idle_blocks = *new std::multimap<Index, void*>;
Index idle_bytes = 0;

/// A product walks a dozen rows at once; with 4 KiB pages each would miss the TLB.
void prefer_huge_pages(void* memory, Index bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  auto space = static_cast<std::size_t>(bytes);
  if (std::align(huge_page, huge_page, memory, space) != nullptr) {
    madvise(memory, space / huge_page * huge_page, MADV_HUGEPAGE);
  }
}

/// Null if there is no room. Kokkos's versions throw different types.
void* try_to_allocate(const char* label, Index bytes) {
  try {
    return Kokkos::kokkos_malloc<DeviceMemory>(label, bytes);
  } catch (const std::exception&) {
    return nullptr;
  }
}

[[noreturn]] void run_out_of_memory(const char* label, Index bytes) {
  throw std::runtime_error(std::string("out of ") + (device_is_gpu ? "GPU " : "") + "memory: '" +
                           label + "' needs " + format_bytes(static_cast<double>(bytes)) +
                           " beside the " + format_bytes(static_cast<double>(bytes_held)) +
                           " that this rank holds. Spread the job over more " +
                           (device_is_gpu ? "GPUs" : "nodes") +
                           ", or choose a smaller storage mode, as `plan` lists them");
}

/// A block of at least that size, and its size.
std::pair<Index, void*> take_block(const char* label, Index bytes) {
  if (device_is_gpu) bytes = round_up(bytes, 1 << 16);
  if (const auto idle = idle_blocks.lower_bound(bytes);
      idle != idle_blocks.end() && idle->first <= 2 * bytes) {
    const std::pair<Index, void*> block = *idle;
    idle_blocks.erase(idle);
    idle_bytes -= block.first;
    return block;
  }
  if (device_is_gpu) ++traffic().allocations;
  finish_watched_work();
  void* memory = try_to_allocate(label, bytes);
  if (memory == nullptr) {
    release_idle_arrays();
    memory = try_to_allocate(label, bytes);
  }
  if (memory == nullptr) run_out_of_memory(label, bytes);
  if (!device_is_gpu) prefer_huge_pages(memory, bytes);
  bytes_held += bytes;
  most_bytes_held = std::max(most_bytes_held, bytes_held);
  return {bytes, memory};
}

void set_bytes_to_zero(char* memory, Index bytes) {
  if (device_is_gpu) return Kokkos::deep_copy(Device(), DeviceValues<char>(memory, bytes), 0);
  share_bytes(bytes, [&](Range some) { std::memset(memory + some.begin, 0, some.size()); });
}

void free_block(Index bytes, void* memory) noexcept {
  try {
    fence();  // queued kernels may still use it
  } catch (const std::exception&) {
    Device().fence();  // the work was given up, and the next wait throws again
  }
  Kokkos::kokkos_free<DeviceMemory>(memory);
  bytes_held -= bytes;
}

}  // namespace

double peak_array_bytes() { return static_cast<double>(most_bytes_held); }

std::shared_ptr<void> detail::allocate(const char* label, Index bytes, bool zeroed) {
  if (bytes == 0) return {};
  const std::pair<Index, void*> block = take_block(label, bytes);
  if (zeroed) set_bytes_to_zero(static_cast<char*>(block.second), bytes);
  return {block.second, [size = block.first](void* memory) {
            if (idle_bytes + size > most_idle_bytes || size < 1 << 16)
              return free_block(size, memory);
            idle_blocks.emplace(size, memory);
            idle_bytes += size;
          }};
}

ReusedArrays::ReusedArrays(Index bytes)
    : before_(std::exchange(most_idle_bytes, std::max(most_idle_bytes, bytes))) {}

ReusedArrays::~ReusedArrays() {
  most_idle_bytes = before_;
  if (idle_bytes > most_idle_bytes) release_idle_arrays();
}

Index idle_array_bytes() { return idle_bytes; }

void release_idle_arrays() {
  for (const auto& [bytes, memory] : std::exchange(idle_blocks, {})) free_block(bytes, memory);
  idle_bytes = 0;
}

}  // namespace symnmf
