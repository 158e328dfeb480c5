#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "src/clustering/spectrum.hpp"
#include "src/clustering/steps.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/core/random.hpp"
#include "src/matrix/grouped.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

constexpr Index highest_rank = 256;
/// A higher rank must lower the held-out error by this share for each cluster that it adds.
constexpr double least_gain = 0.01;
/// A tenth of each row is hidden, but no more entries than fix the error well.
constexpr Index hidden_of = 10;
constexpr Index most_hidden = 48;
/// Ranks are compared long before a solve has converged. Cheap passes are weak ones.
constexpr double trial_tolerance = 2e-3;
constexpr Index cheap_trial_passes = 40;
constexpr Index trial_passes = 15;
/// The search goes on for so many ranks past the best, or a quarter more, since the curve has dips.
constexpr Index patience = 4;

bool comes_before(const SparseEntry& a, const SparseEntry& b) {
  return std::tie(a.row, a.column) < std::tie(b.row, b.column);
}

/// Past a final gap, more columns still lower the error, by how members differ within their groups.
Index highest_distinct_rank(Operator& s, std::uint64_t seed) {
  Subspace probe(s);
  const Spectrum spectrum = look_at_spectrum(s, probe, first_probe_width, s.rows().n / 2, 0, seed);
  const Index gap = spectrum.final_gap();
  return gap > 0 ? gap + (spectrum.centred(gap) ? 1 : 0) : highest_rank;
}

double squared_misfit(const Operator& s, const SparseRows& entries, In h) {
  const Array<float> misfit("held-out misfit", entries.values.rows);
  Array<float> gathered;
  sample_products(entries, h, s.comm().gather_rows(s.rows(), h, gathered), misfit);
  combine(1, misfit, -1, entries.values, misfit);
  return dot(s.comm(), misfit, misfit);
}

}  // namespace

// The hash of {i, j} is π(i) + π(j) mod n, for a seeded permutation π. A tenth of its values, and
// at most 48, are held out, and a row's partners can be listed without trying all n.
std::vector<SparseEntry> held_out_entries(const Partition& rows, std::uint64_t seed) {
  const Index n = rows.n;
  std::vector<int> instrument_at(n);
  for (int i = 0; i < n; ++i) instrument_at[shuffled(i, n, seed + 1)] = i;
  std::vector<Index> hashes(std::clamp<Index>(n / hidden_of, 1, most_hidden));
  for (Index h = 0; h < std::ssize(hashes); ++h) hashes[h] = shuffled(h, n, seed + 2);
  std::vector<SparseEntry> entries;
  entries.reserve(rows.local() * hashes.size());
  for (int row = 0; row < rows.local(); ++row) {
    const Index place = shuffled(rows.mine().begin + row, n, seed + 1);
    for (const Index hash : hashes) {
      const int partner = instrument_at[(hash + n - place) % n];
      if (partner != rows.mine().begin + row) entries.push_back({row, partner, 0});
    }
  }
  return entries;
}

ValidationCurve cross_validate(Source& source, const SolverOptions& options) {
  Operator& s = source.matrix();
  const Comm& comm = s.comm();
  const Partition& rows = s.rows();
  if (rows.n < hidden_of) throw InputError(phrase("<--k cv> needs at least 10 instruments"));
  const Index most = highest_distinct_rank(s, options.seed);
  std::vector<SparseEntry> left_out = source.unknown;
  sort_entries(left_out);
  std::vector<SparseEntry> scored = held_out_entries(rows, options.seed);
  std::erase_if(scored, [&](const SparseEntry& entry) {
    return std::binary_search(left_out.begin(), left_out.end(), entry, comes_before);
  });
  const std::vector<SparseEntry> diagonal = diagonal_entries(rows);
  left_out.reserve(left_out.size() + scored.size() + diagonal.size());
  left_out.insert(left_out.end(), scored.begin(), scored.end());
  left_out.insert(left_out.end(), diagonal.begin(), diagonal.end());
  SparseRows held_out = source.entries(std::move(scored));
  const SparseRows hidden = source.entries(std::move(left_out));
  const double held_out_squares = dot(comm, held_out.values, held_out.values);
  if (held_out_squares == 0)
    throw InputError(
        phrase("every held-out entry is zero, so <--k cv> cannot tell ranks apart; give <--k>"));

  const auto masked = masked_operator(s, hidden);
  FitSettings trial{.solver = options};
  trial.solver.solver = Solver::subspace;
  trial.solver.tolerance = trial_tolerance;
  trial.solver.max_passes = s.cheap_passes() ? cheap_trial_passes : trial_passes;
  GroupedOperator grouped(*masked, 16);
  const Index groups = grouped.groups().count();
  if (groups > 1) held_out = regroup(grouped.groups(), rows.n, held_out);
  const std::vector<Exclusion> reasons =
      groups > 1 ? grouped.own_rows(source.reasons()) : source.reasons();
  const auto errors_at = [&](Index k) {
    trial.k = k;
    const Factorization fit = search_loadings(grouped.s(), trial, reasons);
    return std::vector{
        squared_misfit(grouped.s(), held_out, fit.clustering.loadings) / held_out_squares,
        fit.error};
  };
  ValidationCurve curve;
  const auto worth_trying = [&](Index k) {
    return k <= std::min(highest_rank, rows.n / 2) &&
           k <= curve.k + std::max(patience, curve.k / patience);
  };
  double best = HUGE_VAL;
  Progress progress("cross-validation");
  for (Index k = 1; worth_trying(k);) {
    for (const auto& errors : grouped.share({k, std::min(k + groups, rows.n / 2 + 1)}, errors_at)) {
      if (!worth_trying(k)) break;
      curve.ranks.push_back(static_cast<double>(k));
      curve.held_out_errors.push_back(errors[0]);
      curve.fitted_errors.push_back(errors[1]);
      if (k <= most && errors[0] < best * std::pow(1 - least_gain, k - curve.k) - 1e-5) {
        best = errors[0];
        curve.k = k;
      }
      progress.update(fmt::format("k = {}, held-out error {:.4g}", k++, errors[0]));
    }
  }
  return curve;
}

}  // namespace symnmf
