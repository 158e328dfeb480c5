#include "kernels/runtime/runtime.hpp"

#include <algorithm>

#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/device.hpp"
#include "kernels/cuda/sparse.hpp"
#include "kernels/runtime/kokkos.hpp"
#include "kernels/runtime/queue.hpp"
#include "kernels/runtime/workspace.hpp"
#include "kernels/simd/simd.hpp"
#include "src/core/threads.hpp"
#include "src/core/timer.hpp"

namespace symnmf {
namespace {

constexpr Engine default_engine = device_is_gpu ? Engine::cublas : Engine::simd;
Engine engine_in_force = default_engine;
Precision precision_in_force = Precision::automatic;

[[maybe_unused]] int kokkos_device() {
#ifdef KOKKOS_ENABLE_CUDA
  return Device().cuda_device();
#else
  return 0;
#endif
}

/// Gives back all that the kernels keep from call to call.
void release_buffers() {
  workspace() = {};
  release_idle_arrays();
  release_staging();
  if constexpr (device_is_gpu) {
    cuda::stop_sparse();
    cuda::stop_blas();
  }
}

}  // namespace

Runtime::Runtime(int node_rank) : owner_(!Kokkos::is_initialized()) {
  int device = 0;
  if constexpr (device_is_gpu) {
    device = owner_ ? cuda::choose_device(node_rank, oldest_gpu) : kokkos_device();
    cuda::open_device(device);
  }
  if (owner_) start_kokkos(device);
  Kokkos::push_finalize_hook(release_buffers);  // a caller who started Kokkos may end it first
}

Runtime::~Runtime() {
  if (!Kokkos::is_initialized()) return;
  use_device();
  owner_ ? Kokkos::finalize() : release_buffers();
}

Workspace& workspace() {
  static auto& buffers = *new Workspace;  // outlives a Runtime that ends with the process
  return buffers;
}

void set_engine(Engine choice, Precision precision) {
  if (choice == (device_is_gpu ? Engine::simd : Engine::cublas)) {
    throw InputError("the engine " + name_of(choice) + " does not run on a " +
                     (device_is_gpu ? "GPU" : "CPU"));
  }
  engine_in_force = choice == Engine::automatic ? default_engine : choice;
  precision_in_force = precision;
}

Engine engine() { return engine_in_force; }
Precision precision() { return precision_in_force; }
bool on_gpu() { return device_is_gpu; }
std::string simd_level() { return simd::level(); }

double host_peak_flops() {
  static const double rate = [] {
    double best = 0;
    for (int trial = 0; trial < 5; ++trial) {
      const Stopwatch watch;
      const double flops = simd::spin_fma(20'000);
      best = std::max(best, flops / watch.seconds());
    }
    return best;
  }();
  return rate * thread_count();
}

Roof roof() {
  if constexpr (device_is_gpu) return cuda::device_roof();
  return {.flops = host_peak_flops()};
}

std::vector<PathCheck> library_checks([[maybe_unused]] bool try_all) {
  if constexpr (device_is_gpu) return cuda::path_checks(try_all);
  return {};
}

void require_device([[maybe_unused]] int node_rank) {
  if constexpr (device_is_gpu) cuda::choose_device(node_rank, oldest_gpu);
}

void use_device() noexcept {
  if constexpr (device_is_gpu) cuda::use_device();
}

DeviceInfo device_info() {
  DeviceInfo info;
  if constexpr (device_is_gpu) {
    info = cuda::device_info();
    info.free_bytes += static_cast<double>(idle_array_bytes());
  }
  return info;
}

void* device_stream() {
#ifdef KOKKOS_ENABLE_CUDA
  return Device().cuda_stream();
#else
  return nullptr;
#endif
}

std::string kokkos_version() {
  return std::to_string(KOKKOS_VERSION / 10000) + "." + std::to_string(KOKKOS_VERSION / 100 % 100) +
         "." + std::to_string(KOKKOS_VERSION % 100) + " (" + Device::name() + ")";
}

std::string kernel_library_versions() {
  std::string text = simd::version();
  if constexpr (device_is_gpu) text += ", " + cuda::runtime_version() + ", " + cuda::blas_version();
  return text;
}

}  // namespace symnmf
