#include "symnmf/analysis/monitor.hpp"

#include <fmt/core.h>

#include "src/app/monitor_outputs.hpp"
#include "src/app/solve.hpp"
#include "symnmf/core/log.hpp"

namespace symnmf::app {
namespace {

void warn_of_blind_alarms(const WindowSource& source, const std::vector<Signals>& signals) {
  const Index windows = std::ssize(source.ends);
  if (windows <= source.lag + calibration_windows) {
    warn(
        fmt::format("{} windows are too few to calibrate every alarm: level needs {}, and the "
                    "others {}. Use a smaller --stride or --window",
                    windows, calibration_windows + 1, source.lag + calibration_windows + 1));
  }
  for (std::size_t m = 0; m < signals.size(); ++m) {
    const double limit = signals[m][Alarm::membership].back().limit;
    if (!(limit < 0.1)) continue;
    warn(
        fmt::format("{} clusters are so unstable from window to window that the membership limit "
                    "is {:.2f} and can hardly "
                    "fire; use a longer --window",
                    source.measures[m], limit));
  }
}

}  // namespace

void run_monitor(const Job& job) {
  const Options& options = job.options;
  OutputSet outputs(job.comm, options.output);
  const bool of_matrices = std::filesystem::is_directory(options.input);
  WindowOptions windows{options.window,
                        options.stride,
                        options.measures,
                        options.storage,
                        options.factor.k > 0 ? options.factor.k : 24,
                        outputs.scratch("matrix.h5")};
  if (windows.width == 0)
    windows.width = of_matrices ? 1 : options.input.starts_with("planted:") ? 2000 : 250;
  if (windows.stride == 0) windows.stride = of_matrices ? 1 : ceil_div(windows.width, 50);

  std::unique_ptr<Series> series;
  std::unique_ptr<WindowSource> source;
  PhaseSeconds seconds;
  seconds.load = job.timed([&] {
    if (!of_matrices) series = job.open_input(stream_observations);
    source = of_matrices ? matrix_windows(job.comm, options.input, windows)
                         : rolling_windows(job.comm, *series, windows);
  });
  note(of_matrices ? fmt::format("read {}: {} matrices of {} instruments", options.input,
                                 source->ends.size(), source->rows.n)
                   : fmt::format("{} windows of {} returns, {} apart", source->ends.size(),
                                 windows.width, windows.stride));

  const MonitorOptions monitor{
      options.factor, options.keep_loadings,    outputs.folder() / "windows",
      options.resume, result_identity(options), catch_stop_signals()};
  Timeline timeline;
  std::vector<Signals> signals;
  const double busy = job.timed([&] {
    timeline = symnmf::run_monitor(job.comm, *source, monitor);
    for (const auto& results : timeline.results)
      signals.push_back(
          raise_alarms(job.comm, results, timeline.k, source->lag, source->crash_days));
  });
  seconds.solve = job.comm.max(timeline.solve_seconds);
  seconds.build = std::max(0.0, busy - seconds.solve);
  warn_of_blind_alarms(*source, signals);
  if (series) write_splits(outputs, *series);
  write_monitor_outputs({job, *source, windows, timeline, signals, monitor.store}, seconds,
                        outputs);
}

}  // namespace symnmf::app
