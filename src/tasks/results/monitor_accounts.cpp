#include <fmt/format.h>

#include <algorithm>

#include "src/monitor/falls.hpp"
#include "src/tasks/results/cluster_findings.hpp"
#include "src/tasks/results/monitor_findings.hpp"

namespace symnmf {
namespace {

/// So that a cell stays within what a spreadsheet holds. moves.csv has all.
constexpr std::size_t most_named = 1000;

/// The clusters of the window a width before, with its clear members as they were tested.
std::vector<int> tested_labels(const WindowResult& then) {
  std::vector<int> labels = then.labels;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (then.changes->firm[i] >= 0) labels[i] = then.changes->firm[i];
  }
  return labels;
}

std::string titled(const Account& account, Index cluster) {
  const bool named = !account.cluster_names.empty() && !account.cluster_names[cluster].empty();
  return named ? fmt::format("{} ({})", cluster, account.cluster_names[cluster])
               : std::to_string(cluster);
}

std::vector<std::string> named_moves(const MonitorRun& run, std::vector<Move> moves) {
  moves.resize(std::min(moves.size(), most_named));
  moves = run.comm.join(moves);
  moves.resize(std::min(moves.size(), most_named));
  std::ranges::stable_sort(moves, {},
                           [](const Move& move) { return std::pair(move.from, move.to); });
  std::vector<std::string> named;
  named.reserve(moves.size());
  for (const auto& [instrument, from, to] : moves) {
    named.push_back(fmt::format("{} ({}{})", name_or_number(run.source.names, instrument), from,
                                to < 0 ? "" : fmt::format(" to {}", to)));
  }
  return named;
}

Account of_moves(const MonitorRun& run, Index measure, const Episode& episode) {
  const std::vector<WindowResult>& results = run.timeline.results[measure];
  const Alarms& alarms = run.alarms[measure];
  const WindowResult& now = results[episode.peak];
  const std::vector<Move> moves = moves_of(run, measure, episode);
  Small routes(run.timeline.k, run.timeline.k);
  for (const Move& move : moves) ++routes(move.from, move.to);
  routes = run.comm.sum(routes);
  Account account{
      .instruments = named_moves(run, moves),
      .cluster_names = names_by_sector(run.comm, run.given,
                                       results[episode.peak - run.source.lag].labels, routes.rows)};
  account.detail = alarms.by_moves ? fmt::format("{} of {} clear members moved to another cluster",
                                                 now.changes->moved, now.changes->tested)
                                   : fmt::format("{} instruments changed cluster; stability {:.2f}",
                                                 run.comm.sum(static_cast<double>(moves.size())),
                                                 alarms.in_force[episode.kind][episode.peak].value);
  const Index most = std::ranges::max_element(routes.values) - routes.values.begin();
  if (!account.cluster_names.empty() && routes.values[most] > 0)
    account.detail += fmt::format(", most from {} to {}", titled(account, most / routes.cols),
                                  titled(account, most % routes.cols));
  return account;
}

/// Where the input has lost the window's days, the members of the leading pair stand for those that
/// fell.
Account of_crash(const MonitorRun& run, Index measure, const Episode& episode) {
  if (episode.pairs.empty()) return {"clusters crash together"};
  const std::vector<WindowResult>& results = run.timeline.results[measure];
  const bool by_shocks = run.alarms[measure].by_shocks(episode.peak);
  const std::vector<int> labels = by_shocks ? tested_labels(results[episode.peak - run.source.lag])
                                            : results[episode.peak].labels;
  const PairChange& lead = episode.pairs[0];
  Falls falls{.clusters = {static_cast<int>(lead.first), static_cast<int>(lead.second)}};
  for (const int label : labels) falls.fell.push_back(label == lead.first || label == lead.second);
  if (const std::optional<Range> days = run.source.days_of(episode.peak)) {
    falls =
        find_falls(run.comm, *run.series, *days, days->size() / (by_shocks ? 4 : 1), labels,
                   run.timeline.k, {lead.first, lead.second}, std::llround(lead.joint_crashes[1]));
  }
  std::vector<Move> fallen;
  for (Index i = 0; i < std::ssize(labels); ++i) {
    if (falls.fell[i]) fallen.push_back({run.rows.mine().begin + i, labels[i], -1});
  }
  Account account{.instruments = named_moves(run, fallen),
                  .cluster_names = names_by_sector(run.comm, run.given, labels, run.timeline.k)};
  for (const Index day : falls.days)
    account.days.push_back(run.series->dates.empty() ? std::to_string(day + 1)
                                                     : run.series->dates[day]);
  std::vector<std::string> titles;
  titles.reserve(falls.clusters.size());
  for (const int c : falls.clusters) titles.push_back(titled(account, c));
  account.detail = fmt::format("clusters {} crash together", fmt::join(titles, ", "));
  if (!falls.days.empty()) account.detail += fmt::format(" on {} day(s)", falls.days.size());
  return account;
}

}  // namespace

