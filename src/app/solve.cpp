#include "src/app/solve.hpp"

#include <fmt/core.h>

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
      const std::vector<int> all =
          read_groups(Source(options.truth), problem.names, problem.rows.n);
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

Solution solve(const Job& job, Problem& problem, const OutputSet& outputs) {
  const Options& options = job.options;
  Operator& whole = *problem.matrix;
  Solution solution;
  problem.seconds.solve = job.timed([&] {
    if (options.hierarchy) {
      Hierarchy hierarchy =
          build_hierarchy(whole, *problem.dependence, options.tree, options.factor.solver);
      solution.fit = std::move(hierarchy.leaves);
      solution.tree = std::move(hierarchy.nodes);
      return;
    }
    FactorOptions factor = options.factor;
    if (options.cross_validate) {
      solution.curve = cross_validate(whole, *problem.dependence, problem.unknown, factor.solver);
      factor.k = solution.curve.k;
      note(fmt::format("k = {} by cross-validation, of {} ranks tried", factor.k,
                       solution.curve.ranks.size()));
    }
    SparseRows hidden;
    std::unique_ptr<Operator> masked;
    if (options.skip_diagonal || !options.unknown_pairs.empty()) {
      hidden = entries_of(*problem.dependence, problem.rows, problem.unknown);
      masked = masked_operator(whole, hidden);
      if (masked->squared_norm() <= 1e-7 * whole.squared_norm())
        throw InputError("every entry that is not left out of the fit is zero");
    }
    const Checkpoint checkpoint{job.comm,
                                outputs.folder(),
                                problem.rows,
                                result_identity(options),
                                problem.dependence->fingerprint,
                                catch_stop_signals(),
                                options.resume};
    solution.fit =
        factorize(masked ? *masked : whole, factor,
                  {problem.dependence->reasons, problem.hints, problem.initial, &checkpoint});
    if (options.cross_validate) solution.fit.rank.rule = RankRule::cross_validation;
  });
  solution.passes = static_cast<Index>(std::ceil(whole.passes - 1e-6));
  problem.matrix.reset();
  return solution;
}

}  // namespace symnmf::app
