// cuBLAS is column-major, so it sees each row-major block transposed: Cᵀ = op(B)ᵀ·op(A)ᵀ.

#include "kernels/cuda/blas.hpp"

#include <cublasLt.h>

#include "kernels/cuda/status.hpp"
#include "kernels/runtime/kokkos.hpp"
#include "kernels/runtime/runtime.hpp"
#include "kernels/runtime/workspace.hpp"

namespace symnmf::cuda {
namespace {

/// What cuBLASLt's manual recommends from Hopper on.
constexpr std::uint64_t tile_workspace_bytes = 32 << 20;
constexpr float one = 1;
constexpr float zero = 0;

cublasHandle_t blas = nullptr;
cublasLtHandle_t blas_lt = nullptr;

int as_int(Index count) { return static_cast<int>(count); }

template <class Input>
void gemm(View<const Input> a, View<const Input> b, Out c, Product how, cudaDataType input,
          cublasComputeType_t compute) {
  const LibraryCall call(input == CUDA_R_16F ? "cuBLAS FP16 product" : "cuBLAS FP32 product");
  const auto op = [](bool transposed) { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  check(cublasGemmEx(blas, op(how.transpose_b), op(how.transpose_a), as_int(c.cols), as_int(c.rows),
                     as_int(how.transpose_a ? a.rows : a.cols), &one, b.data, input,
                     as_int(b.stride), a.data, input, as_int(a.stride), how.add ? &one : &zero,
                     c.data, CUDA_R_32F, as_int(c.stride), compute, CUBLAS_GEMM_DEFAULT),
        "cublasGemmEx");
}

auto layout_of(View<const Half> x) {
  return make_owned(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy,
                    "cublasLtMatrixLayoutCreate", CUDA_R_16F, x.cols, x.rows, x.stride);
}

/// Left alone, cuBLASLt assumes an alignment of 256 bytes, and may add up partial sums in FP16.
auto tile_preference() {
  auto preference = make_owned(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy,
                               "cublasLtMatmulPreferenceCreate");
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t key, auto value) {
    check(cublasLtMatmulPreferenceSetAttribute(preference.get(), key, &value, sizeof value),
          "cublasLtMatmulPreferenceSetAttribute");
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, tile_workspace_bytes);
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
      std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  for (const auto operand :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
    set(operand, std::uint32_t{16});
  return preference;
}

}  // namespace

void start_blas(void* stream) {
  if (blas != nullptr) return;
  check(cublasCreate(&blas), "cublasCreate");
  check(cublasSetStream(blas, static_cast<cudaStream_t>(stream)), "cublasSetStream");
  check(cublasLtCreate(&blas_lt), "cublasLtCreate");
}

void stop_blas() noexcept {
  if (blas != nullptr) cublasDestroy(std::exchange(blas, nullptr));
  if (blas_lt != nullptr) cublasLtDestroy(std::exchange(blas_lt, nullptr));
}

std::string blas_version() {
  int version = 0;
  check(cublasGetVersion(blas, &version), "cublasGetVersion");
  return "cuBLAS " + std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100);
}

void multiply(In a, In b, Out c, Product how) {
  const bool rounded = precision() == Precision::tf32 && !how.exact;
  gemm(a, b, c, how, CUDA_R_32F, rounded ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
}

void multiply(View<const Half> a, View<const Half> b, Out c, Product how) {
  gemm(a, b, c, how, CUDA_R_16F, CUBLAS_COMPUTE_32F);
}

void multiply_runs(In a, In b, Out parts) {
  const LibraryCall call("cuBLAS Gram runs");
  const Index run = a.rows / parts.rows;
  check(cublasSgemmStridedBatched(blas, CUBLAS_OP_N, CUBLAS_OP_T, as_int(b.cols), as_int(a.cols),
                                  as_int(run), &one, b.data, as_int(b.stride), run * b.stride,
                                  a.data, as_int(a.stride), run * a.stride, &zero, parts.data,
                                  as_int(b.cols), parts.stride, as_int(parts.rows)),
        "cublasSgemmStridedBatched");
}

void multiply_to_halves(View<const Half> a, View<const Half> b, float factor, bool positive_part,
                        View<Half> c) {
  const LibraryCall call("cuBLASLt tile");
  const auto product = make_owned(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy,
                                  "cublasLtMatmulDescCreate", CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto set = [&](cublasLtMatmulDescAttributes_t key, auto value) {
    check(cublasLtMatmulDescSetAttribute(product.get(), key, &value, sizeof value),
          "cublasLtMatmulDescSetAttribute");
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE,
      positive_part ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT);
  const auto left = layout_of(b);
  const auto right = layout_of(a);
  const auto result = layout_of(c);
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  check(
      cublasLtMatmulAlgoGetHeuristic(blas_lt, product.get(), left.get(), right.get(), result.get(),
                                     result.get(), tile_preference().get(), 1, &best, &found),
      "cublasLtMatmulAlgoGetHeuristic");
  if (found == 0) check(CUBLAS_STATUS_NOT_SUPPORTED, "cublasLtMatmulAlgoGetHeuristic");
  check(cublasLtMatmul(blas_lt, product.get(), &factor, b.data, left.get(), a.data, right.get(),
                       &zero, c.data, result.get(), c.data, result.get(), &best.algo,
                       library_scratch(best.workspaceSize), best.workspaceSize,
                       static_cast<cudaStream_t>(device_stream())),
        "cublasLtMatmul");
}

}  // namespace symnmf::cuda
