#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusparse.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace symnmf::cuda {

inline const char* text_of(cudaError_t status) { return cudaGetErrorString(status); }
inline const char* text_of(cublasStatus_t status) { return cublasGetStatusString(status); }
inline const char* text_of(cusparseStatus_t status) { return cusparseGetErrorString(status); }

/// Each of these libraries has 0 for success.
template <class Status>
void check(Status status, const char* call) {
  if (status != Status{}) throw std::runtime_error(std::string(call) + ": " + text_of(status));
}

/// Owns the handle or descriptor that create(&handle, arguments...) makes.
template <class Object, class Status, class... Parameters, class Destroy, class... Arguments>
std::shared_ptr<Object> make_owned(Status (*create)(Object**, Parameters...), Destroy destroy,
                                   const char* call, Arguments... arguments) {
  Object* object = nullptr;
  check(create(&object, arguments...), call);
  return {object, destroy};
}

}  // namespace symnmf::cuda
