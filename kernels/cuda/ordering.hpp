#pragma once

// The device forms of rank_rows() and offer_neighbours(), which sort by CUB.

#include "kernels/sparse/neighbours.hpp"

namespace symnmf::cuda {

void rank_rows(Out x);
void offer_neighbours(In tile, Index first, bool on_diagonal, View<Neighbour> lists);

}  // namespace symnmf::cuda
