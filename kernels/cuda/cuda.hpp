#pragma once

// The CUDA runtime and cuBLAS calls. Declared in every build, defined only in a CUDA one.

#include <string>

#include "symnmf/kernels/products.hpp"
#include "symnmf/kernels/runtime.hpp"

namespace symnmf::cuda {

/// At least 1: throws when there is no usable GPU.
int device_count();
DeviceInfo device_info();
std::string versions();

void start_blas(void* stream);
void stop_blas() noexcept;
/// Enqueued on the stream given to start_blas. Every operand spans fewer than 2³¹ elements.
void multiply(In a, In b, Out c, Product how);
void multiply(View<const Half> a, View<const Half> b, Out c, Product how);
void multiply(View<const double> a, View<const double> b, View<double> c, Product how);

}  // namespace symnmf::cuda
