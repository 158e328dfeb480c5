#include "symnmf/kernels/array.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "kernels/kokkos.hpp"
#include "symnmf/kernels/elementwise.hpp"
#include "symnmf/kernels/runtime.hpp"

namespace symnmf {
namespace {

template <class Space, class Byte = char>
using Bytes =
    Kokkos::View<Byte*, Kokkos::LayoutRight, Space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
using DeviceMemory = Device::memory_space;

Index bytes_held = 0;
Index most_bytes_held = 0;

/// A product walks a dozen rows at once; with 4 KiB pages each would miss the TLB.
void prefer_huge_pages(void* memory, Index bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  auto space = static_cast<std::size_t>(bytes);
  if (std::align(huge_page, huge_page, memory, space) != nullptr) {
    madvise(memory, space / huge_page * huge_page, MADV_HUGEPAGE);
  }
}

}  // namespace

double peak_array_bytes() { return static_cast<double>(most_bytes_held); }

std::shared_ptr<void> detail::allocate(const char* label, Index bytes, bool zeroed) {
  if (bytes == 0) return {};
  void* memory = Kokkos::kokkos_malloc<DeviceMemory>(label, bytes);
  if (!device_is_gpu) prefer_huge_pages(memory, bytes);
  if (zeroed)
    Kokkos::deep_copy(Device(), Bytes<DeviceMemory>(static_cast<char*>(memory), bytes), 0);
  bytes_held += bytes;
  most_bytes_held = std::max(most_bytes_held, bytes_held);
  return {memory, [bytes](void* released) {
            fence();  // queued kernels may still use it
            Kokkos::kokkos_free<DeviceMemory>(released);
            bytes_held -= bytes;
          }};
}

void detail::to_device(void* device, const void* host, Index bytes) {
  if (bytes == 0) return;
  Kokkos::deep_copy(Bytes<DeviceMemory>(static_cast<char*>(device), bytes),
                    Bytes<Kokkos::HostSpace, const char>(static_cast<const char*>(host), bytes));
}

void detail::to_host(void* host, const void* device, Index bytes) {
  if (bytes == 0) return;
  Kokkos::deep_copy(Bytes<Kokkos::HostSpace>(static_cast<char*>(host), bytes),
                    Bytes<DeviceMemory, const char>(static_cast<const char*>(device), bytes));
}

void write_from_host(Out device, const std::function<void(Out host)>& write) {
  if (engine() == Engine::simd) return write(device);
  std::vector<float> host(device.size());
  write({host.data(), device.rows, device.cols, device.cols});
  if (!device.contiguous()) return copy(upload("staged for the device", host, device.cols), device);
  detail::to_device(device.data, host.data(), device.size() * Index{sizeof(float)});
}

void read_on_host(In device, const std::function<void(In host)>& read) {
  if (engine() == Engine::simd) return read(device);
  const std::vector<float> host = download(clone(device));
  read({host.data(), device.rows, device.cols, device.cols});
}

}  // namespace symnmf
