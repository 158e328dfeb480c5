#pragma once

// The one score of a grouping, a log-likelihood. An instrument with T days and the correlation r ≥
// 0 with the rest of its cluster, given the market, gains −(T/2)·ln(1 − r²). A cluster of m among n
// instruments adds 2m·ln(m/n), the cost of naming its members. All calls are collective.

#include "src/clustering/labels/closeness.hpp"

namespace symnmf {

/// For this rank's rows, from their closeness to some cluster. Does not communicate.
std::vector<double> gains_of(const RowSpace& space, const std::vector<float>& closeness);
/// The same for their own clusters, as last measured. A cluster's only member gains nothing.
std::vector<double> own_gains(const Comm& comm, const RowSpace& space, const Grouping& grouping);

/// The naming term of a cluster of that size, but for −2m·ln n, whose sum is the same for all
/// groupings.
double naming_term(double size);

/// Each cluster's part of the score, as last measured.
std::vector<double> cluster_scores(const Comm& comm, const RowSpace& space,
                                   const Grouping& grouping);
/// What the grouping scores over one cluster of all, which explains nothing beyond the market.
double score_of(const Comm& comm, const RowSpace& space, const Grouping& grouping);

}  // namespace symnmf
