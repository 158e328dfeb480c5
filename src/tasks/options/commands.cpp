#include "src/tasks/options/commands.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "kernels/runtime/runtime.hpp"
#include "src/comm/process_mpi.hpp"
#include "src/tasks/call/build_info.hpp"
#include "src/tasks/call/call.hpp"

namespace symnmf {
namespace {

template <class Task, Result (*Run)(Context&, const Input&, const Task&)>
std::unique_ptr<Request> request_for() {
  auto request = std::make_unique<Request>();
  Task& task = request->task.emplace<Task>();
  add_rows(request->options, task);
  add_rows(request->options, request->machine);
  request->run = [&task, &origin = request->origin](Context& context, const Input& input) {
    Call::set_origin(context, origin);
    return Run(context, input, task);
  };
  return request;
}

Result run_generate(Context& context, const Input& /*none*/, const GenerateTask& task) {
  return generate(context, task);
}

Result run_portfolio(Context& context, const Input& holdings, const PortfolioTask& task) {
  return portfolio(context, path_of(holdings), task);
}

Result run_info(Context& context, const Input& /*none*/, const InfoTask& /*none*/) {
  return info(context);
}

}  // namespace

const std::vector<Command>& commands() {
  constexpr const char* series = "A table, Parquet or HDF5 of prices or returns, or planted:N";
  constexpr const char* matrix_file = "A table, HDF5, .npy, .dat, .spz or Matrix Market";
  static const std::vector<Command> all{
      {"cluster", "Cluster instruments from their prices or returns", "SERIES", series,
       request_for<ClusterTask, cluster>},
      {"factor", "Cluster a stored symmetric matrix, dense or sparse", "MATRIX", matrix_file,
       request_for<FactorTask, factor>},
      {"monitor", "Cluster rolling windows, and signal structural breaks", "SERIES",
       "A table, Parquet or HDF5 of prices or returns, planted:N, or a folder of matrices",
       request_for<MonitorTask, monitor>},
      {"risk", "Cluster, and build a factor risk model", "SERIES", series,
       request_for<RiskTask, risk>},
      {"portfolio", "The risk of holdings under a stored risk model", "HOLDINGS",
       "A table of tickers and their weights, money or shares",
       request_for<PortfolioTask, run_portfolio>},
      {"assign", "Place instruments in an earlier run's clusters", "SERIES", series,
       request_for<AssignTask, assign>},
      {"matrix", "Write the dependence matrix as HDF5", "SERIES", series,
       request_for<MatrixTask, matrix>},
      {"generate", "Write planted returns as HDF5", "", "",
       request_for<GenerateTask, run_generate>},
      {"pca", "Leading principal components of returns", "SERIES", series,
       request_for<PcaTask, pca>},
      {"nmf", "Non-negative factors of a matrix of any shape, dense or sparse", "MATRIX",
       matrix_file, request_for<NmfTask, nmf>},
      {"svd", "Leading singular triplets of such a matrix", "MATRIX", matrix_file,
       request_for<SvdTask, svd>},
      {"regress", "Exposures to cluster factors, and clusters for new instruments", "SERIES",
       series, request_for<RegressTask, regress>},
      {"plan", "Memory and time of each storage mode, without running", "[SERIES]",
       "A series to take the size from, instead of -n", request_for<PlanTask, plan>},
      {"info", "Ranks, hosts, GPUs, SIMD level and library versions", "", "",
       request_for<InfoTask, run_info>}};
  return all;
}

const Command& command_named(const std::string& name) {
  for (const Command& command : commands()) {
    if (command.name == name) return command;
  }
  throw InputError(fmt::format("'{}' is not a command; see symnmf --help", name));
}

bool takes_deck_key(const Command& command, Request& request, const std::string& key) {
  // To `generate`, a deck's k is the rank to solve at, not the number of groups.
  if (request.options.find(key) != nullptr)
    return key != "k" || command.name != std::string("generate");
  const auto knows = [&](const Command& other) {
    return other.request()->options.find(key) != nullptr;
  };
  if (key != "input" && key != "json" && std::none_of(commands().begin(), commands().end(), knows))
    throw InputError(fmt::format("the deck has the unknown key '{}'", key));
  request.origin.unused_keys.push_back(key);
  return false;
}

std::string resource_of_environment() {
  const char* resource = std::getenv("SYMNMF_RESOURCE");
  if (resource == nullptr || *resource == '\0') return "";
  const auto allowed = names_of(Resource());
  if (std::find(allowed.begin(), allowed.end(), std::string(resource)) == allowed.end())
    throw InputError(fmt::format("SYMNMF_RESOURCE must be auto, cpu or gpu, not '{}'", resource));
  return resource;
}

bool built_for_gpu() { return on_gpu(); }

std::string obstacle_to_this_build() {
  try {
    require_device(launched_place().rank);
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string version_text() {
  return fmt::format("{} ({})", build_info().version, build_info().commit);
}

}  // namespace symnmf