std::vector<Move> moves_of(const MonitorRun& run, Index measure, const Episode& episode) {
  if (episode.kind != Alarm::membership) return {};
  const WindowResult& then = run.timeline.results[measure][episode.peak - run.source.lag];
  const WindowResult& now = run.timeline.results[measure][episode.peak];
  const bool by_moves = run.alarms[measure].by_moves;
  const std::vector<int>& from = by_moves ? then.changes->firm : then.labels;
  const std::vector<int>& to = by_moves ? now.changes->moved_to : now.labels;
  std::vector<Move> moves;
  for (Index i = 0; i < std::ssize(to); ++i) {
    if (from[i] >= 0 && to[i] >= 0 && from[i] != to[i])
      moves.push_back({run.rows.mine().begin + i, from[i], to[i]});
  }
  return moves;
}

Account account_of(const MonitorRun& run, Index measure, const Episode& episode) {
  if (episode.kind == Alarm::membership) return of_moves(run, measure, episode);
  if (episode.kind == Alarm::co_crash) return of_crash(run, measure, episode);
  const Signal& peak = run.alarms[measure].in_force[episode.kind][episode.peak];
  if (episode.kind == Alarm::crash)
    return {fmt::format("the mean loss of one day is {:.1f} times the largest move before it",
                        peak.value)};
  if (episode.kind == Alarm::frozen)
    return {
        fmt::format("many prices have stood still for {} days; is the feed frozen?", peak.value)};
  return {run.source.of_returns
              ? fmt::format("the last days' co-movement is {:.1f} times the rest of the window's",
                            peak.value)
              : fmt::format("mean dependence {:.3f} against a limit of {:.3f}", peak.value,
                            peak.limit)};
}

Latest latest_of(const MonitorRun& run) {
  const Index last = std::ssize(run.source.ends) - 1;
  Json kinds = Json::array();
  Json details = Json::array();
  for (const Alarm kind : all_alarms) {
    for (Index m = 0; m < std::ssize(run.alarms); ++m) {
      const Alarms& alarms = run.alarms[m];
      if (!alarms.in_force[kind].back().fired) continue;
      if (kinds.empty() || kinds.back() != name_of(kind)) kinds.push_back(name_of(kind));
      Episode today{kind, {last, last + 1}, last};
      if (kind == Alarm::co_crash)
        today.pairs = alarms.crashed_pairs(run.source, run.timeline.results[m], last);
      const Account account = account_of(run, m, today);
      details.push_back({{"kind", name_of(kind)},
                         {"measure", run.source.measures[m]},
                         {"detail", account.detail},
                         {"instruments", account.instruments},
                         {"fall_days", account.days}});
    }
  }
  Latest latest{
      {{"window_end", run.source.ends.back()}, {"alarm", !kinds.empty()}, {"alarms", kinds}}};
  if (!details.empty()) latest.state["details"] = details;
  for (const std::vector<WindowResult>& results : run.timeline.results)
    latest.labels.push_back(results.back().labels);
  return latest;
}

}  // namespace symnmf
