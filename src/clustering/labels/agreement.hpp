#pragma once

#include <vector>

#include "src/comm/comm.hpp"

namespace symnmf {

/// How many instruments have each pair of labels, over all ranks. Only instruments with both
/// labels at least 0 count. It has at least k rows and columns. Collective.
Small contingency(const Comm& comm, const std::vector<int>& a, const std::vector<int>& b,
                  Index k = 0);

double adjusted_rand_index(const Small& table);
/// Mutual information over the arithmetic mean of the two entropies.
double normalised_mutual_information(const Small& table);

/// For a square table of overlaps, the column for each row that makes their sum greatest.
std::vector<int> best_matching(const Small& overlaps);

}  // namespace symnmf
