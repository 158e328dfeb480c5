#pragma once

// Products with a band of sparse rows. Dense operands have a multiple of `band_lanes` columns.

#include "symnmf/core/view.hpp"

namespace symnmf {

constexpr Index band_lanes = 8;

/// Compressed rows, cut into blocks of columns so that a CPU keeps a block's rows of the dense
/// operand in L1. Run b·rows + i has the entries of row i in block b. Values come beside it, as one
/// row.
struct Band {
  Index rows = 0;
  Index blocks = 1;
  const Index* starts = nullptr;
  const int* columns = nullptr;

  /// Calls visit(entry) for each of row i.
  template <class Visit>
  SYMNMF_PORTABLE void for_row(Index i, const Visit& visit) const {
    for (Index run = i; run < blocks * rows; run += rows) {
      for (Index e = starts[run]; e < starts[run + 1]; ++e) visit(e);
    }
  }
};

/// y = A·x
void band_multiply(Band band, In values, In x, Out y);
/// x += Aᵀ·y. A GPU adds in no fixed order.
void band_add_transposed(Band band, In values, In y, Out x);
/// The entries of W·Hᵀ at the band's places.
void band_sample(Band band, In w, In h, Out values);

}  // namespace symnmf
