#pragma once

// Sparse products by cuSPARSE, queued on the stream given to start_sparse().

#include "src/core/view.hpp"

namespace symnmf::cuda {

/// cuSPARSE wants one type for both indices of compressed rows, and 32 bits save a third.
constexpr Index most_entries = (Index{1} << 31) - 1;

/// The places of a matrix's entries, as compressed rows.
struct Pattern {
  Index rows = 0;
  Index cols = 0;
  Index entries = 0;
  const int* starts = nullptr;
  const int* columns = nullptr;
};

void start_sparse(void* stream);
void stop_sparse() noexcept;

/// cuSPARSE's algorithm for row-major blocks may add a row's terms in another order on each run.
enum class Order { fixed, any };

/// y = factor·A·x, or y += factor·A·x.
void sparse_multiply(Pattern a, const float* values, float factor, In x, Out y, bool add,
                     Order order);
/// The entries of W·Hᵀ at the pattern's places.
void sparse_sample(Pattern a, In w, In h, float* values);
/// Writes the pattern of Aᵀ, and moves each entry's tag to its place there. A has entries.
void sparse_transpose(Pattern a, const int* tags, int* starts, int* columns, int* moved_tags);

}  // namespace symnmf::cuda
