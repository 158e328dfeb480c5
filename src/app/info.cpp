#include <fmt/core.h>
#include <unistd.h>

#include "src/app/job.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/core/memory.hpp"

namespace symnmf::app {

void run_info(const Job& job) {
  const Json facts = provenance(job);
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  job.say(fmt::format("symnmf {} ({}), built with {}", text(facts["version"]),
                      text(facts["commit"]), text(facts["compiler"])));
  for (const auto& library : facts["libraries"].items())
    job.say(fmt::format("{:<13}{}", library.key(), text(library.value())));
  for (const char* key : {"resource", "engine", "collectives"})
    job.say(fmt::format("{:<13}{}", key, text(facts[key])));
  job.say(fmt::format("{:<13}{} on {} host(s)", "ranks", job.comm.size(), facts["hosts"].size()));

  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const DeviceInfo device = device_info();
  const std::string gpu =
      on_gpu() ? fmt::format("{} ({}), {} free of {}", device.name, device.uuid.substr(0, 8),
                             format_bytes(device.free_bytes), format_bytes(device.total_bytes))
               : "none in use";
  for (const std::string& line : job.comm.gather(
           fmt::format("  rank {} on {}: {}, SIMD {}, {} thread(s), {} free on the host; GPU: {}",
                       job.comm.rank(), host.data(), text(facts["cpu"]), simd_level(),
                       host_threads(), format_bytes(available_host_memory()), gpu))) {
    job.say(line);
  }
}

}  // namespace symnmf::app
