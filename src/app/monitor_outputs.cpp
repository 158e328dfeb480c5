#include "src/app/monitor_outputs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "symnmf/analysis/agreement.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/io/hdf5.hpp"

namespace symnmf::app {
namespace {

std::string figure(double value) { return std::isnan(value) ? "" : fmt::format("{:.6g}", value); }

/// An episode of some measure. Its place in the list of all is its number.
struct Listed {
  Index measure;
  const Episode* episode;
};

std::vector<Listed> list_episodes(const MonitorRun& run) {
  std::vector<Listed> all;
  for (Index m = 0; m < std::ssize(run.signals); ++m) {
    for (const Episode& episode : run.signals[m].episodes) all.push_back({m, &episode});
  }
  std::stable_sort(all.begin(), all.end(), [](const Listed& a, const Listed& b) {
    return a.episode->windows.begin < b.episode->windows.begin;
  });
  return all;
}

/// Calls visit(instrument, from, to) for this rank's instruments that changed cluster between the
/// peak of a membership episode and the window a width before it.
void for_moves(const MonitorRun& run, const Listed& listed,
               const std::function<void(Index, int, int)>& visit) {
  if (listed.episode->kind != Alarm::membership) return;
  const auto& results = run.timeline.results[listed.measure];
  const std::vector<int>& before = results[listed.episode->peak - run.source.lag].labels;
  const std::vector<int>& after = results[listed.episode->peak].labels;
  for (Index i = 0; i < std::ssize(after); ++i) {
    if (before[i] >= 0 && after[i] >= 0 && before[i] != after[i])
      visit(run.source.rows.mine().begin + i, before[i], after[i]);
  }
}

void write_signals(const MonitorRun& run, OutputSet& outputs) {
  outputs.text("signals.csv", [&](std::ostream& out) {
    out << "window_end,measure,stability,mean_dependence,relative_error,alarm\n";
    for (std::size_t w = 0; w < run.source.ends.size(); ++w) {
      for (std::size_t m = 0; m < run.signals.size(); ++m) {
        std::string alarms;
        for (const Alarm kind : all_alarms) {
          if (run.signals[m][kind][w].fired) alarms += (alarms.empty() ? "" : ";") + name_of(kind);
        }
        const WindowResult& result = run.timeline.results[m][w];
        out << fmt::format("{},{},{},{},{},{}\n", run.source.ends[w], run.source.measures[m],
                           figure(run.signals[m][Alarm::membership][w].value),
                           figure(result.mean_dependence), figure(result.error), alarms);
      }
    }
  });
}

/// Writes episodes.csv, moves.csv and co_crashes.csv, and returns the episodes for the summary.
Json write_episodes(const MonitorRun& run, OutputSet& outputs) {
  const std::vector<Listed> all = list_episodes(run);
  const std::vector<std::string>& ends = run.source.ends;
  Json episodes = Json::array();
  std::string table = "episode,measure,kind,start,end,windows,peak,value,limit,detail\n";
  std::string pairs =
      "episode,cluster_a,cluster_b,score,joint_crashes_before,joint_crashes,tpdm_before,tpdm,"
      "correlation_before,correlation\n";
  for (std::size_t e = 0; e < all.size(); ++e) {
    const Episode& episode = *all[e].episode;
    const Signal& peak = run.signals[all[e].measure][episode.kind][episode.peak];
    std::string detail =
        fmt::format("mean dependence {:.3f} against a limit of {:.3f}", peak.value, peak.limit);
    if (episode.kind == Alarm::membership) {
      double moved = 0;
      for_moves(run, all[e], [&](Index, int, int) { ++moved; });
      detail = fmt::format("{} instruments changed cluster; stability {:.2f}",
                           run.job.comm.sum(moved), peak.value);
    }
    if (episode.kind == Alarm::co_crash) detail = "clusters";
    for (std::size_t p = 0; p < episode.pairs.size(); ++p) {
      const PairChange& pair = episode.pairs[p];
      if (p == 0 || (p < 6 && pair.score >= 2))
        detail += fmt::format(" {}+{}", pair.first, pair.second);
      pairs += fmt::format("{},{},{},{:.2f},{:.1f},{},{:.4f},{:.4f},{:.4f},{:.4f}\n", e, pair.first,
                           pair.second, pair.score, pair.joint_crashes[0], pair.joint_crashes[1],
                           pair.tail_dependence[0], pair.tail_dependence[1], pair.correlation[0],
                           pair.correlation[1]);
    }
    if (episode.kind == Alarm::co_crash) detail += " crash together";
    const std::string& measure = run.source.measures[all[e].measure];
    table += fmt::format("{},{},{},{},{},{},{},{},{},{}\n", e, measure, name_of(episode.kind),
                         ends[episode.windows.begin], ends[episode.windows.end - 1],
                         episode.windows.size(), ends[episode.peak], figure(peak.value),
                         figure(peak.limit), csv_cell(detail));
    episodes.push_back({{"measure", measure},
                        {"kind", name_of(episode.kind)},
                        {"start", ends[episode.windows.begin]},
                        {"end", ends[episode.windows.end - 1]},
                        {"peak", ends[episode.peak]},
                        {"detail", detail}});
  }
  outputs.text("episodes.csv", [&](std::ostream& out) { out << table; });
  outputs.text("co_crashes.csv", [&](std::ostream& out) { out << pairs; });
  outputs.text_in_turn("moves.csv", [&](std::ostream& out) {
    if (run.job.comm.root()) out << "instrument,episode,from,to\n";
    std::vector<std::array<Index, 4>> moves;
    for (Index e = 0; e < std::ssize(all); ++e) {
      for_moves(run, all[e], [&](Index i, int from, int to) { moves.push_back({i, e, from, to}); });
    }
    std::sort(moves.begin(), moves.end());
    for (const auto& [i, e, from, to] : moves)
      out << fmt::format("{},{},{},{}\n", csv_cell(instrument_name(run.source.names, i)), e, from,
                         to);
  });
  return episodes;
}

void write_measure(const MonitorRun& run, Index m, H5Writer& file) {
  const std::string group = "/" + run.source.measures[m] + "/";
  const std::vector<WindowResult>& results = run.timeline.results[m];
  const Partition& rows = run.source.rows;
  {
    const H5Handle labels = file.create_integers(group + "labels", std::ssize(results), rows.n);
    run.job.comm.agree([&] {
      for (Index w = 0; w < std::ssize(results); ++w)
        file.put(labels, w, rows.mine().begin, results[w].labels);
    });
  }
  for (const auto& [name, table] : window_tables) {
    std::vector<double> all;
    for (const WindowResult& result : results)
      all.insert(all.end(), (result.*table).values.begin(), (result.*table).values.end());
    if (!all.empty()) file.values(group + name, all, run.timeline.k * run.timeline.k);
  }
  for (const Alarm kind : all_alarms) {
    std::vector<double> all;
    for (const Signal& signal : run.signals[m][kind])
      all.insert(all.end(), {signal.value, signal.limit});
    file.values(group + name_of(kind), all, 2);
  }
  for (Index w = 0; w < std::ssize(results) && run.job.options.keep_loadings; ++w) {
    file.shards(fmt::format("{}H/{:06}", group, w), rows,
                stored_loadings(run.source, run.store, w, m));
  }
}

Json summary_fields(const MonitorRun& run) {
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
    warn(fmt::format("{} of {} solves did not converge; see --max-passes", unconverged, solves));
  std::string storage;
  for (const Storage mode : run.source.storage)
    storage += (storage.empty() ? "" : ",") + name_of(mode);
  const auto never_labelled = [&](Index i) {
    return std::all_of(run.timeline.results[0].begin(), run.timeline.results[0].end(),
                       [&](const WindowResult& r) { return r.labels[i] < 0; });
  };
  std::vector<Exclusion> reasons(run.source.rows.local(), Exclusion::none);
  for (Index i = 0; i < std::ssize(reasons); ++i)
    reasons[i] = never_labelled(i) ? Exclusion::in_no_window : Exclusion::none;
  const Index windows = std::ssize(run.source.ends);
  return {{"n", run.source.rows.n},
          {"k", run.timeline.k},
          {"rank", {{"rule", name_of(run.timeline.rule)}}},
          {"relative_error", errors / solves},
          {"passes", std::llround(passes)},
          {"converged", unconverged == 0},
          {"storage", storage},
          {"excluded", report_excluded(run.job, run.source.rows, run.source.names, reasons)},
          {"measures", run.source.measures},
          {"window", run.windows.width},
          {"stride", run.windows.stride},
          {"lag", run.source.lag},
          {"windows", windows},
          {"windows_computed", windows - run.timeline.reused},
          {"windows_updated", run.timeline.updated}};
}

/// The mean over windows and measures, where groups are known.
void add_score(const MonitorRun& run, Json& fields) {
  double sum = 0;
  double count = 0;
  for (Index w = 0; w < std::ssize(run.source.ends); ++w) {
    const auto truth = run.source.truth(w);
    for (const auto& results : run.timeline.results) {
      if (!truth || std::isnan(results[w].error)) continue;
      sum += adjusted_rand_index(contingency(run.job.comm, results[w].labels, *truth));
      ++count;
    }
  }
  if (count > 0) fields["ari_vs_truth"] = sum / count;
}

}  // namespace

void write_monitor_outputs(const MonitorRun& run, const PhaseSeconds& seconds, OutputSet& outputs) {
  const Job& job = run.job;
  const Index k = run.timeline.k;
  const Index window_bytes =
      4 * run.source.rows.n * (1 + (job.options.keep_loadings ? k : 0)) + 24 * k * k + 100;
  H5Writer file(
      job.comm, outputs.stage("result.h5"),
      static_cast<double>(window_bytes * std::ssize(run.source.ends) * std::ssize(run.signals)));
  file.strings("/instruments", all_names(run.source.names, run.source.rows.n));
  file.strings("/window_end", run.source.ends);
  for (Index m = 0; m < std::ssize(run.signals); ++m) write_measure(run, m, file);
  file.close();
  write_signals(run, outputs);
  Json fields = summary_fields(run);
  add_score(run, fields);
  fields["episodes"] = write_episodes(run, outputs);
  const Json summary = finish_outputs(job, outputs, fields, seconds);

  constexpr std::size_t most_shown = 20;
  const Json& episodes = fields["episodes"];
  job.say(fmt::format("\n{} windows ({} computed now) at k = {}, in {}: {} episode(s){}",
                      run.source.ends.size(), fields["windows_computed"].get<Index>(), k,
                      format_seconds(summary["seconds"]["total"]), episodes.size(),
                      episodes.size() > most_shown ? ", of which the latest are" : ""));
  for (std::size_t e = episodes.size() - std::min(episodes.size(), most_shown); e < episodes.size();
       ++e) {
    const auto text = [&](const char* key) { return episodes[e][key].get<std::string>(); };
    job.say(fmt::format("  {:>10} to {:<10}  {:<9}{:<11} {}", text("start"), text("end"),
                        text("measure"), text("kind"), text("detail")));
  }
  job.say(fmt::format("results are in {0}; `symnmf report {0}` draws them", job.options.output));
}

}  // namespace symnmf::app
