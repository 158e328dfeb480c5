#pragma once

#include "src/app/job.hpp"
#include "symnmf/analysis/alarms.hpp"
#include "symnmf/analysis/monitor.hpp"

namespace symnmf::app {

struct MonitorRun {
  const Job& job;
  const WindowSource& source;
  const WindowOptions& windows;
  const Timeline& timeline;
  const std::vector<Signals>& signals;  ///< by measure
  std::filesystem::path store;
};

void write_monitor_outputs(const MonitorRun& run, const PhaseSeconds& seconds, OutputSet& outputs);

}  // namespace symnmf::app
