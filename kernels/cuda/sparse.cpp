#include "kernels/cuda/sparse.hpp"

#include "kernels/cuda/status.hpp"
#include "kernels/dense/elementwise.hpp"
#include "kernels/runtime/kokkos.hpp"
#include "kernels/runtime/workspace.hpp"

namespace symnmf::cuda {
namespace {

constexpr cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;

cusparseHandle_t sparse = nullptr;

// One kind of descriptor serves inputs and outputs, so the inputs lose their const.
auto describe(Pattern a, const float* values) {
  return make_owned(cusparseCreateCsr, cusparseDestroySpMat, "cusparseCreateCsr", a.rows, a.cols,
                    a.entries, const_cast<int*>(a.starts), const_cast<int*>(a.columns),
                    const_cast<float*>(values), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                    CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
}

auto describe(In x) {
  return make_owned(cusparseCreateDnMat, cusparseDestroyDnMat, "cusparseCreateDnMat", x.rows,
                    x.cols, x.stride, const_cast<float*>(x.data), CUDA_R_32F, CUSPARSE_ORDER_ROW);
}

/// Each routine has a twin that takes the same arguments, and tells how much scratch it needs.
template <class Measure, class Routine, class... Arguments>
void call_with_scratch(const char* name, Measure measure, Routine routine, Arguments... arguments) {
  const LibraryCall call(name);
  std::size_t bytes = 0;
  check(measure(sparse, arguments..., &bytes), name);
  check(routine(sparse, arguments..., library_scratch(bytes)), name);
}

}  // namespace

void start_sparse(void* stream) {
  if (sparse != nullptr) return;
  check(cusparseCreate(&sparse), "cusparseCreate");
  check(cusparseSetStream(sparse, static_cast<cudaStream_t>(stream)), "cusparseSetStream");
}

void stop_sparse() noexcept {
  if (sparse != nullptr) cusparseDestroy(std::exchange(sparse, nullptr));
}

void sparse_multiply(Pattern a, const float* values, float factor, In x, Out y, bool add,
                     Order order) {
  if (y.size() == 0 || (a.entries == 0 && add)) return;
  if (a.entries == 0) return fill(y, 0);
  const float keep = add ? 1 : 0;
  call_with_scratch("cusparseSpMM", cusparseSpMM_bufferSize, cusparseSpMM, plain, plain, &factor,
                    describe(a, values).get(), describe(x).get(), &keep, describe(y).get(),
                    CUDA_R_32F,
                    order == Order::fixed ? CUSPARSE_SPMM_CSR_ALG3 : CUSPARSE_SPMM_CSR_ALG2);
}

void sparse_sample(Pattern a, In w, In h, float* values) {
  if (a.entries == 0) return;
  const float times = 1;
  const float keep = 0;
  call_with_scratch("cusparseSDDMM", cusparseSDDMM_bufferSize, cusparseSDDMM, plain,
                    CUSPARSE_OPERATION_TRANSPOSE, &times, describe(w).get(), describe(h).get(),
                    &keep, describe(a, values).get(), CUDA_R_32F, CUSPARSE_SDDMM_ALG_DEFAULT);
}

// The conversion only moves its values, so the tags pass for floats.
void sparse_transpose(Pattern a, const int* tags, int* starts, int* columns, int* moved_tags) {
  call_with_scratch("cusparseCsr2cscEx2", cusparseCsr2cscEx2_bufferSize, cusparseCsr2cscEx2,
                    static_cast<int>(a.rows), static_cast<int>(a.cols), static_cast<int>(a.entries),
                    tags, a.starts, a.columns, moved_tags, starts, columns, CUDA_R_32F,
                    CUSPARSE_ACTION_NUMERIC, CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_CSR2CSC_ALG1);
}

}  // namespace symnmf::cuda
