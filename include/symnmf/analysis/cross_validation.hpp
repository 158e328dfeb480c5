#pragma once

#include "symnmf/analysis/factorize.hpp"
#include "symnmf/matrix/dependence.hpp"

namespace symnmf {

/// This rank's entries of a held-out set. A pair is in it if a hash that does not depend on the
/// order of the two says so, so an entry and its mirror go together. No diagonal entry is.
std::vector<SparseEntry> held_out_entries(const Partition& rows, std::uint64_t seed);
std::vector<SparseEntry> diagonal_entries(const Partition& rows);

/// The pattern with the values that S has there. Collective.
SparseRows entries_of(const Dependence& dependence, const Partition& rows,
                      std::vector<SparseEntry> pattern);

struct ValidationCurve {
  Index k = 0;
  std::vector<double> ranks;
  /// Squared errors over the squared entries, on the held-out entries and on the rest.
  std::vector<double> held_out_errors;
  std::vector<double> fitted_errors;
};

/// Fits rising ranks without the held-out entries, the diagonal and `unknown`, until the error on
/// the held-out ones has stopped falling. Collective.
ValidationCurve cross_validate(Operator& s, const Dependence& dependence,
                               const std::vector<SparseEntry>& unknown,
                               const SolverOptions& options);

}  // namespace symnmf
