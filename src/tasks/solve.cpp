#include "src/tasks/solve.hpp"

#include "src/analysis/grouping.hpp"
#include "src/series/market.hpp"

namespace symnmf {
namespace {

/// Among few instruments or many outsiders, a few clusters can pass for real by luck. The spectrum
/// then has the last word.
void confirm_structure(const Comm& comm, const Recipe& recipe, Index returns_a_rank,
                       const RankHints& hints, Factorization& fit) {
  if (!fit.structured || (recipe.k <= 0 && !recipe.fit.hierarchy)) return;
  const std::vector<bool>& flags = fit.clustering.outsiders;
  const double outsiders =
      comm.sum(static_cast<double>(std::count(flags.begin(), flags.end(), true)));
  if (hints.active > 100 && 2 * outsiders < static_cast<double>(hints.active)) return;
  // There must be room for their ranks.
  if (4 * static_cast<double>(returns_a_rank) > memory_per_rank(comm) / 2) return;
  const EdgeCount above = hints.count_above_edge();
  fit.structured = std::max(above.count, above.faint_count) > 1 || !above.levels.empty();
}

Factorization split_in_turn(const Recipe& recipe, Operator& s, const Dependence& dependence,
                            const Standardised* series, Solution& solution) {
  HierarchyOptions tree = recipe.fit.tree;
  if (recipe.k > 0) tree.max_leaves = recipe.k;
  Hierarchy hierarchy = build_hierarchy(s, dependence, tree, recipe.solver);
  solution.tree = std::move(hierarchy.nodes);
  if (series != nullptr) judge_members(s.comm(), *series, hierarchy.leaves.clustering);
  return std::move(hierarchy.leaves);
}

FactorOptions factor_options(const Recipe& recipe) {
  return {std::max<Index>(recipe.k, 0), recipe.fit.restarts, recipe.solver,
          recipe.k == cross_validated_k, recipe.finest_level};
}

void solve_at_once(Call& call, const Recipe& recipe, Problem& problem, Solution& solution) {
  FactorOptions options = factor_options(recipe);
  if (recipe.k == cross_validated_k) {
    solution.curve =
        cross_validate(*problem.matrix, *problem.dependence, problem.unknown, recipe.solver);
    options.k = solution.curve.k;
  }
  SparseRows hidden;
  std::unique_ptr<Operator> masked;
  const auto fitted_part = [&]() -> Operator& {
    if (!recipe.hides_entries()) return *problem.matrix;
    hidden = entries_of(*problem.dependence, problem.rows, problem.unknown);
    masked = masked_operator(*problem.matrix, hidden);
    if (masked->squared_norm() <= 1e-7 * problem.matrix->squared_norm())
      throw InputError("every entry that is not left out of the fit is zero");
    return *masked;
  };
  std::optional<Checkpoint> checkpoint;
  FactorContext context = problem.context;
  if (call.outputs) {
    context.checkpoint = &checkpoint.emplace(
        Checkpoint{call.comm, call.outputs->folder(), problem.rows, call.identity,
                   problem.dependence->fingerprint, call.stop_at_checkpoints(), recipe.resume,
                   problem.standardised == nullptr || problem.standardised->complete,
                   recipe.fit.checkpoint_interval});
  }
  context.reasons = problem.dependence->reasons;
  context.initial = problem.initial;
  context.rebuild = [&](In market) -> Operator& {
    masked.reset();
    replace_market(*problem.standardised, market);
    build_matrix(call, problem);
    return fitted_part();
  };
  solution.fit = factorize(fitted_part(), options, context);
}

void solve_exactly(Call& call, const Recipe& recipe, Problem& problem, Solution& solution) {
  if (recipe.fit.hierarchy) {
    solution.fit =
        split_in_turn(recipe, *problem.matrix, *problem.dependence, problem.standardised, solution);
  } else {
    solve_at_once(call, recipe, problem, solution);
  }
  solution.passes = static_cast<Index>(std::ceil(problem.matrix->passes - 1e-6));
  solution.reasons = problem.dependence->reasons;
  problem.matrix.reset();
}

/// A tree of landmarks gets the numbers and the sizes of all instruments' clusters.
void resize_tree(const Sampled& sampled, std::vector<TreeNode>& tree) {
  for (TreeNode& node : tree) {
    if (node.cluster >= 0) node.cluster = sampled.numbers[node.cluster];
    node.size = node.cluster >= 0 ? sampled.fit.clustering.sizes[node.cluster] : 0;
  }
  for (Index at = std::ssize(tree) - 1; at > 0; --at) tree[tree[at].parent].size += tree[at].size;
}

void solve_by_sampling(const Comm& comm, const Recipe& recipe, Problem& problem,
                       Solution& solution) {
  std::vector<Solution> attempts;
  const auto solve_landmarks = [&](Landmarks& landmarks, FactorOptions options) {
    Solution& attempt = attempts.emplace_back();
    const Standardised* series = landmarks.context.series;
    if (recipe.k == cross_validated_k) {
      attempt.curve = cross_validate(*landmarks.matrix, *landmarks.dependence, {}, options.solver);
      options.k = attempt.curve.k;
    }
    Factorization fit = recipe.fit.hierarchy ? split_in_turn(recipe, *landmarks.matrix,
                                                             *landmarks.dependence, series, attempt)
                                             : factorize_landmarks(landmarks, options);
    if (series != nullptr)
      confirm_structure(comm, recipe, series->rows.block() * problem.series->observations,
                        landmarks.context.hints, fit);
    return fit;
  };
  Sampled sampled = factorize_sampled(
      *problem.sampler,
      {factor_options(recipe), recipe.landmarks, problem.initial, recipe.fit.skip_diagonal},
      solve_landmarks);
  solution = std::move(attempts[sampled.solve]);
  resize_tree(sampled, solution.tree);
  solution.fit = std::move(sampled.fit);
  solution.passes = sampled.sampling.extensions;
  solution.reasons = std::move(sampled.reasons);
  solution.sampling = sampled.sampling;
  problem.histories = std::move(sampled.histories);
}

}  // namespace

void build_matrix(Call& call, Problem& problem) {
  const double passes = problem.matrix ? problem.matrix->passes : 0;
  problem.matrix.reset();
  problem.dependence = dependence_of(call.comm, *problem.standardised);
  problem.matrix = problem.dependence->make_operator(problem.storage, call.scratch());
  problem.matrix->passes = passes;
  if (problem.storage == Storage::gram) problem.matrix->squared_norm();
}

Solution solve(Call& call, const Recipe& recipe, Problem& problem) {
  Solution solution;
  call.time_solve([&] {
    problem.sampler ? solve_by_sampling(call.comm, recipe, problem, solution)
                    : solve_exactly(call, recipe, problem, solution);
  });
  RankChoice& rank = solution.fit.rank;
  if (recipe.k == cross_validated_k) {
    rank.rule = RankRule::cross_validation;
    rank.spectral_k = solution.curve.k;
  }
  if (rank.rule != RankRule::given && rank.rule != RankRule::hierarchy) note(describe(rank));
  if (problem.series != nullptr && !problem.sampler)
    confirm_structure(call.comm, recipe, problem.rows.block() * problem.series->observations,
                      problem.context.hints, solution.fit);
  return solution;
}

}  // namespace symnmf
