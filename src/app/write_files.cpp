// `matrix` and `generate`: the commands that write one HDF5 file.

#include <fmt/core.h>

#include "src/app/solve.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"

namespace symnmf::app {
namespace {

void write_instruments(const Job& job, const Series& series, H5Writer& file) {
  if (!series.names.empty()) file.strings("/instruments", series.names);
  if (series.has_truth)
    file.values("/labels", job.comm.join(series.truth(series.observations - 1)));
  file.strings("/made_by",
               {fmt::format("symnmf {}", result_identity(job.options)), series.description});
}

std::filesystem::path output_file(const Options& options) {
  std::filesystem::path path = options.output;
  if (path.filename().empty())
    throw InputError(options.output + " is a folder; -o takes the name of an HDF5 file here");
  return path;
}

}  // namespace

void run_matrix(const Job& job) {
  const std::filesystem::path path = output_file(job.options);
  OutputSet outputs(job.comm, path.parent_path());
  const auto series = job.open_input();
  const auto n = static_cast<double>(series->rows.n);
  const Workload work{series->rows.n, series->observations, job.options.measures[0], 1};
  const std::vector<Estimate> modes = estimate_storage(work, this_machine(job.comm));
  const bool fits = std::any_of(modes.begin(), modes.end(), [](const Estimate& e) {
    return e.storage == Storage::rows && e.fits;
  });
  if (!fits) choose_storage(Storage::stream, work, this_machine(job.comm));
  H5Writer file(job.comm, outputs.stage(path.filename()), 4 * n * n + 24 * n);
  const Standardised standardised =
      standardise(job.comm, *series, {0, series->observations}, work.measure);
  require_instruments(job, *series, standardised);
  report_excluded(job, series->rows, series->names, standardised.reasons);
  write_matrix(job.comm, standardised, file, !fits);
  write_instruments(job, *series, file);
  file.close();
  outputs.commit();
  job.say(fmt::format("wrote {}: {} x {}, {}, in {}", path.string(), series->rows.n, series->rows.n,
                      format_bytes(4 * n * n), format_seconds(job.clock.seconds())));
}

void run_generate(const Job& job) {
  const std::filesystem::path path = output_file(job.options);
  OutputSet outputs(job.comm, path.parent_path());
  const auto series = planted_series(job.comm, job.options.planted);
  H5Writer file(job.comm, outputs.stage(path.filename()),
                4.0 * static_cast<double>(series->rows.n * (series->observations + 1)));
  {
    const H5Handle returns = file.create("/returns", series->rows.n, series->observations);
    job.comm.agree([&] {
      series->for_blocks({0, series->observations}, "generating", [&](Range local, Out block) {
        file.put(returns, series->rows.mine().begin + local.begin, block);
      });
    });
  }
  write_instruments(job, *series, file);
  file.close();
  outputs.commit();
  job.say(fmt::format("wrote {}: {}", path.string(), series->description));
}

}  // namespace symnmf::app
