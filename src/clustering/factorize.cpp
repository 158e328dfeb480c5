// choose_rank → solve → label → refine → diagnose. The first solve gives the initial clusters. If
// refining changes them, H is solved again from the new labels.
//
// To "settle" labels is to reassign each instrument to its closest cluster until none moves. A
// "cohort" is a false cluster whose members share only the dates of a short history, and a "hollow"
// cluster is one that chance alone would explain.

#include <fmt/format.h>

#include <algorithm>

#include "src/clustering/refine/moves.hpp"
#include "src/clustering/refine/refine.hpp"
#include "src/clustering/spectrum.hpp"
#include "src/clustering/steps.hpp"
#include "src/core/log.hpp"
#include "src/matrix/plan.hpp"
#include "src/solvers/methods.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// What every step works on.
struct Problem {
  Source& source;
  const FitSettings& settings;
  std::function<void()> pause;
  std::vector<bool> confirmed = {};  ///< the rows whose cluster is known not to be a cohort

  const Comm& comm() const { return source.comm; }
  /// Null for a stored matrix.
  const Standardised* z() const {
    return source.series() == nullptr ? nullptr : &source.series()->z();
  }
};

/// A fit with its labels. Exactly one of the two spaces is set: closeness is measured either on the
/// returns or on the rows of H.
struct Labelled {
  Factorization fit;
  Grouping grouping;
  std::unique_ptr<RowSpace> returns;
  std::unique_ptr<Closeness> loadings;

  Closeness& space() const { return returns ? *returns : *loadings; }
};

/// Labels come from H under an l1 penalty or on a neighbour graph. They also come from H under
/// k-means or a transform that ignores signs, unless the returns have gaps, which bias H.
bool may_label_on_returns(const Problem& problem) {
  const Standardised* const z = problem.z();
  const SolverOptions& solver = problem.settings.solver;
  if (z == nullptr || solver.penalty.l1 > 0 || z->transform == Transform::neighbours) return false;
  return !z->complete || (traits_of(solver.solver).fits_loadings && !ignores_signs(*z));
}

/// Assigns labels, starting from `start` if it is given and from the loadings otherwise.
Labelled label(const Problem& problem, Factorization fit,
               const std::optional<std::vector<int>>& start) {
  const Comm& comm = problem.comm();
  const Out h = fit.clustering.loadings;
  Labelled found{std::move(fit), first_grouping(comm, h, problem.source.reasons())};
  if (start) found.grouping.labels = *start;
  if (may_label_on_returns(problem))
    found.returns = closeness_of_returns(comm, *problem.z(), found.grouping);
  if (!found.returns || found.returns->turns_rows()) {
    found.returns.reset();
    found.loadings = closeness_of_loadings(comm, h, problem.source.fitted_part().largest_entry());
  }
  found.space().confirmed = problem.confirmed;
  settle(comm, found.space(), found.grouping, usual_settling_steps,
         problem.settings.initial.cols > 0 ? problem.settings.inertia : Inertia());
  return found;
}

/// Solves for H from these labels, so that column c of H is cluster c again.
Factorization solve_from(const Problem& problem, const Grouping& grouping, bool roughly,
                         const Factorization& first) {
  Operator& s = problem.source.fitted_part();
  const Array<float> start = block_loadings(s, grouping.labels, grouping.k);
  FitSettings settings{.k = grouping.k,
                       .solver = problem.settings.solver,
                       .initial = start,
                       .stays_near_start = roughly};
  if (roughly) settings.solver.tolerance = rough_tolerance;
  Factorization fit = search_loadings(s, settings, problem.source.reasons(), problem.pause);
  fit.rank = first.rank;
  fit.rank.k = grouping.k;
  fit.restart_errors = first.restart_errors;
  fit.restart_agreement = first.restart_agreement;
  return fit;
}

/// Returns whether the solve has moved a column of H away from its cluster. That is so if the
/// members that the cluster has kept since `start` have under half the loading that their
/// dependence implies.
bool loadings_have_left(const Problem& problem, const Labelled& now, const Grouping& grouping,
                        const std::vector<int>& start) {
  constexpr double fewest_to_tell = 3;
  const Comm& comm = problem.comm();
  const Index k = grouping.k;
  std::vector<int> held = grouping.labels;
  for (std::size_t i = 0; i < held.size(); ++i) held[i] = held[i] == start[i] ? held[i] : -1;
  const std::vector<double> sizes = cluster_sizes(comm, held, k);
  const Small due =
      cluster_means(comm, held, k, block_loadings(problem.source.fitted_part(), held, k));
  const Small means = cluster_means(comm, held, k, now.fit.clustering.loadings);
  for (Index c = 0; c < k; ++c) {
    if (sizes[c] >= fewest_to_tell && 2 * means(c, c) < due(c, c)) return true;
  }
  return false;
}

