#pragma once

// The steps that fit() is made of, each with a file of its own. All are collective.

#include "src/clustering/fit.hpp"

namespace symnmf {

/// Solves on some instruments, and extends their loadings to all others.
Factorization fit_sampled(Source& source, const FitSettings& settings);
/// Divisive clustering by rank-2 factorizations, the best-separated leaf first.
Factorization build_hierarchy(Source& source, const HierarchyOptions& options,
                              const SolverOptions& solver);
/// Chooses the rank, solves, labels, refines and diagnoses.
Factorization factorize(Source& source, const FitSettings& settings);

/// Fits rising ranks without the held-out entries, the diagonal and the unknown ones, until the
/// error on the held-out ones has stopped falling.
ValidationCurve cross_validate(Source& source, const SolverOptions& options);
/// This rank's entries of a held-out set. An entry and its mirror go together, and no diagonal
/// entry is in it.
std::vector<SparseEntry> held_out_entries(const Partition& rows, std::uint64_t seed);

/// The best H of the restarts, at a k that is given. Of its clustering, only the loadings are set.
/// `pause` is called between steps.
Factorization search_loadings(Operator& s, const FitSettings& settings,
                              const std::vector<Exclusion>& reasons = {},
                              const std::function<void()>& pause = {});

struct Searched {
  Factorization fit;
  /// For later work to call now and then. If asked to stop, it saves the finished search and
  /// throws.
  std::function<void()> pause;
};
/// The same for the first search of a fit, which may choose k and keeps the checkpoint.
Searched search_and_hold(Source& source, const FitSettings& settings);

/// Renumbers the clusters, and all that names them, from the largest down.
void number_by_size(const Comm& comm, const Partition& rows, Factorization& fit);

}  // namespace symnmf
