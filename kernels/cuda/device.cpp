#include "kernels/cuda/device.hpp"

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

}  // namespace

int choose_device(int node_rank, int oldest) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    throw InputError(std::string("no usable GPU: ") +
                     text_of(status == cudaSuccess ? cudaErrorNoDevice : status));
  }
  const int device = node_rank % count;
  const int capability = 10 * attribute(cudaDevAttrComputeCapabilityMajor, device) +
                         attribute(cudaDevAttrComputeCapabilityMinor, device);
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
                     ". Free it of other programs, or use --resource cpu");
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

std::string runtime_version() {
  int version = 0;
  check(cudaRuntimeGetVersion(&version), "cudaRuntimeGetVersion");
  return "CUDA " + dotted(version / 1000 * 10 + version % 1000 / 10);
}

}  // namespace symnmf::cuda