bool has_gaps_in_tail(const Problem& problem, const Labelled& now) {
  return now.returns && of_tails(problem.source.series()->measure.measure) &&
         !problem.z()->complete;
}

/// A tail measure has too few days to tell a real group that listed late from a cohort, so
/// suspected cohorts are tested again by rank correlation.
void confirm_late_groups(Problem& problem, Labelled& now) {
  const Comm& comm = problem.comm();
  if (!has_gaps_in_tail(problem, now) ||
      find_faults(comm, now.space(), now.grouping).cohorts.empty())
    return;
  const SeriesSource& series = *problem.source.series();
  const Standardised ranks = standardise(comm, series.returns, series.days, {});
  Grouping grouping{now.grouping.k, now.grouping.labels};
  const auto space = closeness_of_returns(comm, ranks, grouping);
  settle(comm, *space, grouping, 0);
  const std::vector<bool> cohorts = space->relate(grouping).cohorts;
  for (const int c : grouping.labels) problem.confirmed.push_back(c >= 0 && !cohorts[c]);
  now.space().confirmed = problem.confirmed;
}

/// Refining is skipped if a start fixes the clusters, if a penalty may empty some on purpose, or if
/// the user's own limit stopped the solver.
bool may_refine(const FitSettings& settings, const Factorization& fit) {
  const SolverOptions& solver = settings.solver;
  const bool has_limits =
      solver.max_passes || solver.max_iterations != SolverOptions().max_iterations;
  return settings.initial.cols == 0 && solver.penalty.l1 == 0 && solver.penalty.l2 == 0 &&
         (fit.converged || !has_limits || settings.k == finest_k);
}

/// Clusters that pass every check are normally left alone. The checks are blind in two cases, which
/// are always refined. If most histories are short, one cluster can hold the early part of one
/// group and the late part of another. And a stored matrix has no returns by which to find hollow
/// clusters.
bool needs_refining(const Problem& problem, const Labelled& now) {
  const Standardised* const z = problem.z();
  return now.grouping.k > 1 && (find_faults(problem.comm(), now.space(), now.grouping).any() ||
                                (z == nullptr ? now.fit.rank.rule == RankRule::marchenko_pastur
                                              : 2 * dot(problem.comm(), z->lengths, z->lengths) <
                                                    static_cast<double>(z->active)));
}

/// Returns the largest k that leaves two members for each cluster and fits in memory.
Index most_clusters(const Problem& problem) {
  Index most = std::min(problem.settings.limits.most, problem.source.rows.n / 2);
  const double memory = memory_per_rank(problem.comm());
  while (solver_bytes(problem.source.rows.block(), most) > memory) most /= 2;
  return most;
}

/// Splits and dissolves clusters, and returns whether the labels changed. It also fills in the
/// rank's levels.
bool refine_labels(const Problem& problem, Labelled& now) {
  const Comm& comm = problem.comm();
  const FitSettings& settings = problem.settings;
  RankChoice& rank = now.fit.rank;
  const bool tidies = needs_refining(problem, now);
  // On a sparse graph, the finest level is sought only on request, since it would mistake chance
  // triangles for groups and take many passes.
  const bool descends = settings.k == finest_k || (settings.k == automatic_k && !rank.is_final &&
                                                   !problem.source.fitted_part().cheap_passes());
  if (!tidies && !descends) return false;
  const std::unique_ptr<RowSpace> in_matrix =
      now.returns ? nullptr
                  : closeness_in_matrix(problem.source, now.fit.clustering.loadings, now.fit.error);
  RowSpace& space = now.returns ? *now.returns : *in_matrix;
  const Index k = now.grouping.k;
  Grouping grouping{k, now.grouping.labels};
  settle(comm, space, grouping, 0);
  const bool is_open = settings.k <= 0 || settings.k_is_a_ceiling;
  bool changed = tidies && refine(comm, problem.source.rows, space, grouping, is_open ? 1 : k, k);
  if (changed)
    note(fmt::format("the first {} clusters are refined into {}; solving again from those", k,
                     grouping.k));
  rank.k = grouping.k;
  settle_levels(rank);
  if (descends) {
    FinestLevel finest =
        finest_level(comm, problem.source.rows, space, grouping, most_clusters(problem));
    if (const Index most = settings.limits.most_within_broad;
        !finest.is_needed && finest.grouping.k > most)
      finest.grouping =
          most > grouping.k ? coarsened(comm, space, std::move(finest.grouping), most) : Grouping();
    if (finest.grouping.k > grouping.k) {
      if (finest.is_needed) rank.levels.clear();
      std::erase_if(rank.levels, [&](Index level) { return level > grouping.k; });
      rank.levels.push_back(finest.grouping.k);
      if (finest.is_needed || settings.k == finest_k) {
        grouping = std::move(finest.grouping);
        rank.rule = RankRule::finest;
        rank.spectral_k = grouping.k;
        changed = true;
      }
    }
  }
  if (changed) now.grouping = std::move(grouping);
  if (now.returns) settle(comm, space, now.grouping, changed ? 1 : 0);
  return changed;
}

