#include "src/app/solve.hpp"

#include <fmt/core.h>

#include "src/analysis/grouping.hpp"
#include "src/io/groups.hpp"
#include "src/series/market.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/kernels/reductions.hpp"

namespace symnmf::app {
namespace {

Array<float> read_start(const std::string& source, const Partition& rows) {
  const auto file = open_array(Source(source), {"/H", "/H0"});
  if (file->rows != rows.n || file->cols < 1) {
    throw InputError(fmt::format("the start {} is {} x {}, but there are {} instruments",
                                 file->place, file->rows, file->cols, rows.n));
  }
  Array<float> start("start", rows.local(), file->cols);
  write_from_host(start, [&](Out host) {
    file->read(rows.mine(), {0, file->cols}, host);
    for (Index at = 0; at < host.size(); ++at) {
      if (host.data[at] >= 0 && std::isfinite(host.data[at])) continue;
      throw InputError(fmt::format(
          "the start {} has {} at row {}, column {}; loadings are finite and not negative",
          file->place, host.data[at], rows.mine().begin + at / host.cols, at % host.cols));
    }
  });
  return start;
}

/// Among few instruments or many outsiders, a few clusters can pass for real by luck. The spectrum
/// then has the last word.
bool confirm_structure(const Comm& comm, const RankHints& hints, const Clustering& clustering) {
  const std::vector<bool>& flags = clustering.outsiders;
  const double outsiders =
      comm.sum(static_cast<double>(std::count(flags.begin(), flags.end(), true)));
  if (hints.active > 100 && 2 * outsiders < static_cast<double>(hints.active)) return true;
  const EdgeCount above = hints.count_above_edge();
  return std::max(above.count, above.faint_count) > 1 || !above.levels.empty();
}

}  // namespace

void read_side_files(const Job& job, Problem& problem) {
  const Options& options = job.options;
  const Range mine = problem.rows.mine();
  if (options.factor.k > problem.rows.n) {
    throw InputError(fmt::format("--k {} is more than the number of instruments, {}",
                                 options.factor.k, problem.rows.n));
  }
  job.comm.agree([&] {
    if (!options.truth.empty()) {
      const std::vector<std::string> sectors =
          read_group_names(Source(options.truth), problem.names, problem.rows.n);
      const std::vector<int> all = number_groups(sectors);
      problem.sectors.assign(sectors.begin() + mine.begin, sectors.begin() + mine.end);
      problem.truth.emplace(all.begin() + mine.begin, all.begin() + mine.end);
    }
    if (!options.init.empty()) problem.initial = read_start(options.init, problem.rows);
    if (!options.unknown_pairs.empty())
      problem.unknown = read_pairs(options.unknown_pairs, problem.names, problem.rows);
  });
  if (!options.init.empty() && job.comm.max(largest_size(problem.initial)) == 0)
    throw InputError("the start " + options.init + " is all zero");
  if (!options.skip_diagonal) return;
  for (const SparseEntry& entry : diagonal_entries(problem.rows)) problem.unknown.push_back(entry);
}

Storage plan_storage(const Job& job, Workload work) {
  if (job.options.factor.k > 0) work.k = job.options.factor.k;
  const Machine machine = this_machine(job.comm);
  const Estimate chosen = choose_storage(job.options.storage, work, machine);
  note(fmt::format("storage: {}{}, about {} on each of {} rank(s)", name_of(chosen.storage),
                   job.options.storage == Storage::automatic ? " (auto)" : "",
                   format_bytes(chosen.bytes), machine.ranks));
  if (chosen.seconds < 1800) return chosen.storage;
  std::string advice;
  const Estimate best = choose_storage(Storage::automatic, work, machine);
  if (best.seconds < chosen.seconds / 2) {
    advice = fmt::format(". --storage {} gives the same matrix in about {}", name_of(best.storage),
                         format_seconds(best.seconds));
  } else if (work.observations > 0 && !work.measure.gram_form()) {
    work.measure.transform = Transform::identity;
    advice = fmt::format(
        ". --transform signed (about {}) and --measure tpdm are exact without forming S",
        format_seconds(estimate_storage(work, machine).front().seconds));
  }
  warn(fmt::format("this run will take about {}{}", format_seconds(chosen.seconds), advice));
  return chosen.storage;
}

void build_matrix(const Comm& comm, Problem& problem, OutputSet& outputs) {
  const double passes = problem.matrix ? problem.matrix->passes : 0;
  problem.matrix.reset();
  problem.dependence = dependence_of(comm, *problem.standardised);
  problem.matrix = problem.dependence->make_operator(problem.storage, outputs.scratch("matrix.h5"));
  problem.matrix->passes = passes;
  if (problem.storage == Storage::gram) problem.matrix->squared_norm();
}

Solution solve(const Job& job, Problem& problem, OutputSet& outputs) {
  const Options& options = job.options;
  Solution solution;
  problem.seconds.solve = job.timed([&] {
    if (options.hierarchy) {
      Hierarchy hierarchy = build_hierarchy(*problem.matrix, *problem.dependence, options.tree,
                                            options.factor.solver);
      solution.fit = std::move(hierarchy.leaves);
      solution.tree = std::move(hierarchy.nodes);
      if (problem.standardised != nullptr)
        judge_members(job.comm, *problem.standardised, solution.fit.clustering);
      return;
    }
    FactorOptions factor = options.factor;
    if (options.cross_validate) {
      solution.curve =
          cross_validate(*problem.matrix, *problem.dependence, problem.unknown, factor.solver);
      factor.k = solution.curve.k;
    }
    factor.k_is_a_ceiling = options.cross_validate;
    SparseRows hidden;
    std::unique_ptr<Operator> masked;
    const auto fitted_part = [&]() -> Operator& {
      if (!options.skip_diagonal && options.unknown_pairs.empty()) return *problem.matrix;
      hidden = entries_of(*problem.dependence, problem.rows, problem.unknown);
      masked = masked_operator(*problem.matrix, hidden);
      if (masked->squared_norm() <= 1e-7 * problem.matrix->squared_norm())
        throw InputError("every entry that is not left out of the fit is zero");
      return *masked;
    };
    const auto rebuild = [&](In market) -> Operator& {
      masked.reset();
      replace_market(*problem.standardised, market);
      build_matrix(job.comm, problem, outputs);
      return fitted_part();
    };
    const Checkpoint checkpoint{job.comm,
                                outputs.folder(),
                                problem.rows,
                                result_identity(options),
                                problem.dependence->fingerprint,
                                catch_stop_signals(),
                                options.resume,
                                problem.standardised == nullptr || problem.standardised->complete};
    FactorContext context = problem.context;
    context.reasons = problem.dependence->reasons;
    context.initial = problem.initial;
    context.checkpoint = &checkpoint;
    context.rebuild = rebuild;
    solution.fit = factorize(fitted_part(), factor, context);
    RankChoice& rank = solution.fit.rank;
    if (options.cross_validate) {
      rank.rule = RankRule::cross_validation;
      rank.spectral_k = solution.curve.k;
    }
    if (rank.rule != RankRule::given) note(describe(rank));
  });
  if (solution.fit.structured && problem.series != nullptr &&
      (options.factor.k > 0 || options.hierarchy)) {
    solution.fit.structured =
        confirm_structure(job.comm, problem.context.hints, solution.fit.clustering);
  }
  solution.passes = static_cast<Index>(std::ceil(problem.matrix->passes - 1e-6));
  problem.matrix.reset();
  return solution;
}

}  // namespace symnmf::app
