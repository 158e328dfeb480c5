#include "src/tasks/inputs/fit_inputs.hpp"

#include <fmt/core.h>

#include "kernels/dense/reductions.hpp"
#include "src/clustering/rank.hpp"
#include "src/core/phrase.hpp"
#include "src/io/borrowed.hpp"
#include "src/io/lists/lists.hpp"
#include "src/matrix/plan.hpp"
#include "src/solvers/methods.hpp"
#include "src/tasks/inputs/starts.hpp"

namespace symnmf {
namespace {

std::string advice_to_sample(const Workload& work, const Machine& machine, double exact_seconds) {
  if (!can_sample(work)) return "";
  const Estimate sampled = estimate_sampled(work, machine);
  if (!sampled.fits || sampled.seconds > exact_seconds / 4) return "";
  return phrase(". <--storage sampled> approximates it in about ") +
         format_seconds(sampled.seconds);
}

}  // namespace

void check_options(const ClusterTask& task) {
  const Penalty& penalty = task.solver.penalty;
  const bool constrained = penalty.l1 > 0 || penalty.l2 > 0 || std::isfinite(penalty.upper_bound) ||
                           task.fit.skip_diagonal || is_given(task.fit.unknown_pairs);
  const bool started = is_given(task.fit.init);
  const bool cross_validated = task.k == cross_validated_k;
  if (constrained && !traits_of(task.solver.solver).fits_loadings) {
    throw InputError(
        phrase("<--solver '{}'> has no loadings to penalise or bound, and cannot leave entries out",
               name_of(task.solver.solver)));
  }
  if (task.fit.hierarchy && (cross_validated || constrained || started || task.fit.restarts > 1)) {
    throw InputError(
        phrase("<--hierarchy> does not go with <--k cv>, <--init>, <--restarts>, penalties or "
               "entries left out"));
  }
  const bool sampled = task.storage == Storage::sampled;
  if (task.landmarks && !sampled)
    throw InputError(phrase("<--landmarks> needs <--storage sampled>"));
  if (sampled && is_given(task.fit.unknown_pairs))
    throw InputError(phrase(
        "<--unknown-pairs> needs exact storage, so it does not go with <--storage sampled>"));
  if (task.fit.inertia > 0 && !started)
    throw InputError(phrase("<--inertia> needs <--init>, the result of an earlier run"));
  if (task.k < 0 && started)
    throw InputError(phrase("<--init> fixes the rank, so it does not go with <--k cv> or finest"));
  if (task.k == finest_k && (task.fit.hierarchy || penalty.l1 > 0 || penalty.l2 > 0))
    throw InputError(phrase("<--k finest> does not go with <--hierarchy>, <--l1> or <--l2>"));
}

SideInputs read_side_inputs(const Comm& comm, const ClusterTask& task, const Partition& rows,
                            const Names& own_names) {
  const FitOptions& fit = task.fit;
  const Range mine = rows.mine();
  require_rank_within(task.k, rows.n);
  // Each rank reads such a file whole, and matches it with all names.
  const bool by_name =
      comm.any(is_given(fit.truth) || is_given(fit.init) || is_given(fit.unknown_pairs));
  const std::vector<std::string> names = by_name ? own_names.all(comm) : std::vector<std::string>();
  SideInputs given;
  Sameness same;
  comm.agree([&] {
    if (is_given(fit.truth)) {
      const std::vector<std::string> sectors =
          fit.truth.index() == 0
              ? read_group_names(InputFile(path_of(fit.truth), task.read.encoding), names, rows.n)
              : group_names(std::get<1>(fit.truth), names, rows.n);
      for (const std::string& sector : sectors) same.add(sector);
      const std::vector<int> all = number_groups(sectors);
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (all[i] == std::ssize(given.sector_names)) given.sector_names.push_back(sectors[i]);
      }
      given.sectors.assign(sectors.begin() + mine.begin, sectors.begin() + mine.end);
      given.truth.emplace(all.begin() + mine.begin, all.begin() + mine.end);
    }
    if (is_given(fit.init)) {
      Start start = read_start(fit, rows, names);
      given.initial = std::move(start.loadings);
      given.earlier_labels = std::move(start.labels);
      if (fit.inertia > 0 && !given.earlier_labels)
        throw InputError(
            phrase("<--inertia> needs labels, so <--init> must be the result of an earlier run"));
    }
    if (is_given(fit.unknown_pairs))
      given.unknown = entries_of_pairs(fit.unknown_pairs, task.read.encoding, names, rows);
  });
  if (const auto* start = std::get_if<HostMatrix>(&fit.init))
    sameness_of(comm, start->values)
        .require(comm, phrase("<--init> must be whole, and the same, on every rank"));
  if (const auto* pairs = std::get_if<1>(&fit.unknown_pairs)) {
    for (const auto& [first, second] : *pairs) same.add(first).add(second);
  }
  same.require(
      comm, phrase("<--truth> and <--unknown-pairs> must be whole, and the same, on every rank"));
  if (is_given(fit.init) && comm.max(largest_size(given.initial)) == 0)
    throw InputError("the start " + path_or_mark(fit.init) +
                     " is all zero, or names no instrument");
  if (fit.skip_diagonal)
    std::ranges::copy(diagonal_entries(rows), std::back_inserter(given.unknown));
  return given;
}

Workload workload_of(const Comm& comm, const ClusterTask& task, const SideInputs& given, Index n,
                     Index observations, Index likely_k) {
  Workload work{n, observations, task.measure, likely_k};
  if (given.initial.cols > 0) work.k = given.initial.cols;
  if (task.k > 0) work.k = task.k;
  work.solver_columns = traits_of(task.solver.solver).columns_a_cluster;
  work.k_assumed = task.k <= 0 && given.initial.cols == 0;
  work.restarts = task.fit.restarts;
  work.hidden_entries = comm.sum(static_cast<double>(given.unknown.size()));
  work.cross_validated = task.k == cross_validated_k;
  work.hierarchy = task.fit.hierarchy;
  work.landmarks = task.landmarks.value_or(0);
  return work;
}

void tell_storage(Storage asked, const Estimate& chosen, int ranks) {
  note(fmt::format("storage: {}{}, about {} on each of {} rank(s)", name_of(chosen.storage),
                   asked == Storage::automatic ? " (auto)" : "", format_bytes(chosen.bytes),
                   ranks));
}

Storage plan_storage(const Comm& comm, Storage asked, Workload work) {
  const Machine machine = this_machine(comm);
  const Estimate chosen = choose_storage(asked, work, machine);
  tell_storage(asked, chosen, machine.ranks);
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
    advice = phrase(". <--storage '{}'> gives the same matrix in about {}", name_of(best.storage),
                    format_seconds(best.seconds));
  } else if (work.observations > 0 && !has_gram_form(work.measure)) {
    work.measure.transform = Transform::identity;
    advice =
        phrase(". <--transform signed> (about {}) and <--measure tpdm> are exact without forming S",
               format_seconds(estimate_storage(work, machine).front().seconds));
  }
  warn(fmt::format("this run will take about {}{}{}", format_seconds(chosen.seconds), sampling,
                   advice));
  return chosen.storage;
}

}  // namespace symnmf
