// `matrix` and `generate`: the tasks that make one large array, for a file or for the result.

#include "src/core/phrase.hpp"
#include "src/matrix/plan.hpp"
#include "src/matrix/source.hpp"
#include "src/series/lead_lag.hpp"
#include "src/tasks/inputs/series_input.hpp"

namespace symnmf {
namespace {

struct LargeArray {
  const char* name;
  Index cols;
  std::function<void(H5Writer&)> write;
  std::function<Array<float>()> own_rows;
};

Result deliver(Call& call, const std::filesystem::path& output, const Series& series,
               const LargeArray& array, const std::function<Json()>& fields) {
  const Comm& comm = call.comm;
  const double bytes = 4 * static_cast<double>(series.rows.n) * static_cast<double>(array.cols);
  const std::vector<int> labels =
      series.has_truth ? series.truth(series.observations - 1) : std::vector<int>();
  if (!call.outputs) {
    require_memory(comm, 3 * bytes, phrase("an array that is not written to a file (<--output>)"));
    Array<float> rows;
    call.timed(Phase::build, [&] { rows = array.own_rows(); });
    Findings findings(comm, series.rows, series.names);
    findings.add_rows(array.name, rows);
    findings.add_instruments();
    if (series.has_truth) findings.add_column("/labels", labels);
    return findings.finish(call, fields());
  }
  call.timed(Phase::write, [&] {
    H5Writer file(comm, call.outputs->stage(output.filename()),
                  bytes + 24 * static_cast<double>(series.rows.n));
    array.write(file);
    if (series.names.given()) file.shards("/instruments", series.rows, series.names.own());
    if (series.has_truth) file.shards("/labels", series.rows, labels);
    file.strings("/made_by", {"symnmf " + call.identity, series.description});
    file.close();
    call.outputs->flush();
  });
  call.outputs->commit();
  return {comm.broadcast(json_text(call.summary(fields())))};
}

}  // namespace

Result matrix(Context& context, const Input& input, const MatrixTask& task) {
  Call call(context, "matrix", input, task);
  const Comm& comm = call.comm;
  call.open_file(task.output);
  const std::unique_ptr<Series> series =
      open_input(call, input, day_by_day(task.read), task.planted);
  Workload work{series->rows.n, series->observations, task.measure, 1};
  const bool graph = task.measure.transform == Transform::neighbours;
  if (graph) work.measure.transform = Transform::positive;  // it is written dense, and only whole
  const std::vector<Estimate> modes = estimate_storage(work, this_machine(comm));
  const bool fits = std::any_of(modes.begin(), modes.end(), [](const Estimate& e) {
    return e.storage == Storage::rows && e.fits;
  });
  if (!fits) choose_storage(graph ? Storage::rows : Storage::stream, work, this_machine(comm));

  const std::unique_ptr<Series> sums = sums_if_hours_apart(comm, *series, series->observations);
  SeriesSource source(comm, sums ? *sums : *series, {0, series->observations}, task.measure,
                      Storage::rows);
  call.timed(Phase::build, [&] { source.z(); });
  const Standardised& z = source.z();
  require_instruments(call, source);
  const Json excluded = report_excluded(comm, series->rows, series->names, z.reasons);
  const LargeArray s{"/S", work.n, [&](H5Writer& file) { write_matrix(comm, z, file, !fits); },
                     [&] { return clone(build_rows(comm, z, Rounding::none).entries); }};
  return deliver(call, task.output, *series, s, [&] {
    return Json{{"n", work.n}, {"excluded", excluded}};
  });
}

Result generate(Context& context, const GenerateTask& task) {
  Call call(context, "generate", {}, task);
  call.open_file(task.output);
  const std::unique_ptr<Series> series = planted_series(call.comm, task.planted);
  const Partition& rows = series->rows;
  const Range time{0, series->observations};
  const auto write = [&](H5Writer& file) {
    const H5Handle returns = file.create("/returns", rows.n, time.end);
    series->for_blocks(call.comm, time, "generating", [&](Range local, Out block) {
      file.put(returns, rows.mine().begin + local.begin, block);
    });
  };
  const auto own_rows = [&] {
    Array<float> returns("returns", rows.local(), time.end, Contents::unset);
    series->for_blocks(call.comm, time, "generating",
                       [&](Range local, Out block) { copy(block, returns.slice(local)); });
    return returns;
  };
  return deliver(call, task.output, *series, {"/returns", time.end, write, own_rows}, [&] {
    return Json{{"n", rows.n}, {"description", series->description}};
  });
}

}  // namespace symnmf
