#pragma once

#include <fmt/core.h>

#include "src/monitor/alarms.hpp"
#include "src/monitor/window_store.hpp"
#include "src/tasks/inputs/fit_inputs.hpp"
#include "src/tasks/results/alarm_log.hpp"

namespace symnmf {

struct MonitorRun {
  const Comm& comm;
  Partition rows;
  const Series* series;  ///< null for a folder of matrices
  const WindowSource& source;
  const WindowOptions& windows;
  const MonitorOptions& options;
  const Timeline& timeline;
  const std::vector<Alarms>& alarms;  ///< by measure
  const SideInputs& given;
};

/// An instrument that went from one cluster to another, or with `to` at −1, that fell.
struct Move {
  Index instrument;
  Index from;
  Index to;
};

/// An alarm in words.
struct Account {
  std::string detail;
  std::vector<std::string> instruments;
  std::vector<std::string> days;           ///< of a co-crash
  std::vector<std::string> cluster_names;  ///< with --truth, in the numbering of the account
};

/// This rank's, between the peak of a membership episode and the window a width before it.
std::vector<Move> moves_of(const MonitorRun& run, Index measure, const Episode& episode);
/// Of the episode's peak. Collective.
Account account_of(const MonitorRun& run, Index measure, const Episode& episode);

/// What the last window, on the grid or not, says of the last day.
struct Latest {
  Json state;
  std::vector<std::vector<int>> labels;  ///< by measure
};
/// Collective.
Latest latest_of(const MonitorRun& run);

inline std::string figure(double value) {
  return std::isnan(value) ? "" : fmt::format("{:.6g}", value);
}

/// Adds episodes.csv, events.csv, moves.csv and co_crashes.csv, and their fields of the summary.
void add_events(const MonitorRun& run, Findings& findings, Json& fields);
/// Warns of the alarms that had no power, and lists them for the summary.
Json silent_alarms(const MonitorRun& run);
Result present(Call& call, const MonitorRun& run, const Latest& latest, AlarmLog log);

}  // namespace symnmf
