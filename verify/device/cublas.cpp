#include <cblas.h>

#include <Eigen/Core>
#include <bit>

#include "verify/device/blas_operand.hpp"
#include "verify/device/device.hpp"

namespace simulated {

void Operand::check(const std::string& name) const {
  const std::size_t alignment = type == CUDA_R_16F ? 16 : entry_bytes();
  require(rows > 0 && cols > 0, name + " is empty");
  require(leading >= rows, name + " has a leading dimension under its rows");
  require(span() < std::size_t{1} << 31U, name + " spans 2^31 entries");
  require(leading * entry_bytes() % alignment == 0, name + " is not aligned");
  require_array(start, span() * entry_bytes(), alignment, name);
}

std::vector<float> Operand::rounded(cublasComputeType_t compute) const {
  std::vector<float> values(rows * cols);
  for (std::int64_t j = 0; j < cols; ++j) {
    float* const column = &values[j * rows];
    if (type == CUDA_R_16F) {
      std::copy_n(static_cast<const Eigen::half*>(start) + j * leading, rows, column);
      continue;
    }
    std::copy_n(static_cast<const float*>(start) + j * leading, rows, column);
    for (int i = 0; i < rows && compute == CUBLAS_COMPUTE_32F_FAST_TF32; ++i)
      column[i] = std::bit_cast<float>((std::bit_cast<unsigned>(column[i]) + 0x1000U) & ~0x1FFFU);
  }
  return values;
}

void multiply(const Operand& a, cublasOperation_t op_a, const Operand& b, cublasOperation_t op_b,
              cublasComputeType_t compute, float times, float keep, float* c,
              std::int64_t leading) {
  const bool plain_a = op_a == CUBLAS_OP_N;
  const bool plain_b = op_b == CUBLAS_OP_N;
  const auto size = [](std::int64_t count) { return static_cast<int>(count); };
  cblas_sgemm(CblasColMajor, plain_a ? CblasNoTrans : CblasTrans,
              plain_b ? CblasNoTrans : CblasTrans, size(plain_a ? a.rows : a.cols),
              size(plain_b ? b.cols : b.rows), size(plain_a ? a.cols : a.rows), times,
              a.rounded(compute).data(), size(a.rows), b.rounded(compute).data(), size(b.rows),
              keep, c, size(leading));
}

bool product_fails() {
  static long calls_left = setting("CUBLAS_FAILS", -1);
  return --calls_left == 0;
}

}  // namespace simulated

// NOLINTBEGIN(readability-identifier-naming)
struct cublasContext {
  cudaStream_t stream = nullptr;
};

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                            int m, int n, int k, const void* alpha, const void* a_data,
                            cudaDataType a_type, int lda, const void* b_data, cudaDataType b_type,
                            int ldb, const void* beta, void* c_data, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t) {
  using simulated::Operand;
  simulated::require_device("cublasGemmEx");
  if (simulated::product_fails()) return CUBLAS_STATUS_EXECUTION_FAILED;
  if (handle == nullptr || handle->stream == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const bool known = compute == CUBLAS_COMPUTE_32F
                         ? a_type == CUDA_R_16F || a_type == CUDA_R_32F
                         : compute == CUBLAS_COMPUTE_32F_FAST_TF32 && a_type == CUDA_R_32F;
  if (!known || b_type != a_type || c_type != CUDA_R_32F) return CUBLAS_STATUS_NOT_SUPPORTED;
  const bool plain_a = op_a == CUBLAS_OP_N;
  const bool plain_b = op_b == CUBLAS_OP_N;
  const Operand a{a_data, a_type, plain_a ? m : k, plain_a ? k : m, lda};
  const Operand b{b_data, b_type, plain_b ? k : n, plain_b ? n : k, ldb};
  a.check("cublasGemmEx: A");
  b.check("cublasGemmEx: B");
  Operand{c_data, c_type, m, n, ldc}.check("cublasGemmEx: C");
  simulated::enqueue(*handle->stream, [=, times = *static_cast<const float*>(alpha),
                                       keep = *static_cast<const float*>(beta)] {
    simulated::multiply(a, op_a, b, op_b, compute, times, keep, static_cast<float*>(c_data), ldc);
  });
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                         cublasOperation_t op_b, int m, int n, int k,
                                         const float* alpha, const float* a, int lda,
                                         long long a_step, const float* b, int ldb,
                                         long long b_step, const float* beta, float* c, int ldc,
                                         long long c_step, int count) {
  simulated::require(c_step >= static_cast<long long>(n - 1) * ldc + m,
                     "cublasSgemmStridedBatched: the results overlap");
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  for (int i = 0; i < count && status == CUBLAS_STATUS_SUCCESS; ++i) {
    status = cublasGemmEx(handle, op_a, op_b, m, n, k, alpha, a + i * a_step, CUDA_R_32F, lda,
                          b + i * b_step, CUDA_R_32F, ldb, beta, c + i * c_step, CUDA_R_32F, ldc,
                          CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  }
  return status;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetVersion(cublasHandle_t, int* version) {
  *version = 0;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED ? "types not supported" : "a simulated failure";
}
// NOLINTEND(readability-identifier-naming)
