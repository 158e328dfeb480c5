#include <fmt/core.h>

#include "src/analysis/search.hpp"
#include "src/matrix/sampling_costs.hpp"
#include "src/series/outline.hpp"
#include "src/tasks/solve.hpp"

namespace symnmf {

namespace {

/// Past this, --truth alone does not bring the second fit of a held-out score.
constexpr Index most_scored_unasked = 20'000;

void refit(Call& call, const ClusterTask& task, const Problem& problem, Solution& solution) {
  const Series& series = *problem.series;
  const Clustering& clustering = solution.fit.clustering;
  const bool wanted =
      task.resamples > 0 || (is_given(task.fit.truth) && series.rows.n <= most_scored_unasked);
  if (!wanted || series.observations < fewest_days_to_refit) return;
  Refit refit{task.measure,
              {clustering.k(), task.fit.restarts, task.solver},
              {},
              problem.unknown,
              problem.storage,
              call.scratch(),
              task.landmarks};
  if (task.fit.hierarchy) refit.tree.emplace(task.fit.tree).max_leaves = clustering.k();
  if (task.resamples > 0)
    solution.confidence = resample(call.comm, series, refit, clustering.labels, task.resamples);
  if (clustering.k() > 1)
    solution.held_out = score_held_out(call.comm, series, refit, problem.truth);
}

/// A pass of `recompute` costs as much as extending from n/2 landmarks.
bool sketch_saves_a_pass(const Recipe& recipe, const Problem& problem) {
  return problem.storage == Storage::recompute && recipe.k > 0 && problem.initial.cols == 0 &&
         problem.rows.n >= 8 * landmarks_for(recipe.k);
}

}  // namespace

Result cluster_then(Call& call, const Input& input, const ClusterTask& task, bool finest_level,
                    const std::function<void(const Series&)>& prepare, const Sequel& finish) {
  const Comm& comm = call.comm;
  const Recipe recipe{task.k,      task.solver,    task.fit,     task.storage,
                      task.resume, task.landmarks, finest_level, task.read.encoding};
  check_recipe(recipe);

  const std::unique_ptr<Series> series = open_input(call, input, task.read, task.planted);
  const Range time{0, series->observations};
  if (task.resamples > 0 && time.size() < fewest_days_to_refit) {
    throw InputError(fmt::format("--resamples needs at least {} returns, and there are {}",
                                 fewest_days_to_refit, time.size()));
  }
  prepare(*series);
  Standardised standardised;
  Problem problem{.rows = series->rows,
                  .names = series->names,
                  .series = series.get(),
                  .standardised = &standardised};
  if (series->has_truth) problem.truth = series->truth(time.end - 1);
  take_side_inputs(comm, recipe, problem);
  Workload work = workload_of(comm, recipe, problem, likely_rank(input, task.planted));
  work.observations = series->observations;
  work.measure = task.measure;
  problem.storage = plan_storage(comm, task.storage, work);

  call.seconds.build = call.timed([&] {
    if (problem.storage == Storage::sampled) {
      standardised = outline_of(comm, *series, time, task.measure);
      problem.sampler.emplace(sampler_of(comm, *series, time, task.measure, standardised));
      return;
    }
    standardised = standardise(comm, *series, time, task.measure);
    require_instruments(call, *series, standardised);
    build_matrix(call, problem);
    problem.histories = download(standardised.histories);
    problem.context = series_context(comm, *series, time, task.measure, standardised);
    if (sketch_saves_a_pass(recipe, problem)) {
      problem.context.sketch = [&] {
        const Sampler sampler = sampler_of(comm, *series, time, task.measure, standardised);
        return factorize_sampled(sampler, {{task.k, 1, {.seed = task.solver.seed}}})
            .fit.clustering.loadings;
      };
    }
  });
  Solution solution = solve(call, recipe, problem);
  standardised.z = {};
  refit(call, task, problem, solution);
  // For `regress` and `assign`. A large planted series is not generated once more for a use that is
  // unlikely.
  if (!is_planted(input) || series->rows.n <= 20'000)
    solution.factors =
        cluster_factors(comm, *series, solution.fit.clustering.labels, solution.fit.rank.k);
  Findings findings(comm, problem.rows, problem.names);
  Json fields = add_clustering(comm, recipe, problem, solution, findings);
  return finish(problem, solution, findings, fields);
}

Result cluster(Context& context, const Input& input, const ClusterTask& task) {
  Call call(context, "cluster", input, task);
  call.open_folder(task.output, task.resume, side_files(task.fit));
  return cluster_then(
      call, input, task, false, [](const Series&) {},
      [&](const Problem&, const Solution&, Findings& findings, Json& fields) {
        return findings.finish(call, fields);
      });
}

}  // namespace symnmf
