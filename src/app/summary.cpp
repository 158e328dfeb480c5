#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <set>

#include "src/app/build_info.hpp"
#include "src/app/job.hpp"
#include "src/app/own_files.hpp"
#include "symnmf/comm/session.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/core/memory.hpp"
#include "symnmf/io/checkpoint.hpp"
#include "symnmf/io/hdf5.hpp"

namespace symnmf::app {
namespace {

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name") || line.starts_with("CPU part"))
      return line.substr(std::min(line.find(':') + 2, line.size()));
  }
  return "unknown";
}

/// The least, mean and greatest over ranks.
Json over_ranks(const Comm& comm, double value) {
  return {
      {"min", comm.min(value)}, {"mean", comm.sum(value) / comm.size()}, {"max", comm.max(value)}};
}

}  // namespace

Json provenance(const Job& job) {
  const BuildInfo& build = build_info();
  std::array<char, 256> text{};
  gethostname(text.data(), text.size() - 1);
  const std::vector<std::string> hosts = job.comm.gather(text.data());
  const std::time_t now = std::time(nullptr);
  std::strftime(text.data(), text.size(), "%FT%TZ", std::gmtime(&now));
  const char* job_id = std::getenv("SLURM_JOB_ID");
  Json deck;
  if (!job.options.deck.empty()) {
    std::ifstream in(job.options.deck);
    deck = {{"path", job.options.deck},
            {"text", std::string(std::istreambuf_iterator<char>(in), {})}};
  }
  return {{"version", build.version},
          {"commit", build.commit},
          {"compiler", build.compiler},
          {"flags", build.flags},
          {"libraries",
           {{"mpi", mpi_version()},
            {"hdf5", hdf5_version()},
            {"kokkos", kokkos_version()},
            {"kernels", kernel_library_versions()},
            {"arrow", *build.parquet == '\0' ? "none" : build.parquet}}},
          {"resource", on_gpu() ? "gpu" : "cpu"},
          {"cpu", processor_name()},
          {"simd", simd_level()},
          {"gpu", on_gpu() ? Json(device_info().name) : Json()},
          {"engine", name_of(engine())},
          {"collectives", job.comm.device().name()},
          {"ranks", job.comm.size()},
          {"threads_per_rank", host_threads()},
          {"hosts", std::set(hosts.begin(), hosts.end())},
          {"job_id", job_id == nullptr ? Json() : Json(job_id)},
          {"time", text.data()},
          {"arguments", job.options.arguments},
          {"deck", deck}};
}

Json finish_outputs(const Job& job, OutputSet& outputs, const Json& fields,
                    const PhaseSeconds& seconds) {
  const Comm& comm = job.comm;
  Json summary{{"format_version", format_version},
               {"command", name_of(job.options.command)},
               {"input", job.options.input}};
  summary.update(fields);
  const double total = job.clock.seconds();
  const double communication = seconds_spent(Activity::communication);
  const double io = seconds_spent(Activity::io);
  summary["seconds"] = {{"load", seconds.load},
                        {"build", seconds.build},
                        {"solve", seconds.solve},
                        {"total", comm.max(total)}};
  summary["seconds_by_rank"] = {
      {"compute", over_ranks(comm, std::max(0.0, total - communication - io))},
      {"communication", over_ranks(comm, communication)},
      {"io", over_ranks(comm, io)}};
  const double device_bytes = on_gpu() ? comm.sum(peak_array_bytes()) : 0;
  summary["peak_memory_bytes"] = std::llround(comm.sum(peak_resident_memory()) + device_bytes);
  summary["peak_device_bytes"] = std::llround(device_bytes);
  summary["warnings"] = warnings();
  for (const Setting& setting : job.options.settings) {
    std::string key = setting.name;
    std::replace(key.begin(), key.end(), '-', '_');
    // What was left to the program is recorded as it was resolved.
    const bool resolved = fields.contains(key) &&
                          (key == "k" || key == "storage" || key == "window" || key == "stride");
    summary["options"][key] =
        resolved ? fields[key]
                 : std::visit([](const auto& value) { return Json(value); }, setting.value);
  }
  summary["provenance"] = provenance(job);
  outputs.text("summary.json", [&](std::ostream& out) {
    out << summary.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  });
  // An earlier run's other files would pass for part of this one, if the folder is indeed ours.
  std::vector<std::string> outdated{checkpoint_name};
  std::ifstream earlier(outputs.folder() / "summary.json");
  if (comm.root() && Json::parse(earlier, nullptr, false).contains("format_version")) {
    outdated.insert(outdated.end(), output_tables.begin(), output_tables.end());
  }
  outputs.commit(outdated);
  return summary;
}

}  // namespace symnmf::app
