#include "src/tasks/call/context.hpp"

#include <set>
#include <thread>

#include "src/comm/process_mpi.hpp"
#include "src/comm/session.hpp"
#include "src/core/phrase.hpp"

namespace symnmf {
namespace {

/// A communicator knows only its own ranks, and a node may serve several. The launcher knows all,
/// unless its variables are those of an outer one, such as the step that started MPI's daemons.
NodePlace place_on_node(const Comm& comm) {
  const NodePlace launched = launched_place();
  return launched.ranks >= comm.node_size() ? launched
                                            : NodePlace{comm.node_rank(), comm.node_size()};
}

/// Kokkos cannot start twice, so the Runtime lasts until MPI and every context have ended.
std::shared_ptr<const Runtime> shared_runtime(const Comm& comm) {
  static std::weak_ptr<const Runtime> running;
  static bool started = false;
  std::shared_ptr<const Runtime> runtime = running.lock();
  if (!runtime) {
    if (started) throw std::runtime_error("MPI has been finalised, and Kokkos with it");
    running = runtime = std::make_shared<const Runtime>(place_on_node(comm).rank);
    started = true;
  }
  keep_while_mpi_runs(runtime);
  return runtime;
}

}  // namespace

// Where the launcher has more ranks than the communicator, the others' cores are not known.
NodeCores cores_of_node(const Comm& comm) {
  const int ranks = place_on_node(comm).ranks;
  if (ranks == comm.node_size()) return comm.cores();
  return {ranks, static_cast<int>(std::thread::hardware_concurrency()), comm.cores().own};
}

std::unique_lock<std::recursive_mutex> take_turn() {
  static std::recursive_mutex mutex;
  std::unique_lock turn(mutex);
  use_device();
  return turn;
}

Context::Context(MPI_Comm comm, ContextOptions options) {
  const auto turn = take_turn();
  if (comm != MPI_COMM_NULL) need_mpi();
  if (comm != MPI_COMM_NULL && comm != MPI_COMM_SELF) MpiSession::check_launcher();
  state_ = std::make_unique<State>(comm, std::move(options));
  Comm& ranks = state_->comm;
  if (ranks.any(on_gpu()) && ranks.any(!on_gpu())) {
    throw InputError(phrase(
        "some ranks have a GPU and some have none; use nodes of one kind, or <--resource cpu>"));
  }
  ranks.agree([&] {
    state_->runtime = shared_runtime(ranks);
    set_engine(state_->options.engine, state_->options.precision);
  });
  if (ranks.size() > 1) ranks.use_best_device_collectives();
  // A process alone has no new collectives to check, only a new engine.
  static std::set<std::pair<Engine, Precision>> checked;
  if (ranks.size() > 1 || !checked.contains({engine(), precision()})) self_check(ranks);
  checked.emplace(engine(), precision());
}

Context::~Context() {
  const auto turn = take_turn();
  state_.reset();
}

int Context::rank() const { return state_->comm.rank(); }
int Context::size() const { return state_->comm.size(); }

}  // namespace symnmf
