#include "src/monitor/monitor.hpp"

#include <fmt/core.h>

#include <set>

#include "src/core/phrase.hpp"
#include "src/io/source/folder.hpp"
#include "src/monitor/window_store.hpp"
#include "src/series/series.hpp"
#include "src/tasks/call/context.hpp"
#include "src/tasks/inputs/fit_inputs.hpp"
#include "src/tasks/results/monitor_findings.hpp"

namespace symnmf {
namespace {

WindowOptions windows_of(Call& call, const Input& input, const MonitorTask& task,
                         bool of_matrices) {
  const Index width = task.window.value_or(of_matrices ? 1 : is_planted(input) ? 2000 : 250);
  WindowOptions windows{width,
                        task.stride.value_or(of_matrices ? 1 : ceil_div(width, 50)),
                        {},
                        task.storage,
                        task.k > 0 ? task.k : likely_rank(input, task.planted),
                        call.scratch(),
                        task.landmarks.value_or(0)};
  for (const Measure measure : task.measures)
    windows.measures.emplace_back(task.measure).measure = measure;
  return windows;
}

/// A folder with neither matrices nor tables counts, and is refused for lacking matrices.
bool holds_matrices(const std::filesystem::path& path) {
  std::error_code reported_on_reading;
  if (!is_directory(path, reported_on_reading)) return false;
  for (const auto& entry : std::filesystem::directory_iterator(path, reported_on_reading)) {
    const auto ending = entry.path().extension();
    if (ending == ".dat" || ending == ".npy" || ending == ".h5") return true;
  }
  return reported_on_reading || (tables_under(path, "").empty() && arrow_files_under(path).empty());
}

/// Stored windows that a run does not go on from move to a subfolder, with their results. The last
/// go first, so that a kill leaves a run that can be resumed.
void set_aside_windows(const std::filesystem::path& folder) {
  std::vector<Index> numbers = stored_numbers(folder / "windows");
  if (numbers.empty()) return;
  const std::filesystem::path subfolder = free_subfolder(folder, "monitor");
  create_directories(subfolder / "windows");
  if (const EarlierRun earlier(folder); earlier.command == "monitor") earlier.move_to(subfolder);
  std::ranges::reverse(numbers);
  for (const Index number : numbers)
    rename(folder / "windows" / window_file(number), subfolder / "windows" / window_file(number));
  warn(
      phrase("without <--resume> this is a new history. The {0} earlier windows are now in {1}; "
             "<--output '{1}'> <--resume> goes on with them",
             numbers.size(), subfolder.string()));
}

/// Windows that must be solved again may change their alarms, so the earlier ones are kept.
void copy_history(const std::filesystem::path& folder) {
  const std::filesystem::path subfolder = free_subfolder(folder, "monitor");
  create_directories(subfolder / "windows");
  for (const Index number : stored_numbers(folder / "windows"))
    copy_file(folder / "windows" / window_file(number),
              subfolder / "windows" / window_file(number));
  if (const EarlierRun earlier(folder); earlier.command == "monitor") earlier.move_to(subfolder);
  note("the earlier windows, with their alarms, are kept in " + subfolder.string());
}

/// A resumed monitor keeps its measures unless others are named, and the phase of its periods.
MonitorTask as_resumed(MonitorTask task) {
  if (!task.resume || task.output.empty()) return task;
  const auto turn = take_turn();
  const std::optional<NewestWindow> newest =
      newest_window(std::filesystem::path(task.output) / "windows");
  if (!newest) return task;
  if (task.measures == MonitorTask().measures && !newest->measures.empty())
    task.measures = newest->measures;
  task.read.period_ends = {newest->end};
  return task;
}

}  // namespace

Result monitor(Context& context, const Input& input, const MonitorTask& asked) {
  const MonitorTask task = as_resumed(asked);
  Call call(context, "monitor", input, task);
  const Comm& comm = call.comm;
  check_options(
      {.k = task.k, .solver = task.solver, .storage = task.storage, .landmarks = task.landmarks});
  if (task.storage == Storage::sampled)
    call.identity.insert(call.identity.size() - 1, " --storage=sampled");
  if (task.measure.measure != MeasureOptions().measure ||
      std::set(task.measures.begin(), task.measures.end()).size() != task.measures.size())
    throw InputError("a monitor takes its measures from `measures`, each once");
  call.open_folder(task.output, task.resume, {path_of(task.truth)});

  AlarmLog log;
  comm.agree([&] {
    if (task.resume && comm.root()) log.resume(task.output);
  });

  const bool of_matrices = comm.any(holds_matrices(path_of(input)));
  const WindowOptions windows = windows_of(call, input, task, of_matrices);
  PlantedOptions planted = task.planted;
  if (!planted.observations && planted.model == Model::sectors)
    planted.observations = stream_observations;
  const std::unique_ptr<Series> series =
      of_matrices ? nullptr : open_input(call, input, day_by_day(task.read), planted);
  std::unique_ptr<WindowSource> source;
  call.timed(Phase::load, [&] {
    const bool may_group = !task.keep_loadings;  // which stay with the ranks that made them
    source = of_matrices ? windows_of_matrices(comm, call.input, windows)
                         : windows_of_series(comm, *series, windows, may_group);
  });
  note(of_matrices ? fmt::format("read {}: {} matrices of {} instruments", call.input,
                                 source->ends.size(), source->rows.n)
                   : fmt::format("{} windows of {} returns, {} apart", source->ends.size(),
                                 windows.width, windows.stride));

  const MonitorOptions options{{.k = task.k,
                                .restarts = task.restarts,
                                .solver = task.solver,
                                .landmarks = windows.landmarks},
                               task.keep_loadings,
                               call.outputs ? call.outputs->folder() / "windows" : "",
                               task.resume,
                               [&] { set_aside_windows(call.outputs.value().folder()); },
                               call.identity,
                               [&] { return call.stop_requested(); },
                               task.inertia.value_or(usual_lead(windows.width)),
                               [&] { copy_history(call.outputs.value().folder()); }};
  const Partition rows = comm.partition(source->rows.n);
  const SideInputs given = read_side_inputs(comm, {.fit = {.truth = task.truth}, .read = task.read},
                                            rows, Names(rows, source->names));
  const AlarmRules rules{task.false_alarm_rate, task.membership_rule == MembershipRule::stability};
  Timeline timeline;
  std::vector<Alarms> alarms;
  const auto judge = [&] {
    alarms.clear();
    for (const auto& results : timeline.results)
      alarms.push_back(judge_windows(*source, results, rules));
  };
  const auto watch = [&] {
    timeline = watch_windows(*source, options);
    judge();
  };
  call.time_solve(watch, Phase::build);

  const MonitorRun run{comm,    rows,     series.get(), *source, windows,
                       options, timeline, alarms,       given};
  const Latest latest = latest_of(run);
  if (timeline.provisional) {
    source->ends.pop_back();
    for (auto& results : timeline.results) results.pop_back();
    judge();
  }
  return present(call, run, latest, std::move(log));
}

}  // namespace symnmf
