#pragma once

// What the stand-ins for cuBLAS and cuBLASLt share. They multiply by the host's BLAS, which is
// column-major too, and are stricter than the real ones about FP16 operands, which are slow there
// unless aligned.

#include <cublas_v2.h>

#include <string>
#include <vector>

namespace simulated {

struct Operand {
  const void* start;
  cudaDataType type;
  std::int64_t rows;
  std::int64_t cols;
  std::int64_t leading;

  std::size_t entry_bytes() const { return type == CUDA_R_16F ? 2 : 4; }
  std::size_t span() const { return (cols - 1) * leading + rows; }
  /// Fails, under that name, unless cuBLAS would take it.
  void check(const std::string& name) const;
  /// The entries as the multiplier sees them, side by side.
  std::vector<float> rounded(cublasComputeType_t compute) const;
};

/// c = times·op(a)·op(b) + keep·c, at once.
void multiply(const Operand& a, cublasOperation_t op_a, const Operand& b, cublasOperation_t op_b,
              cublasComputeType_t compute, float times, float keep, float* c, std::int64_t leading);
/// SYMNMF_SIMULATED_CUBLAS_FAILS numbers a product that fails.
bool product_fails();

}  // namespace simulated
