#include "src/tasks/results/monitor_findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "src/clustering/labels/agreement.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/monitor/window_store.hpp"
#include "src/tasks/results/cluster_findings.hpp"

namespace symnmf {
namespace {

void add_signals(const MonitorRun& run, Findings& findings) {
  findings.add_table("signals.csv", [&](std::ostream& out) {
    out << "window_end,measure,stability,mean_dependence,relative_error,alarm\n";
    for (std::size_t w = 0; w < run.source.ends.size(); ++w) {
      for (std::size_t m = 0; m < run.alarms.size(); ++m) {
        std::string alarms;
        for (const Alarm kind : all_alarms) {
          if (run.alarms[m].in_force[kind][w].fired)
            alarms += (alarms.empty() ? "" : ";") + name_of(kind);
        }
        const WindowResult& result = run.timeline.results[m][w];
        out << fmt::format("{},{},{},{},{},{}\n", run.source.ends[w], run.source.measures[m],
                           figure(run.alarms[m].of_windows[Alarm::membership][w].value),
                           figure(result.mean_dependence), figure(result.error), alarms);
      }
    }
  });
}

void add_measure(const MonitorRun& run, Index m, Findings& findings) {
  const std::string group = "/" + run.source.measures[m] + "/";
  const std::vector<WindowResult>& results = run.timeline.results[m];
  findings.add_columns(
      group + "labels", std::ssize(results),
      [&results](Index w) -> const std::vector<int>& { return results[w].labels; });
  for (const auto& [name, table] : window_tables) {
    std::vector<double> all;
    for (const WindowResult& result : results)
      all.insert(all.end(), (result.*table).values.begin(), (result.*table).values.end());
    if (!all.empty()) findings.add(group + name, all, run.timeline.k * run.timeline.k);
  }
  const auto add_signal = [&](const std::string& name, const std::vector<Signal>& signals) {
    std::vector<double> all;
    for (const Signal& signal : signals) all.insert(all.end(), {signal.value, signal.limit});
    if (!all.empty()) findings.add(group + name, all, 2);
  };
  for (const Alarm kind : {Alarm::membership, Alarm::level, Alarm::co_crash})
    add_signal(name_of(kind), run.alarms[m].of_windows[kind]);
  for (const Detector& detector : detectors)
    add_signal(detector.signal, run.alarms[m].of_changes[detector.kind]);
  for (Index w = 0; w < std::ssize(results) && run.options.keep_loadings; ++w) {
    findings.add_rows(fmt::format("{}H/{:06}", group, w), results[w].k, [&run, w, m] {
      return run.options.store.empty()
                 ? clone(run.timeline.loadings[w][m])
                 : stored_loadings(run.options.store, run.source, run.rows,
                                   run.timeline.revisions.renamed, run.timeline.numbers[w], m);
    });
  }
}

Json monitor_fields(const MonitorRun& run) {
  double errors = 0;
  double solves = 0;
  double passes = 0;
  Index unconverged = 0;
  for (const auto& results : run.timeline.results) {
    for (const WindowResult& result : results) {
      if (std::isnan(result.error)) continue;
      errors += result.error;
      passes += result.passes;
      unconverged += result.converged ? 0 : 1;
      ++solves;
    }
  }
  if (unconverged > 0)
    warn(phrase("{} of {} solves did not converge; see <--max-passes>", unconverged, solves));
  std::string storage;
  for (const Storage mode : run.source.storage)
    storage += (storage.empty() ? "" : ",") + name_of(mode);
  const auto never_labelled = [&](Index i) {
    return std::all_of(run.timeline.results[0].begin(), run.timeline.results[0].end(),
                       [&](const WindowResult& r) { return r.labels[i] < 0; });
  };
  std::vector<Exclusion> reasons(run.rows.local(), Exclusion::none);
  for (Index i = 0; i < std::ssize(reasons); ++i)
    reasons[i] = never_labelled(i) ? Exclusion::in_no_window : Exclusion::none;
  const Index windows = std::ssize(run.source.ends);
  return {
      {"n", run.rows.n},
      {"k", run.timeline.k},
      {"rank", {{"rule", name_of(run.timeline.rule)}}},
      {"relative_error", errors / solves},
      {"relative_error_is_estimate", run.source.storage[0] == Storage::sampled},
      {"passes", std::llround(passes)},
      {"converged", unconverged == 0},
      {"storage", storage},
      {"excluded", report_excluded(run.comm, run.rows, Names(run.rows, run.source.names), reasons)},
      {"measures", run.source.measures},
      {"window", run.windows.width},
      {"stride", run.windows.stride},
      {"lag", run.source.lag},
      {"windows", windows},
      {"windows_computed", windows - run.timeline.reused},
      {"windows_updated", run.timeline.updated}};
}

Json report_revisions(const MonitorRun& run) {
  const Revisions& revisions = run.timeline.revisions;
  Json renamed = Json::object();
  std::vector<std::string> new_names;
  for (const Renaming& each : revisions.renamed) {
    renamed[each.former] = each.name;
    if (each.since == run.timeline.first_new) new_names.push_back(each.former + " as " + each.name);
  }
  const auto tell = [](const char* what, const std::vector<std::string>& names) {
    if (!names.empty()) note(fmt::format("{}: {}", what, format_list(names, 10)));
  };
  tell("returns have been restated, and the stored windows stand as they were", revisions.restated);
  tell("new instruments, which join from the next window", revisions.added);
  tell("instruments that are no longer in the input", revisions.dropped);
  tell("known by their returns under new names", new_names);
  return {{"restated", revisions.restated},
          {"added", revisions.added},
          {"dropped", revisions.dropped},
          {"renamed", renamed}};
}

/// The mean over windows and measures, where groups are known.
void add_score(const MonitorRun& run, Json& fields) {
  double sum = 0;
  double count = 0;
  for (Index w = 0; w < std::ssize(run.source.ends); ++w) {
    const auto truth = run.given.truth ? run.given.truth : run.source.truth(w);
    for (const auto& results : run.timeline.results) {
      if (!truth || std::isnan(results[w].error)) continue;
      sum += adjusted_rand_index(contingency(run.comm, results[w].labels, *truth));
      ++count;
    }
  }
  if (count > 0) fields["ari_vs_truth"] = sum / count;
}

}  // namespace

Result present(Call& call, const MonitorRun& run, const Latest& latest, AlarmLog log) {
  Findings findings(run.comm, run.rows, Names(run.rows, run.source.names));
  for (const Index number : run.timeline.numbers)
    findings.stored_work.push_back("windows/" + window_file(number));
  findings.add_instruments();
  findings.add("/window_end", run.source.ends);
  for (Index m = 0; m < std::ssize(run.alarms); ++m) {
    add_measure(run, m, findings);
    findings.add_column("/" + run.source.measures[m] + "/latest_labels", latest.labels[m]);
  }
  add_signals(run, findings);
  if (run.series != nullptr) add_splits(run.comm, findings, *run.series);
  Json fields = monitor_fields(run);
  add_score(run, fields);
  fields["latest"] = latest.state;
  log.add(latest.state);
  findings.add_table("alarms.csv", log.text);
  for (std::size_t m = 0; m < run.alarms.size() && !run.given.sector_names.empty(); ++m)
    fields["cluster_names"][run.source.measures[m]] =
        names_by_sector(run.comm, run.given, latest.labels[m], run.timeline.k);
  fields["silent_alarms"] = silent_alarms(run);
  fields["revisions"] = report_revisions(run);
  add_events(run, findings, fields);
  return findings.finish(call, fields);
}

}  // namespace symnmf
