#pragma once

#include <fmt/core.h>

#include "src/monitor/alarms.hpp"
#include "src/monitor/window_store.hpp"
#include "src/tasks/inputs/series_input.hpp"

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
};

inline std::string figure(double value) {
  return std::isnan(value) ? "" : fmt::format("{:.6g}", value);
}

/// Adds episodes.csv, events.csv, moves.csv and co_crashes.csv, and their fields of the summary.
void add_events(const MonitorRun& run, Findings& findings, Json& fields);
/// Warns of the alarms that had no power, and lists them for the summary.
Json silent_alarms(const MonitorRun& run);
Result present(Call& call, const MonitorRun& run);

}  // namespace symnmf
