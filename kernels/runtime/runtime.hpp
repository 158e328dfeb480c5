#pragma once

#include <string>

#include "src/core/view.hpp"
#include "symnmf/choices.hpp"

namespace symnmf {

/// Starts Kokkos unless the caller has, and stops what it started. No Array may outlive it.
class Runtime {
 public:
  /// The ranks of a node take its GPUs in turn, and share its cores as threads.
  explicit Runtime(int node_rank = 0, int node_ranks = 1);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

 private:
  bool owner_;
};

void set_engine(Engine choice, Precision precision = Precision::automatic);
/// Never `automatic`.
Engine engine();
Precision precision();

struct DeviceInfo {
  std::string name;  ///< empty on a CPU
  std::string uuid;
  double free_bytes = 0;  ///< counting those that are only kept for reuse
  double total_bytes = 0;
};

/// Whether this build keeps arrays on a GPU.
bool on_gpu();
/// Throws, with the reason, if this build needs a GPU and this rank of a node has none that it can
/// use. Needs no Runtime.
void require_device(int node_rank);
/// Comes before a thread's first use of the device, since CUDA starts each thread on GPU 0.
void use_device() noexcept;
DeviceInfo device_info();
/// The cudaStream_t on which all kernels run; null on a CPU.
void* device_stream();
/// Waits for all kernels.
void fence();
int host_threads();
/// For host work outside the kernels. A rank with a GPU has cores that no kernel uses.
int helper_threads();
/// This rank's FMA rate in flops a second, timed once, for under a millisecond.
double host_peak_flops();
std::string simd_level();
std::string kokkos_version();
/// Highway's and, on a GPU, CUDA's and cuBLAS's.
std::string kernel_library_versions();
/// The most bytes that arrays have held at once.
double peak_array_bytes();

}  // namespace symnmf
