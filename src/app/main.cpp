#include <fmt/core.h>

#include <exception>

#include "src/app/job.hpp"
#include "src/app/launch.hpp"
#include "src/app/own_files.hpp"
#include "symnmf/comm/session.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"

namespace symnmf::app {
namespace {

/// What is settled before MPI starts. An error waits until then, to be printed once.
struct Request {
  std::variant<Options, std::string> parsed;
  std::string why_this_build;
  std::exception_ptr failure;
};

Request read_request(int argc, char** argv) {
  Request request;
  try {
    request.parsed = parse_options({argv + 1, argv + argc});
    if (const auto* options = std::get_if<Options>(&request.parsed)) {
      if (options->command == Command::report) launch_report(*options);
      request.why_this_build = select_build(*options);
    }
  } catch (const std::exception&) {
    request.failure = std::current_exception();
  }
  return request;
}

void run(Comm& comm, const Options& options, const std::string& why_this_build) {
  const Job job{comm, options, {}};
  if (comm.root()) set_verbosity(options.quiet ? Verbosity::warnings : Verbosity::notes);
  if (comm.any(on_gpu()) && comm.any(!on_gpu())) {
    throw InputError(
        "some ranks have a GPU and some have none; use nodes of one kind, or --resource cpu");
  }
  comm.agree([&] {
    if (comm.root()) refuse_to_replace_inputs(options);
  });
  std::optional<Runtime> runtime;
  comm.agree([&] { runtime.emplace(comm.node_rank(), comm.node_size()); });
  set_engine(options.engine, options.precision);
  // NCCL must stop before Kokkos does.
  const std::shared_ptr<void> collectives(nullptr, [&](void*) { comm.use_mpi_collectives(); });
  if (comm.size() > 1 || options.command == Command::info) comm.use_best_device_collectives();
  self_check(comm);
  if (options.command != Command::plan) {
    note(fmt::format("resource: {} ({}), {} rank(s), {}", on_gpu() ? "gpu" : "cpu", why_this_build,
                     comm.size(), on_gpu() ? device_info().name : simd_level()));
  }
  if (!options.unused_keys.empty())
    note("the deck's keys for other commands are passed over: " + format_list(options.unused_keys));
  switch (options.command) {
    case Command::cluster:
      return run_cluster(job);
    case Command::factor:
      return run_factor(job);
    case Command::monitor:
      return run_monitor(job);
    case Command::matrix:
      return run_matrix(job);
    case Command::generate:
      return run_generate(job);
    case Command::pca:
      return run_pca(job);
    case Command::regress:
      return run_regress(job);
    case Command::plan:
      return run_plan(job);
    default:
      return run_info(job);
  }
}

}  // namespace
}  // namespace symnmf::app

int main(int argc, char** argv) {
  using namespace symnmf;
  if (argc == 2 && argv[1] == app::gpu_probe_flag) return app::answer_gpu_probe();
  const app::Request request = app::read_request(argc, argv);
  const MpiSession session(argc, argv);
  std::optional<Comm> comm;  // outlives a failure, since freeing it is collective
  try {
    session.check_launcher();
    comm.emplace(MpiSession::world());
    comm->agree([&] {
      if (request.failure) std::rethrow_exception(request.failure);
    });
    if (const auto* options = std::get_if<app::Options>(&request.parsed)) {
      app::run(*comm, *options, request.why_this_build);
    } else if (comm->root()) {
      fmt::print("{}", std::get<std::string>(request.parsed));
    }
    return 0;
  } catch (const InputError& error) {
    session.fail(2, error.what());
    return 2;
  } catch (const std::exception& error) {
    session.fail(1, error.what());
    return 1;
  }
}
