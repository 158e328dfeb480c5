#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <set>

#include "kernels/runtime/runtime.hpp"
#include "src/comm/session.hpp"
#include "src/core/log.hpp"
#include "src/core/memory.hpp"
#include "src/core/threads.hpp"
#include "src/io/hdf5/hdf5.hpp"
#include "src/tasks/call/build_info.hpp"
#include "src/tasks/call/call.hpp"

namespace symnmf {
namespace {

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name") || line.starts_with("CPU part"))
      return line.substr(std::min(line.find(':') + 2, line.size()));
  }
  return "unknown";
}

}  // namespace

std::string host_name() {
  std::array<char, 256> text{};
  gethostname(text.data(), text.size() - 1);
  return text.data();
}

Json Call::provenance() const {
  static const std::string processor = processor_name();
  const BuildInfo& build = build_info();
  const std::vector<std::string> hosts = comm.gather(host_name());
  std::array<char, 32> text{};
  const std::time_t now = std::time(nullptr);
  std::strftime(text.data(), text.size(), "%FT%TZ", std::gmtime(&now));
  const char* job_id = std::getenv("SLURM_JOB_ID");
  Json deck;
  if (!origin_.deck.empty()) {
    std::ifstream in(origin_.deck);
    deck = {{"path", origin_.deck}, {"text", std::string(std::istreambuf_iterator<char>(in), {})}};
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
          {"cpu", processor},
          {"simd", simd_level()},
          {"gpu", on_gpu() ? Json(device_info().name) : Json()},
          {"engine", name_of(engine())},
          {"collectives", comm.device().name()},
          {"ranks", comm.size()},
          {"threads_per_rank", thread_count()},
          {"hosts", std::set(hosts.begin(), hosts.end())},
          {"job_id", job_id == nullptr ? Json() : Json(job_id)},
          {"time", text.data()},
          {"arguments", origin_.arguments},
          {"deck", deck}};
}

Json Call::summary(const Json& fields) {
  Json summary{{"format_version", format_version}, {"command", command}, {"input", input}};
  summary.update(fields);
  const Meters now = read_meters();
  summary["seconds"] = seconds_between(comm, at_start_, now);
  summary["seconds_by_rank"] = seconds_by_rank(comm, at_start_, now);
  summary["traffic"] = {{"solve", traffic_between(comm, before_solve_, after_solve_)},
                        {"total", traffic_between(comm, at_start_, now)}};
  summary["pass"] = describe_largest_pass(comm);
  summary["library_faults"] = Json::object();
  for (const PathCheck& check : review_libraries()) {
    if (!check.fault.empty()) summary["library_faults"][check.name] = check.fault;
  }
  const double device_bytes = on_gpu() ? comm.sum(peak_array_bytes()) : 0;
  summary["peak_memory_bytes"] = std::llround(comm.sum(peak_resident_memory()) + device_bytes);
  summary["peak_device_bytes"] = std::llround(device_bytes);
  summary["changes"] = Json::array();
  for (const Change& change : scope_.changes) {
    summary["changes"].push_back({{"rule", change.rule},
                                  {"count", change.count},
                                  {"instruments", change.instruments},
                                  {"dates", change.dates}});
  }
  summary["warnings"] = scope_.warnings;
  summary["options"] = options_;
  // What was left to the program is recorded as it was resolved.
  for (const char* key : {"k", "storage", "window", "stride"}) {
    if (fields.contains(key) && options_.contains(key)) summary["options"][key] = fields[key];
  }
  summary["provenance"] = provenance();
  summary["files"] = Json::array();
  return summary;
}

}  // namespace symnmf
