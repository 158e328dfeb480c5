#pragma once

#include "src/core/view.hpp"

namespace symnmf {

/// A row of these lists an instrument's nearest, nearest first. Zeros are free places.
struct Neighbour {
  float closeness;
  int index;
};

/// Offers entry (i, j) to list i, as instrument first + j. Only what is positive is taken, and
/// never entry (i, i) of a tile `on_diagonal`.
void offer_neighbours(In tile, Index first, bool on_diagonal, View<Neighbour> lists);
void merge_neighbours(View<const Neighbour> offered, View<Neighbour> lists);

/// Each row's ranks become normal scores.
void normal_scores(Out ranks, View<const int> counts);

}  // namespace symnmf
