#include "symnmf/matrix/plan.hpp"

#include <fmt/core.h>

#include "src/app/job.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/core/memory.hpp"
#include "symnmf/io/hdf5.hpp"

namespace symnmf::app {
namespace {

/// What the libraries touch during a run, beyond what the process holds when it has started.
constexpr double library_bytes = 9e6;

Machine planned_machine(const Job& job, const std::string& device) {
  const Options& options = job.options;
  const int ranks = options.ranks > 0 ? static_cast<int>(options.ranks) : job.comm.size();
  Machine machine = device == "auto" ? this_machine(job.comm) : model_machine(device, ranks);
  machine.ranks = ranks;
  if (!machine.gpu && options.ranks > 0)
    machine.memory = job.comm.min(available_host_memory()) / ranks;
  if (!machine.gpu && machine.memory == 0)
    machine.memory = job.comm.min(available_host_memory()) / job.comm.node_size();
  if (options.memory_gb > 0) machine.memory = options.memory_gb * 1e9;
  return machine;
}

}  // namespace

void run_plan(const Job& job) {
  const Options& options = job.options;
  const double process = job.comm.max(resident_memory()) + library_bytes;
  Workload work{options.planted.instruments, options.planted.length(), options.measures[0],
                options.factor.k > 0 ? options.factor.k : 24};
  if (!options.input.empty()) {
    const auto series = job.open_input();
    work.n = series->rows.n;
    work.observations = series->observations;
  }
  if (options.stored) work.observations = 0;
  const std::string device =
      options.device == "auto" && options.resource == Resource::gpu && !on_gpu() ? "h100"
                                                                                 : options.device;
  const Machine machine = planned_machine(job, device);
  const std::vector<Estimate> modes = estimate_storage(work, machine);
  const auto choice = std::find_if(modes.begin(), modes.end(), [&](const Estimate& e) {
    return e.fits && (options.storage == Storage::automatic || options.storage == e.storage);
  });

  const std::string where = device != "auto" ? device : on_gpu() ? device_info().name : "cpu";
  Json plan{{"format_version", format_version},
            {"n", work.n},
            {"k", work.k},
            {"ranks", machine.ranks},
            {"device", where},
            {"memory_per_rank_bytes", machine.memory},
            {"choice", choice == modes.end() ? Json() : Json(name_of(choice->storage))}};
  std::string text = fmt::format(
      "n = {}, k = {}, {}, on {} x {} with {} each\n\nstorage     memory a rank     in all   "
      "estimated time\n",
      work.n, work.k,
      options.stored
          ? "a stored matrix"
          : fmt::format("{} of {} returns", name_of(work.measure.measure), work.observations),
      machine.ranks, where, format_bytes(machine.memory));
  for (const Estimate& mode : modes) {
    const double bytes = mode.bytes + (machine.gpu ? 0 : process);
    plan["modes"][name_of(mode.storage)] = {{"bytes_per_rank", bytes},
                                            {"bytes", bytes * machine.ranks},
                                            {"seconds", mode.seconds},
                                            {"fits", mode.fits}};
    text +=
        fmt::format("{:<11}{:>14}{:>11}{:>17}  {}\n", name_of(mode.storage), format_bytes(bytes),
                    format_bytes(bytes * machine.ranks), format_seconds(mode.seconds),
                    !mode.fits                                   ? "does not fit"
                    : choice != modes.end() && &mode == &*choice ? "<- choice"
                                                                 : "");
  }
  text += fmt::format("\nTimes are projections from a cost model of 5 passes{}.",
                      machine.gpu ? " and the device's nominal rates" : "");
  if (choice == modes.end()) text += " Nothing chosen fits: use more ranks on more nodes.";
  job.say(options.json ? plan.dump(2) : text);
}

}  // namespace symnmf::app
