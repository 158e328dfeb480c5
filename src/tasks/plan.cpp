#include "src/matrix/plan.hpp"

#include "kernels/runtime/runtime.hpp"
#include "src/core/memory.hpp"
#include "src/rectangular/nmf.hpp"
#include "src/rectangular/rectangle.hpp"
#include "src/tasks/inputs/fit_inputs.hpp"

namespace symnmf {
namespace {

/// What the libraries touch during a run, beyond what the process holds when it has started.
constexpr double library_bytes = 6e6;

Machine planned_machine(const Comm& comm, const PlanTask& task, PlannedDevice device) {
  const int ranks = static_cast<int>(task.ranks.value_or(comm.size()));
  Machine machine = device == PlannedDevice::automatic ? this_machine(comm, ranks)
                                                       : model_machine(name_of(device), ranks);
  if (!machine.gpu && task.ranks) machine.memory = comm.min(available_host_memory()) / ranks;
  if (!machine.gpu && machine.memory == 0)
    machine.memory = comm.min(available_host_memory()) / comm.node_size();
  if (task.memory_gb) machine.memory = *task.memory_gb * 1e9;
  return machine;
}

Workload planned_work(Call& call, const Input& input, const PlanTask& task) {
  ClusterTask run = task.run;
  const std::unique_ptr<Series> series =
      is_given(input) ? open_input(call, input, run.read, run.planted) : nullptr;
  const Partition rows = series ? series->rows : call.comm.partition(run.planted.instruments);
  // Side files name instruments, which only an input has. A deck's may not exist yet. Entries that
  // are left out are counted, and not listed, since n may be far past this machine.
  const bool hides_some =
      std::exchange(run.fit.skip_diagonal, false) || (!series && is_given(run.fit.unknown_pairs));
  run.fit.truth = "";
  if (!series) {
    run.fit.init = "";
    run.fit.unknown_pairs = "";
  }
  run.k = std::min(run.k, rows.n);
  const SideInputs given = read_side_inputs(call.comm, run, rows, series ? series->names : Names());
  const Index observations = task.stored ? 0 : series ? series->observations : run.planted.length();
  Workload work = workload_of(call.comm, run, given, rows.n, observations,
                              series ? likely_rank(input, run.planted) : run.planted.groups);
  if (hides_some) work.hidden_entries += static_cast<double>(work.n);
  return work;
}

RectangleWork planned_rectangle(const PlanTask& task, const Workload& work) {
  return {work.n, *task.columns, can_imply_zeros(task.loss) ? task.nonzeros.value_or(0) : 0, work.k,
          task.loss != Loss::mse || work.cross_validated};
}

}  // namespace

Result plan(Context& context, const Input& input, const PlanTask& task) {
  Call call(context, "plan", input, task);
  const double process = call.comm.max(resident_memory()) + library_bytes;
  const Workload work = planned_work(call, input, task);
  const bool absent_gpu = call.machine.resource == Resource::gpu && !on_gpu();
  const PlannedDevice device =
      task.device == PlannedDevice::automatic && absent_gpu ? PlannedDevice::h100 : task.device;
  const Machine machine = planned_machine(call.comm, task, device);

  Json plan{{"format_version", format_version},
            {"n", work.n},
            {"k", work.k},
            {"k_assumed", work.k_assumed},
            {"measure", task.stored || task.columns ? Json() : Json(name_of(work.measure.measure))},
            {"observations", work.observations},
            {"ranks", machine.ranks},
            {"device", device != PlannedDevice::automatic ? name_of(device)
                       : on_gpu()                         ? device_info().name
                                                          : "cpu"},
            {"memory_per_rank_bytes", machine.memory},
            {"choice", nullptr}};
  std::vector<Estimate> modes = task.columns
                                    ? estimate_rectangle(planned_rectangle(task, work), machine)
                                    : estimate_storage(work, machine);
  if (task.columns) {
    plan["columns"] = *task.columns;
  } else if (can_sample(work)) {
    modes.push_back(estimate_sampled(work, machine));
  }
  for (const Estimate& mode : modes) {
    const bool exact = mode.storage != Storage::sampled;
    const double bytes = mode.bytes + (machine.gpu ? 0 : process);
    plan["modes"][name_of(mode.storage)] = {
        {"bytes_per_rank", bytes}, {"bytes", bytes * machine.ranks},
        {"seconds", mode.seconds}, {"communication_seconds", mode.communication_seconds},
        {"fits", mode.fits},       {"exact", exact}};
    const bool allowed =
        (exact && task.run.storage == Storage::automatic) || task.run.storage == mode.storage;
    if (plan["choice"].is_null() && mode.fits && allowed) plan["choice"] = name_of(mode.storage);
  }
  plan["warnings"] = current_call()->warnings;
  return {call.comm.broadcast(json_text(plan))};
}

}  // namespace symnmf
