// The checks and the planning that come before a solve.

#include <fmt/core.h>

#include <unordered_map>

#include "src/io/borrowed.hpp"
#include "src/io/groups.hpp"
#include "src/io/pairs.hpp"
#include "src/matrix/sampling_costs.hpp"
#include "src/solvers/methods.hpp"
#include "src/tasks/solve.hpp"
#include "symnmf/kernels/reductions.hpp"

namespace symnmf {
namespace {

/// This rank's rows of a start with `shape`, each filled in by `read`.
Array<float> checked_start(const std::string& place, const Partition& rows, Index start_rows,
                           Index cols, const std::function<void(Out)>& read) {
  if (start_rows != rows.n || cols < 1) {
    throw InputError(fmt::format("the start {} is {} x {}, but there are {} instruments", place,
                                 start_rows, cols, rows.n));
  }
  Array<float> start("start", rows.local(), cols);
  write_from_host(start, [&](Out host) {
    read(host);
    for (Index at = 0; at < host.size(); ++at) {
      if (host.data[at] >= 0 && std::isfinite(host.data[at])) continue;
      throw InputError(fmt::format(
          "the start {} has {} at row {}, column {}; loadings are finite and not negative", place,
          host.data[at], rows.mine().begin + at / host.cols, at % host.cols));
    }
  });
  return start;
}

Array<float> start_from(const std::string& path, const Problem& problem) {
  const auto file = open_array(Source(path), {"/H", "/H0"});
  return checked_start(file->place, problem.rows, file->rows, file->cols, [&](Out host) {
    file->read(problem.rows.mine(), {0, file->cols}, host);
  });
}

Array<float> start_from(const HostMatrix& given, const Problem& problem) {
  const Borrowed& values = given.values;
  const Range mine = problem.rows.mine();
  check_borrowed(values, "the start");
  if (given.names.empty()) {
    return checked_start(in_memory, problem.rows, values.rows, values.cols, [&](Out host) {
      read_borrowed(values, mine, {0, values.cols}, host);
    });
  }
  if (std::ssize(given.names) != values.rows)
    throw InputError(
        fmt::format("the start has {} rows, but {} names", values.rows, given.names.size()));
  require_distinct(given.names, "the start");
  std::unordered_map<std::string, Index> row_of;
  for (const std::string& name : given.names) row_of.emplace(name, std::ssize(row_of));
  return checked_start(in_memory, problem.rows, problem.rows.n, values.cols, [&](Out host) {
    for (Index i = 0; i < host.rows; ++i) {
      const auto found = row_of.find(instrument_name(problem.names, mine.begin + i));
      if (found == row_of.end()) continue;
      read_borrowed(values, {found->second, found->second + 1}, {0, values.cols},
                    host.slice({i, i + 1}));
    }
  });
}

std::string advice_to_sample(const Workload& work, const Machine& machine, double exact_seconds) {
  if (!can_sample(work)) return "";
  const Estimate sampled = estimate_sampled(work, machine);
  if (!sampled.fits || sampled.seconds > exact_seconds / 4) return "";
  return ". --storage sampled approximates it in about " + format_seconds(sampled.seconds);
}

}  // namespace

void check_recipe(const Recipe& recipe) {
  const Penalty& penalty = recipe.solver.penalty;
  const bool constrained = penalty.l1 > 0 || penalty.l2 > 0 || std::isfinite(penalty.upper_bound) ||
                           recipe.hides_entries();
  const bool started = is_given(recipe.fit.init);
  const bool cross_validated = recipe.k == cross_validated_k;
  if (constrained && !traits_of(recipe.solver.solver).fits_loadings) {
    throw InputError(fmt::format(
        "--solver {} has no loadings to penalise or bound, and cannot leave entries out",
        name_of(recipe.solver.solver)));
  }
  if (recipe.fit.hierarchy &&
      (cross_validated || constrained || started || recipe.fit.restarts > 1)) {
    throw InputError(
        "--hierarchy does not go with --k cv, --init, --restarts, penalties or entries left out");
  }
  const bool sampled = recipe.storage == Storage::sampled;
  if (recipe.landmarks > 0 && !sampled) throw InputError("--landmarks needs --storage sampled");
  if (sampled && is_given(recipe.fit.unknown_pairs))
    throw InputError(
        "--unknown-pairs needs exact storage, so it does not go with --storage sampled");
  if (cross_validated && started)
    throw InputError("--init fixes the rank, so it does not go with --k cv");
}

void take_side_inputs(const Comm& comm, const Recipe& recipe, Problem& problem) {
  const FitOptions& fit = recipe.fit;
  const Range mine = problem.rows.mine();
  if (recipe.k > problem.rows.n) {
    throw InputError(
        fmt::format("--k {} is more than the number of instruments, {}", recipe.k, problem.rows.n));
  }
  Sameness same;
  comm.agree([&] {
    if (is_given(fit.truth)) {
      const std::vector<std::string> sectors =
          fit.truth.index() == 0
              ? read_group_names(Source(path_of(fit.truth)), problem.names, problem.rows.n,
                                 recipe.encoding)
              : group_names(std::get<1>(fit.truth), problem.names, problem.rows.n);
      for (const std::string& sector : sectors) same.add(sector);
      const std::vector<int> all = number_groups(sectors);
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (all[i] == std::ssize(problem.sector_names)) problem.sector_names.push_back(sectors[i]);
      }
      problem.sectors.assign(sectors.begin() + mine.begin, sectors.begin() + mine.end);
      problem.truth.emplace(all.begin() + mine.begin, all.begin() + mine.end);
    }
    if (is_given(fit.init))
      problem.initial =
          std::visit([&](const auto& init) { return start_from(init, problem); }, fit.init);
    if (is_given(fit.unknown_pairs)) {
      problem.unknown =
          fit.unknown_pairs.index() == 0
              ? read_pairs(path_of(fit.unknown_pairs), problem.names, problem.rows)
              : entries_of_pairs(std::get<1>(fit.unknown_pairs), problem.names, problem.rows);
    }
  });
  if (const auto* start = std::get_if<HostMatrix>(&fit.init))
    sameness_of(comm, start->values)
        .require(comm, "--init must be whole, and the same, on every rank");
  if (const auto* pairs = std::get_if<1>(&fit.unknown_pairs)) {
    for (const auto& [first, second] : *pairs) same.add(first).add(second);
  }
  same.require(comm, "--truth and --unknown-pairs must be whole, and the same, on every rank");
  if (is_given(fit.init) && comm.max(largest_size(problem.initial)) == 0)
    throw InputError("the start " + path_or_mark(fit.init) +
                     " is all zero, or names no instrument");
  if (!fit.skip_diagonal) return;
  for (const SparseEntry& entry : diagonal_entries(problem.rows)) problem.unknown.push_back(entry);
}

