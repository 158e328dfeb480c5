#include "kernels/cuda/device.hpp"

#include <array>

#include "kernels/cuda/status.hpp"

namespace symnmf::cuda {
namespace {

/// Kokkos and the libraries take this much as they start, and abort if they cannot.
constexpr std::size_t bytes_to_start = std::size_t{256} << 20U;

int opened = -1;
DeviceInfo identity;

std::string dotted(int tenths) {
  return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10);
}

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device), "cudaDeviceGetAttribute");
  return value;
}

int capability_of(int device) {
  return 10 * attribute(cudaDevAttrComputeCapabilityMajor, device) +
         attribute(cudaDevAttrComputeCapabilityMinor, device);
}

/// The flops of one multiprocessor in one cycle, from NVIDIA's descriptions of each generation.
struct Generation {
  int capability;
  double fp32;
  double dense_fp16;
};
constexpr std::array<Generation, 3> generations{
    {{80, 128, 2048}, {90, 256, 4096}, {100, 256, 8192}}};

Roof roof_of(int device) {
  const double kilohertz = 1e3;
  // Memory moves data on both edges of its clock.
  Roof roof{.bytes = 2 * kilohertz * attribute(cudaDevAttrMemoryClockRate, device) *
                     attribute(cudaDevAttrGlobalMemoryBusWidth, device) / 8};
  const double cycles = kilohertz * attribute(cudaDevAttrClockRate, device) *
                        attribute(cudaDevAttrMultiProcessorCount, device);
  for (const Generation& generation : generations) {
    if (generation.capability != capability_of(device)) continue;
    roof.flops = cycles * generation.fp32;
    roof.half_flops = cycles * generation.dense_fp16;
  }
  return roof;
}

}  // namespace

int choose_device(int node_rank, int oldest) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    throw InputError(std::string("no usable GPU: ") +
                     text_of(status == cudaSuccess ? cudaErrorNoDevice : status));
  }
  const int device = node_rank % count;
  const int capability = capability_of(device);
  if (capability >= oldest) return device;
  throw InputError("no usable GPU: GPU " + std::to_string(device) + " has compute capability " +
                   dotted(capability) + ", and this build's Kokkos needs " + dotted(oldest));
}

void open_device(int device) {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  cudaError_t status = cudaSetDevice(device);
  if (status == cudaSuccess) status = cudaMemGetInfo(&free_bytes, &total_bytes);
  if (status == cudaSuccess && free_bytes < bytes_to_start) status = cudaErrorMemoryAllocation;
  if (status != cudaSuccess) {
    throw InputError("cannot start on GPU " + std::to_string(device) + ": " + text_of(status) +
                     ". Free it of other programs, or choose the resource cpu");
  }
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  identity = {properties.name};
  for (const char byte : properties.uuid.bytes) {
    for (const int shift : {4, 0}) identity.uuid += "0123456789abcdef"[(byte >> shift) & 15];
  }
  opened = device;
}

// A device that has failed says so again at the next call.
void use_device() noexcept {
  if (opened >= 0) cudaSetDevice(opened);
}

DeviceInfo device_info() {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes), "cudaMemGetInfo");
  return {identity.name, identity.uuid, static_cast<double>(free_bytes),
          static_cast<double>(total_bytes)};
}

Roof device_roof() {
  static const Roof roof = roof_of(opened);
  return roof;
}

std::string runtime_version() {
  int version = 0;
  check(cudaRuntimeGetVersion(&version), "cudaRuntimeGetVersion");
  return "CUDA " + dotted(version / 1000 * 10 + version % 1000 / 10);
}

}  // namespace symnmf::cuda