/// If one cluster dominates the mean that was removed as the market, this rebuilds S with that
/// cluster's weight capped. It returns whether it did.
bool balance_market(const Problem& problem, const Labelled& now) {
  SeriesSource* const series = problem.source.series();
  if (!now.returns || series->market_is_fixed) return false;
  const Array<float> market = now.returns->better_market(now.grouping);
  if (market.cols == 0) return false;
  note(
      "one cluster outweighs all others in the mean, so the market is taken again with its weight "
      "capped");
  series->replace_market(market);
  return true;
}

Factorization diagnose(const Problem& problem, Labelled now) {
  const Comm& comm = problem.comm();
  const Standardised* const z = problem.z();
  const bool checks = !problem.settings.goes_on();
  Factorization& fit = now.fit;
  const Index k = now.grouping.k;
  Faults faults = checks ? find_faults(comm, now.space(), now.grouping) : Faults();
  fit.clustering = describe_grouping(comm, now.space(), std::move(now.grouping),
                                     std::move(fit.clustering.loadings));
  if (checks) fit.clustering.outsiders = std::move(faults.outsiders);
  if (checks && z != nullptr && !now.returns) judge_members(comm, *z, fit.clustering);
  if (has_gaps_in_tail(problem, now) && k > 1)
    place_thin_rows(*problem.source.series(), fit.clustering);
  const Index filled = k - std::ssize(faults.empty);
  fit.labelled_on_series = now.returns != nullptr;
  fit.balanced_market = z != nullptr && problem.source.series()->market_was_replaced();
  fit.hollow_clusters = faults.hollow;
  fit.alike_clusters = faults.alike;
  if (problem.settings.initial.cols == 0) number_by_size(comm, problem.source.rows, fit);
  fit.structured = filled > 1 && std::ssize(faults.hollow) < filled &&
                   (z != nullptr || fit.rank.rule == RankRule::finest ||
                    !only_noise_follows_first(problem.source.fitted_part(), fit.eigenvalues, k));
  return std::move(fit);
}

}  // namespace

Factorization factorize(Source& source, const FitSettings& settings) {
  Searched first = search_and_hold(source, settings);
  Problem problem{source, settings, std::move(first.pause)};
  Labelled now = label(problem, std::move(first.fit), settings.start_labels);
  problem.pause();
  if (settings.start_labels && settings.keeps_loadings) {
    const Grouping held{now.grouping.k, now.grouping.labels};
    for (const bool roughly : {false, true}) {
      if (!loadings_have_left(problem, now, held, *settings.start_labels)) break;
      now = label(problem, solve_from(problem, held, roughly, now.fit), held.labels);
    }
  }
  if (settings.goes_on()) return diagnose(problem, std::move(now));
  confirm_late_groups(problem, now);
  const bool changed = may_refine(settings, now.fit) && refine_labels(problem, now);
  const bool has_new_market = balance_market(problem, now);
  if (changed || has_new_market) {
    // At the finest level H is solved only roughly, since the exact optimum is slow to reach and
    // drifts away from the labels.
    now.fit = solve_from(problem, now.grouping, now.fit.rank.rule == RankRule::finest, now.fit);
    if (has_new_market || !now.returns)
      now = label(problem, std::move(now.fit), now.grouping.labels);
  }
  return diagnose(problem, std::move(now));
}

}  // namespace symnmf
