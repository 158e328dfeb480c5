#pragma once

// Closeness: the correlation of each row with each cluster's centre, a weighted sum of its members.

#include "symnmf/core/view.hpp"

namespace symnmf {

/// Turns products with the centres into correlations, leaving each row out of its own centre.
/// `squares` holds the centres' squared lengths for each row. A weight is negative for a row that
/// counts upside down. An empty cluster gets −1, and a cluster's only member 1.
void finish_closeness(In squares, In lengths, In weights, View<const int> labels, In sizes,
                      Out products);

/// For each row, the closest cluster but its own, or -1; and how far its closeness to its own lies
/// above the runner-up's, or above zero if that is more.
void runners_up(In closeness, View<const int> labels, View<int> runners, Out margins);

}  // namespace symnmf
