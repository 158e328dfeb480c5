#include "src/tasks/call/call.hpp"

#include <fmt/core.h>

#include <fstream>

#include "kernels/runtime/passes.hpp"
#include "kernels/runtime/runtime.hpp"
#include "src/comm/sameness.hpp"
#include "src/core/phrase.hpp"
#include "src/core/threads.hpp"
#include "src/io/arrays/array_file.hpp"

namespace symnmf {
namespace {

/// Each rank reads its share of one input, so other paths can only be copies of it.
void require_same_file(const Comm& comm, const std::string& text) {
  if (Sameness().add(text).holds(comm)) return;
  Sameness contents;
  comm.agree([&] {
    const InputFile source(text);
    contents.add(source.dataset);
    std::ifstream in(source.path, std::ios::binary);
    for (std::string block(1 << 20, '\0'); in.read(block.data(), std::ssize(block)).gcount() > 0;)
      contents.add(std::string_view(block).substr(0, in.gcount()));
  });
  contents.require(comm,
                   "the ranks were given different files; give all the same file, or each its own "
                   "instruments in memory");
}

}  // namespace

Call::Call(Context& context, const char* name, const Input& given)
    : turn_(take_turn()),
      comm(context.state_->comm),
      machine(context.state_->options),
      command(name),
      input(path_or_mark(given)),
      origin_(context.state_->origin),
      input_path_(path_of(given)),
      input_kind_(given.index()) {
  largest_pass() = {};
  scope_.stop_requested = machine.stop_requested;
  scope_.tables = &machine.tables;
  scope_.listener = [this](Message kind, const std::string& text) {
    if (machine.listener && comm.root() && (kind == Message::warning || !machine.quiet))
      machine.listener(kind, text);
  };
}

void Call::set_origin(Context& context, Origin origin) {
  context.state_->origin = std::move(origin);
}

void Call::begin(OptionTable& table, OptionTable& defaults) {
  ContextOptions given = machine;
  ContextOptions usual;
  const std::size_t task_rows = table.rows.size();
  add_rows(table, given);
  add_rows(defaults, usual);
  std::vector<OptionValue> default_values;
  for (const Option& row : defaults.rows) default_values.push_back(row.get());
  // Defaults stay out of the identity, so that a release with new options can resume an older run.
  identity = "[" + command;
  Sameness same;
  same.add(command).add(std::to_string(input_kind_)).add(std::to_string(shard_multiple()));
  comm.agree([&] {
    for (std::size_t r = 0; r < table.rows.size(); ++r) {
      const Option& row = table.rows[r];
      std::string key = row.name;
      std::replace(key.begin(), key.end(), '-', '_');
      options_[key] = std::visit([](const auto& value) { return Json(value); }, row.get());
      if (row.is_set ? !row.is_set() : row.get() == default_values[r]) continue;
      // A rank may have its own copy of a file, so what that holds is compared instead.
      if (r < task_rows)
        same.add(row.name).add(row.placeholder == "PATH" && row.text() != in_memory ? ""
                                                                                    : row.text());
      defaults.rows[r].set(row.text());
      if (row.shapes_result) identity += fmt::format(" --{}={}", row.name, row.text());
    }
  });
  identity += "]";
  same.require(comm, "the ranks were given different tasks, options or kinds of input");
  require_same_file(comm, input_path_);
  set_engine(machine.engine, machine.precision);
  set_thread_count(machine.threads ? *machine.threads : default_threads(cores_of_node(comm)));
  if (command != "plan") {
    if (machine.resource == (on_gpu() ? Resource::cpu : Resource::gpu))
      throw InputError(
          phrase("<--resource '{}'> needs the other build of the library; see docs/gpu.md",
                 name_of(machine.resource)));
    note(fmt::format("resource: {} ({}), {} rank(s) of {} thread(s), {}", on_gpu() ? "gpu" : "cpu",
                     origin_.why_this_build, comm.size(), thread_count(),
                     on_gpu() ? device_info().name : simd_level()));
    if (comm.any(comm.device_sharers() > 1))
      note("ranks share a GPU, which NCCL does not allow: collectives are staged through MPI");
  }
  if (!origin_.unused_keys.empty())
    note("the deck's keys for other commands are passed over: " + format_list(origin_.unused_keys));
}

void Call::open_folder(const std::string& output, bool resume, std::vector<std::string> also_read) {
  if (output.empty() && resume)
    throw InputError(phrase("<--resume> needs <--output>, the folder to continue from"));
  if (output.empty()) return;
  also_read.insert(also_read.end(), {input_path_, origin_.deck});
  outputs.emplace(comm, output);
  comm.agree([&] {
    if (!comm.root()) return;
    lock_.emplace(output, FolderLock::Busy::refuse);
    const std::filesystem::path& folder = outputs->folder();
    const EarlierRun earlier(folder);
    std::vector<std::string> names = files_to_write(command, options_);
    if (options_.contains("checkpoint_interval") && !resume &&
        !is_hdf5_with(folder / checkpoint_name, "/fingerprint"))
      names.emplace_back(checkpoint_name);
    std::vector<std::filesystem::path> targets;
    for (const auto& list : {names, earlier.files}) {
      for (const std::string& name : list) targets.push_back(folder / name);
    }
    std::error_code absent;
    if (command == "monitor")
      targets.insert(targets.end(), std::filesystem::directory_iterator(folder / "windows", absent),
                     {});
    refuse_to_replace(also_read, targets, "folder");
    earlier.require_room_for(names);
  });
}

void Call::open_file(const std::filesystem::path& output) {
  if (output.empty()) return;
  if (output.filename().empty())
    throw InputError(output.string() +
                     phrase(" is a folder; <--output> takes the name of an HDF5 file here"));
  comm.agree([&] {
    if (!comm.root()) return;
    refuse_to_replace({input_path_, origin_.deck}, {output}, "file");
    require_room_for_array(output);
  });
  outputs.emplace(comm, output.parent_path());
}

std::filesystem::path Call::scratch() { return outputs ? outputs->scratch("matrix.h5") : ""; }

void Call::timed(Phase phase, const std::function<void()>& work) {
  in_phase(phase, [&] {
    work();
    fence();
    review_libraries();  // which is also a barrier
  });
}

void Call::time_solve(const std::function<void()>& work, Phase phase) {
  before_solve_ = read_meters();
  timed(phase, work);
  after_solve_ = read_meters();
}

std::vector<PathCheck> Call::review_libraries(bool try_all) {
  std::vector<PathCheck> checks = library_checks(try_all);
  if (on_gpu()) checks.push_back(nccl_check());
  // For each path, the worst that any rank knows. One more keeps the list from being empty.
  constexpr double untried = 0, sound = 1, faulty = 2;
  std::vector<double> states(checks.size() + 1);
  std::ranges::transform(checks, states.begin(), [](const PathCheck& check) {
    return !check.fault.empty() ? faulty : check.tried ? sound : untried;
  });
  states = comm.max_each(states);
  for (std::size_t at = 0; at < checks.size(); ++at) {
    PathCheck& check = checks[at];
    check.tried = states[at] > untried;
    if (states[at] < faulty) continue;
    const int rank = comm.rank_of_max(check.fault.empty() ? 0 : 1);
    check.fault = comm.broadcast(check.fault, rank);
    if (!noted_faults_.insert(check.name).second) continue;
    note(fmt::format("{} failed on rank {} ({}), so {} takes its place, which is slower",
                     check.name, rank, check.fault,
                     at + 1 < checks.size() ? "the portable kernel" : "MPI"));
  }
  return checks;
}

Checkpoint& Call::checkpoint(const Partition& rows, double fingerprint, bool resume,
                             double interval) {
  const auto stop = [this] {
    scope_.can_save = true;
    return stop_requested();
  };
  return checkpoint_.emplace(Checkpoint{comm, outputs.value().folder(), rows, identity, fingerprint,
                                        stop, resume, interval});
}

void Call::drop_checkpoint() const {
  if (checkpoint_ && checkpoint_->holds_this_solve && comm.root())
    std::filesystem::remove(checkpoint_->folder / checkpoint_name);
}

}  // namespace symnmf
