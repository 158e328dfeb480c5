#pragma once

// What `cluster` and `factor` share. All of it is collective.

#include "src/analysis/refits.hpp"
#include "src/analysis/sampled.hpp"
#include "src/tasks/series_input.hpp"
#include "symnmf/analysis/cross_validation.hpp"
#include "symnmf/analysis/hierarchy.hpp"
#include "symnmf/analysis/regression.hpp"
#include "symnmf/matrix/plan.hpp"

namespace symnmf {

/// The options of either task that say how to solve.
struct Recipe {
  Index k;
  const SolverOptions& solver;
  const FitOptions& fit;
  Storage storage;
  bool resume;
  Index landmarks;
  bool finest_level = false;
  std::string encoding = {};  ///< of the truth

  bool hides_entries() const { return fit.skip_diagonal || is_given(fit.unknown_pairs); }
};

/// --init is not among them: a start is an earlier result, which a better one may replace.
inline std::vector<std::string> side_files(const FitOptions& fit) {
  return {path_of(fit.truth), path_of(fit.unknown_pairs)};
}

struct Problem {
  Partition rows;
  std::vector<std::string> names;
  /// This rank's known groups, if there are any.
  std::optional<std::vector<int>> truth;
  std::vector<std::string> sectors;       ///< their names, if --truth gave them
  std::vector<std::string> sector_names;  ///< of all ranks' groups, by number
  Array<float> initial;
  std::vector<SparseEntry> unknown;

  /// Only where S is made from a series.
  const Series* series = nullptr;
  Standardised* standardised = nullptr;
  std::vector<History> histories;

  Storage storage = Storage::rows;
  std::unique_ptr<Dependence> dependence;
  std::unique_ptr<Operator> matrix;
  FactorContext context;           ///< what a series adds
  std::optional<Sampler> sampler;  ///< in place of those three
};

struct Solution {
  Factorization fit;
  Index passes = 0;
  std::vector<Exclusion> reasons;
  std::optional<Sampling> sampling;
  ValidationCurve curve;
  std::vector<TreeNode> tree;
  Factors factors;  ///< the clusters' returns, if there is a series to take them from
  std::optional<Confidence> confidence;
  std::optional<HeldOutScores> held_out;
};

/// Throws if some options do not go together.
void check_recipe(const Recipe& recipe);
/// Checks k, and takes in the truth, the start and the unknown pairs, before any long work.
void take_side_inputs(const Comm& comm, const Recipe& recipe, Problem& problem);
/// What the cost model must know of a run. `likely_k` stands in for a rank that is not given.
Workload workload_of(const Comm& comm, const Recipe& recipe, const Problem& problem,
                     Index likely_k);
/// Chooses the storage mode, and says what it chose.
Storage plan_storage(const Comm& comm, Storage asked, Workload work);
/// Makes the dependence and the operator from `problem.standardised`, in place of any before.
void build_matrix(Call& call, Problem& problem);
Solution solve(Call& call, const Recipe& recipe, Problem& problem);
/// Adds what any clustering writes, and returns its fields of the summary. The other arguments must
/// outlive the findings.
Json add_clustering(const Comm& comm, const Recipe& recipe, const Problem& problem,
                    const Solution& solution, Findings& findings);

/// tree.csv, from nodes that outlive the findings.
void add_tree(Findings& findings, const std::vector<TreeNode>& tree);

/// For a task that goes on from a clustering, to add to its findings and fields, and finish.
using Sequel = std::function<Result(const Problem&, const Solution&, Findings&, Json& fields)>;
/// All of `cluster` but the end. `prepare` sees the series before any long work.
Result cluster_then(Call& call, const Input& input, const ClusterTask& task, bool finest_level,
                    const std::function<void(const Series&)>& prepare, const Sequel& finish);

}  // namespace symnmf
