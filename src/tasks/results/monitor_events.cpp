// An episode is a run of windows with one alarm in one measure. An event is what a person would
// call one thing: the episodes of a kind that overlap or nearly touch, in any measure.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "src/monitor/change_statistics.hpp"
#include "src/tasks/results/monitor_findings.hpp"

namespace symnmf {
namespace {

constexpr std::size_t events_in_summary = 20;
/// So that a cell stays within what a spreadsheet holds. moves.csv has all.
constexpr std::size_t most_named = 1000;

/// An episode of some measure. Its place in the list of all is its number.
struct Listed {
  Index measure;
  const Episode* episode;
  Signal peak;
};

struct Move {
  Index instrument;
  Index from;
  Index to;
};

struct Event {
  Range windows;
  Index strongest;  ///< of its episodes
  std::vector<Index> episodes;
};

std::vector<Listed> list_episodes(const MonitorRun& run) {
  std::vector<Listed> all;
  for (Index m = 0; m < std::ssize(run.alarms); ++m) {
    const Signals& signals = run.alarms[m].in_force;
    for (const Episode& episode : signals.episodes)
      all.push_back({m, &episode, signals[episode.kind][episode.peak]});
  }
  std::stable_sort(all.begin(), all.end(), [](const Listed& a, const Listed& b) {
    return a.episode->windows.begin < b.episode->windows.begin;
  });
  return all;
}

/// Gaps of up to a tenth of a width are closed. The most severe come first.
std::vector<Event> merge_episodes(const std::vector<Listed>& all, Index lag) {
  std::vector<Event> events;
  std::map<Alarm, std::size_t> open;
  for (Index e = 0; e < std::ssize(all); ++e) {
    const Episode& episode = *all[e].episode;
    const auto last = open.find(episode.kind);
    if (last == open.end() ||
        episode.windows.begin > events[last->second].windows.end + ceil_div(lag, 10)) {
      open[episode.kind] = events.size();
      events.push_back({episode.windows, e, {}});
    }
    Event& event = events[open[episode.kind]];
    event.windows.end = std::max(event.windows.end, episode.windows.end);
    event.episodes.push_back(e);
    if (severity(all[e].peak) > severity(all[event.strongest].peak)) event.strongest = e;
  }
  std::stable_sort(events.begin(), events.end(), [&](const Event& a, const Event& b) {
    return severity(all[a.strongest].peak) > severity(all[b.strongest].peak);
  });
  return events;
}

/// This rank's, between the peak of a membership episode and the window a width before it.
std::vector<Move> moves_of(const MonitorRun& run, const Listed& listed) {
  if (listed.episode->kind != Alarm::membership) return {};
  const WindowResult& then =
      run.timeline.results[listed.measure][listed.episode->peak - run.source.lag];
  const WindowResult& now = run.timeline.results[listed.measure][listed.episode->peak];
  const bool by_moves = run.alarms[listed.measure].by_moves;
  const std::vector<int>& from = by_moves ? then.changes->firm : then.labels;
  const std::vector<int>& to = by_moves ? now.changes->moved_to : now.labels;
  std::vector<Move> moves;
  for (Index i = 0; i < std::ssize(to); ++i) {
    if (from[i] >= 0 && to[i] >= 0 && from[i] != to[i])
      moves.push_back({run.rows.mine().begin + i, from[i], to[i]});
  }
  return moves;
}

/// Those of the leading pair, and those that fell on its days of shock or whose own pairs are
/// nearly as clear.
std::set<Index> crashed_clusters(const MonitorRun& run, const Listed& listed) {
  const Episode& episode = *listed.episode;
  if (episode.pairs.empty()) return {};
  const PairChange& lead = episode.pairs[0];
  std::set<Index> clusters{lead.first, lead.second};
  for (const PairChange& pair : episode.pairs) {
    if (pair.score >= std::max(2.0, 0.7 * lead.score)) clusters.insert({pair.first, pair.second});
  }
  if (!run.alarms[listed.measure].by_shocks(episode.peak)) return clusters;
  const Small& joint_falls =
      run.timeline.results[listed.measure][episode.peak].changes->joint_falls;
  for (Index c = 0; c < joint_falls.cols; ++c) {
    if (std::min(joint_falls(lead.first, c), joint_falls(lead.second, c)) > 2.5) clusters.insert(c);
  }
  return clusters;
}

/// Collective.
std::string detail_of(const MonitorRun& run, const Listed& listed) {
  const Episode& episode = *listed.episode;
  const auto& changes = run.timeline.results[listed.measure][episode.peak].changes;
  if (episode.kind == Alarm::level && !changes)
    return fmt::format("mean dependence {:.3f} against a limit of {:.3f}", listed.peak.value,
                       listed.peak.limit);
  if (episode.kind == Alarm::level)
    return fmt::format("the last days' co-movement is {:.1f} times the rest of the window's",
                       listed.peak.value);
  if (episode.kind == Alarm::membership && run.alarms[listed.measure].by_moves)
    return fmt::format("{} of {} clear members moved to another cluster", changes->moved,
                       changes->tested);
  if (episode.kind == Alarm::membership) {
    return fmt::format("{} instruments changed cluster; stability {:.2f}",
                       run.comm.sum(static_cast<double>(moves_of(run, listed).size())),
                       listed.peak.value);
  }
  const std::set<Index> clusters = crashed_clusters(run, listed);
  std::string detail = "clusters";
  for (const PairChange& pair : episode.pairs) {
    if (clusters.contains(pair.first) && clusters.contains(pair.second))
      detail += fmt::format(" {}+{}", pair.first, pair.second);
  }
  return detail + " crash together";
}

/// Who moved where, or the members of the clusters that crashed. Collective.
std::vector<std::string> instruments_of(const MonitorRun& run, const Listed& listed) {
  const Episode& episode = *listed.episode;
  std::vector<Move> moves = moves_of(run, listed);
  if (episode.kind == Alarm::co_crash) {
    const std::set<Index> clusters = crashed_clusters(run, listed);
    const auto& results = run.timeline.results[listed.measure];
    const std::vector<int>& labels = run.alarms[listed.measure].by_shocks(episode.peak)
                                         ? results[episode.peak - run.source.lag].changes->firm
                                         : results[episode.peak].labels;
    for (Index i = 0; i < std::ssize(labels); ++i) {
      if (clusters.contains(labels[i])) moves.push_back({run.rows.mine().begin + i, labels[i], -1});
    }
  }
  moves.resize(std::min(moves.size(), most_named));
  moves = run.comm.join(moves);
  moves.resize(std::min(moves.size(), most_named));
  std::stable_sort(moves.begin(), moves.end(), [](const Move& a, const Move& b) {
    return std::tie(a.from, a.to) < std::tie(b.from, b.to);
  });
  std::vector<std::string> named;
  named.reserve(moves.size());
  for (const auto& [instrument, from, to] : moves) {
    named.push_back(fmt::format("{} ({}{})", instrument_name(run.source.names, instrument), from,
                                to < 0 ? "" : fmt::format(" to {}", to)));
  }
  return named;
}

Json add_episodes(const MonitorRun& run, const std::vector<Listed>& all,
                  const std::vector<std::string>& details, Findings& findings) {
  const std::vector<std::string>& ends = run.source.ends;
  Json episodes = Json::array();
  std::string table = "episode,measure,kind,start,end,windows,peak,value,limit,detail\n";
  std::string pairs =
      "episode,cluster_a,cluster_b,score,joint_crashes_before,joint_crashes,tpdm_before,tpdm,"
      "correlation_before,correlation\n";
  for (std::size_t e = 0; e < all.size(); ++e) {
    const Episode& episode = *all[e].episode;
    for (const PairChange& pair : episode.pairs) {
      pairs += fmt::format("{},{},{},{:.2f},{:.1f},{},{:.4f},{:.4f},{:.4f},{:.4f}\n", e, pair.first,
                           pair.second, pair.score, pair.joint_crashes[0], pair.joint_crashes[1],
                           pair.tail_dependence[0], pair.tail_dependence[1], pair.correlation[0],
                           pair.correlation[1]);
    }
    const std::string& measure = run.source.measures[all[e].measure];
    table += fmt::format("{},{},{},{},{},{},{},{},{},{}\n", e, measure, name_of(episode.kind),
                         ends[episode.windows.begin], ends[episode.windows.end - 1],
                         episode.windows.size(), ends[episode.peak], figure(all[e].peak.value),
                         figure(all[e].peak.limit), csv_cell(details[e]));
    episodes.push_back({{"measure", measure},
                        {"kind", name_of(episode.kind)},
                        {"start", ends[episode.windows.begin]},
                        {"end", ends[episode.windows.end - 1]},
                        {"peak", ends[episode.peak]},
                        {"detail", details[e]}});
  }
  findings.add_table("episodes.csv", table);
  findings.add_table("co_crashes.csv", pairs);
  return episodes;
}

void add_moves(const MonitorRun& run, const std::vector<Listed>& all, Findings& findings) {
  findings.add_table_by_rank(
      "moves.csv", "instrument,episode,from,to", [&run, all](std::ostream& out) {
        std::vector<std::array<Index, 4>> lines;
        for (Index e = 0; e < std::ssize(all); ++e) {
          for (const Move& move : moves_of(run, all[e]))
            lines.push_back({move.instrument, e, move.from, move.to});
        }
        std::sort(lines.begin(), lines.end());
        for (const auto& [i, e, from, to] : lines)
          out << fmt::format("{},{},{},{}\n", csv_cell(instrument_name(run.source.names, i)), e,
                             from, to);
      });
}

}  // namespace

void add_events(const MonitorRun& run, Findings& findings, Json& fields) {
  const std::vector<Listed> all = list_episodes(run);
  std::vector<std::string> details;
  details.reserve(all.size());
  for (const Listed& listed : all) details.push_back(detail_of(run, listed));
  fields["episodes"] = add_episodes(run, all, details, findings);
  add_moves(run, all, findings);

  const std::vector<Event> events = merge_episodes(all, run.source.lag);
  const std::vector<std::string>& ends = run.source.ends;
  std::string table = "event,kind,start,end,peak,severity,measures,episodes,detail,instruments\n";
  Json leading = Json::array();
  for (std::size_t place = 0; place < events.size(); ++place) {
    const Event& event = events[place];
    const Listed& strongest = all[event.strongest];
    std::set<std::string> measures;
    for (const Index e : event.episodes) measures.insert(run.source.measures[all[e].measure]);
    const Json row{
        {"kind", name_of(strongest.episode->kind)}, {"start", ends[event.windows.begin]},
        {"end", ends[event.windows.end - 1]},       {"peak", ends[strongest.episode->peak]},
        {"severity", severity(strongest.peak)},     {"episode", event.strongest},
        {"detail", details[event.strongest]}};
    const auto cell = [](const auto& items) {
      return csv_cell(fmt::format("{}", fmt::join(items, ";")));
    };
    table += fmt::format("{},{},{},{},{},{:.2f},{},{},{},{}\n", place,
                         name_of(strongest.episode->kind), ends[event.windows.begin],
                         ends[event.windows.end - 1], ends[strongest.episode->peak],
                         severity(strongest.peak), cell(measures), cell(event.episodes),
                         csv_cell(details[event.strongest]), cell(instruments_of(run, strongest)));
    if (place < events_in_summary) leading.push_back(row);
  }
  findings.add_table("events.csv", table);
  fields["event_count"] = events.size();
  fields["events"] = leading;
}

}  // namespace symnmf