Workload workload_of(const Comm& comm, const Recipe& recipe, const Problem& problem,
                     Index likely_k) {
  Workload work{.n = problem.rows.n, .k = likely_k};
  if (problem.initial.cols > 0) work.k = problem.initial.cols;
  if (recipe.k > 0) work.k = recipe.k;
  work.solver_columns = traits_of(recipe.solver.solver).columns_a_cluster;
  work.k_assumed = recipe.k <= 0 && problem.initial.cols == 0;
  work.restarts = recipe.fit.restarts;
  work.hidden_entries = comm.sum(static_cast<double>(problem.unknown.size()));
  work.cross_validated = recipe.k == cross_validated_k;
  work.hierarchy = recipe.fit.hierarchy;
  work.landmarks = recipe.landmarks;
  return work;
}

Storage plan_storage(const Comm& comm, Storage asked, Workload work) {
  const Machine machine = this_machine(comm);
  const Estimate chosen = choose_storage(asked, work, machine);
  note(fmt::format("storage: {}{}, about {} on each of {} rank(s)", name_of(chosen.storage),
                   asked == Storage::automatic ? " (auto)" : "", format_bytes(chosen.bytes),
                   machine.ranks));
  if (chosen.storage == Storage::sampled) return chosen.storage;
  const std::string sampling = advice_to_sample(work, machine, chosen.seconds);
  if (chosen.seconds < 1800) {
    if (chosen.seconds > 60 && !sampling.empty())
      note(fmt::format("this run will take about {}{}", format_seconds(chosen.seconds), sampling));
    return chosen.storage;
  }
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
  warn(fmt::format("this run will take about {}{}{}", format_seconds(chosen.seconds), sampling,
                   advice));
  return chosen.storage;
}

}  // namespace symnmf
