#include "src/tasks/cluster.hpp"

#include <fmt/core.h>

#include "src/core/phrase.hpp"
#include "src/risk/placement.hpp"
#include "src/series/lead_lag.hpp"

namespace symnmf {
namespace {

/// Past this, --truth alone does not bring the second fit of a held-out score, nor is a planted
/// series generated once more for its clusters' returns.
constexpr Index most_for_extras = 20'000;

FitSettings settings_of(const ClusterTask& task, Index k) {
  FitSettings settings{.k = k,
                       .restarts = task.fit.restarts,
                       .solver = task.solver,
                       .landmarks = task.landmarks.value_or(0)};
  if (task.fit.hierarchy) settings.tree = task.fit.tree;
  if (settings.tree && k > 0) settings.tree->max_leaves = k;
  return settings;
}

/// Z and S last only as long as this call.
Factorization build_and_fit(Call& call, SeriesSource source, const ClusterTask& task,
                            const SideInputs& given) {
  call.timed(Phase::build, [&] { source.prepare(); });
  require_instruments(call, source);
  return fit_for_task(call, source, task, given);
}

void refit(const SeriesSource& source, const ClusterTask& task, ClusterRun& run) {
  const Clustering& clustering = run.fit.clustering;
  FitSettings settings = settings_of(task, clustering.k());
  settings.only_labels = true;
  if (task.resamples > 0) run.confidence = resample(source, settings, clustering, task.resamples);
  if (clustering.k() > 1) run.held_out = score_held_out(source, settings, run.given.truth);
}

}  // namespace

Factorization fit_for_task(Call& call, Source& source, const ClusterTask& task,
                           const SideInputs& given) {
  FitSettings settings = settings_of(task, task.k);
  settings.initial = given.initial;
  const double usual = source.series() == nullptr ? 0 : usual_lead(source.series()->days.size());
  const double lead = task.fit.inertia.value_or(usual);
  if (given.earlier_labels && lead > 0) {
    settings.start_labels = given.earlier_labels;
    settings.inertia = {*given.earlier_labels, lead};
  }
  settings.limits = given.limits;
  if (call.outputs && source.storage != Storage::sampled)
    settings.checkpoint = &call.checkpoint(source.rows, source.fingerprint(), task.resume,
                                           task.fit.checkpoint_interval);
  Factorization found;
  call.time_solve([&] {
    found = fit(source, settings);
    // An empty cluster attracts nobody, so a fresh search must fill it.
    if (!settings.start_labels || source.series() == nullptr ||
        source.storage == Storage::sampled || std::ranges::count(found.clustering.sizes, 0) == 0)
      return;
    settings.k = found.rank.k;
    settings.initial = {};
    settings.checkpoint = nullptr;
    found = follow(*source.series(), settings, true);
  });
  if (found.rank.rule != RankRule::given && found.rank.rule != RankRule::hierarchy)
    note(describe(found.rank));
  return found;
}

ClusterRun cluster_series(Call& call, const Series& series, const ClusterTask& task,
                          LevelLimits limits) {
  const Comm& comm = call.comm;
  const Index n = series.rows.n;
  const Range days{0, series.observations};
  const bool can_refit = days.size() >= fewest_days_to_refit;
  if (task.resamples > 0 && !can_refit) {
    throw InputError(phrase("<--resamples> needs at least {} returns, and there are {}",
                            fewest_days_to_refit, days.size()));
  }
  ClusterRun run{series.rows, series.names, &series,
                 read_side_inputs(comm, task, series.rows, series.names)};
  run.given.limits = limits;
  if (!run.given.truth && series.has_truth) run.given.truth = series.truth(days.end - 1);
  run.storage = plan_storage(
      comm, task.storage,
      workload_of(comm, task, run.given, n, days.size(), likely_rank(call.input, task.planted)));

  std::unique_ptr<Series> sums;
  call.timed(Phase::load, [&] { sums = sums_if_hours_apart(comm, series, days.size()); });
  if (sums) run.overlap = sums->overlap;
  SeriesSource source(comm, sums ? *sums : series, days, task.measure, run.storage, call.scratch());
  source.unknown = run.given.unknown;
  run.fit = build_and_fit(call, source.of(days), task, run.given);
  if (can_refit && (task.resamples > 0 || (is_given(task.fit.truth) && n <= most_for_extras)))
    call.timed(Phase::refit, [&] { refit(source, task, run); });
  if (!is_planted(call.input) || n <= most_for_extras) {
    const std::vector<int>& labels = run.fit.clustering.labels;
    run.factors = cluster_factors(comm, series, labels, run.fit.rank.k);
    if (ignores_signs(task.measure) && !is_planted(call.input))
      run.oriented = oriented_factors(comm, series, task.measure, labels, run.fit.rank.k).returns;
  }
  return run;
}

Factorization cluster_again(Call& call, const Series& series, const ClusterTask& task,
                            Storage storage) {
  FitSettings settings = settings_of(task, task.k);
  settings.only_labels = true;
  settings.limits = limits_of_risk(series.observations);
  const Range days{0, series.observations};
  const std::unique_ptr<Series> sums = sums_if_hours_apart(call.comm, series, days.size());
  return fit(
      SeriesSource(call.comm, sums ? *sums : series, days, task.measure, storage, call.scratch()),
      settings);
}

Result cluster(Context& context, const Input& input, const ClusterTask& task) {
  Call call(context, "cluster", input, task);
  check_options(task);
  call.open_folder(task.output, task.resume, side_files(task.fit));
  const std::unique_ptr<Series> series =
      open_input(call, input, day_by_day(task.read), task.planted);
  const ClusterRun run = cluster_series(call, *series, task);
  Findings findings(call.comm, series->rows, series->names);
  return findings.finish(call, add_clustering(call.comm, run, findings));
}

}  // namespace symnmf
