#include <algorithm>

#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/monitor/change_statistics.hpp"
#include "src/tasks/results/monitor_findings.hpp"

namespace symnmf {
namespace {

/// Of the windows that have one a width before them, those in which a signal could not fire.
Index count_blind(const std::vector<Signal>& signals, Index lag) {
  return std::count_if(signals.begin() + std::min(lag, std::ssize(signals)), signals.end(),
                       [](const Signal& signal) { return std::isnan(signal.limit); });
}

/// Empty if the alarm had power in the newest window, and in nine tenths of the others.
std::string why_silent(const MonitorRun& run, Index measure, Alarm kind) {
  const Alarms& alarms = run.alarms[measure];
  const Index lag = run.source.lag;
  const Index comparable = std::ssize(run.source.ends) - lag;
  if (kind == Alarm::co_crash && run.timeline.results[measure][0].joint_crashes.rows == 0)
    return "";
  if (run.timeline.k == 1)
    return phrase("there is only one cluster; give <--k>, or more instruments");
  if (comparable <= 0)
    return fmt::format("it needs {} windows, to compare two that do not overlap", lag + 1);
  if (kind == Alarm::membership && !alarms.by_moves) {
    const double limit = alarms.in_force[kind].back().limit;
    if (!(limit < 0.1)) return "";
    return phrase(
        "clusters are so unstable from window to window that its limit is {:.2f}; use a longer "
        "<--window>",
        limit);
  }
  const std::vector<Signal>& signals = alarms.of_changes[kind];
  const Index blind = count_blind(signals, lag);
  if (10 * blind <= comparable && !std::isnan(signals.back().limit)) return "";
  const std::string need =
      kind == Alarm::membership
          ? fmt::format("{} instruments that clearly belong to a cluster", fewest_tested)
          : fmt::format(
                "{} clusters with 3 clear members, to tell a sudden fall of some from the market's",
                fewest_clusters_for_shocks);
  return phrase(
      "in {} of {} windows, the newest {}, it lacked {}; use more instruments, a larger <--k> or a "
      "longer <--window>",
      blind, comparable, std::isnan(signals.back().limit) ? "among them" : "aside", need);
}

}  // namespace

Json silent_alarms(const MonitorRun& run) {
  const Index windows = std::ssize(run.source.ends);
  if (const Index wanted = run.source.lag + calibration_windows + 1; windows < wanted) {
    warn(
        phrase("{} windows are too few to calibrate every alarm on this data, which takes {}. Use "
               "more days, or a smaller <--window>",
               windows, wanted));
  }
  Json silent = Json::array();
  for (Index m = 0; m < std::ssize(run.alarms); ++m) {
    for (const Alarm kind : {Alarm::membership, Alarm::co_crash}) {
      const std::string reason = why_silent(run, m, kind);
      if (reason.empty()) continue;
      warn(fmt::format("{} in {} has little or no power: {}", name_of(kind), run.source.measures[m],
                       reason));
      silent.push_back(
          {{"measure", run.source.measures[m]}, {"kind", name_of(kind)}, {"reason", reason}});
    }
  }
  return silent;
}

}  // namespace symnmf
