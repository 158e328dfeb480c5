#include <fmt/core.h>

#include "src/core/phrase.hpp"
#include "src/io/borrowed.hpp"
#include "src/tasks/cluster.hpp"

namespace symnmf {
namespace {

bool holds_sparse(const Call& call, const Input& input, const FactorTask& task) {
  bool sparse = std::holds_alternative<HostCsr>(input);
  if (input.index() == 0)
    call.comm.agree([&] { sparse = is_sparse(InputFile(call.input, task.encoding)); });
  if (!sparse) return false;
  if (task.matrix == MatrixKind::covariance || task.matrix == MatrixKind::distance)
    throw InputError(phrase(
        "<--matrix> converts only a dense matrix, since what a sparse one leaves out is unknown"));
  if (task.storage != Storage::automatic && task.storage != Storage::sparse &&
      task.storage != Storage::rows)
    throw InputError(
        phrase("a sparse matrix is held as sparse rows, so <--storage '{}'> does not apply",
               name_of(task.storage)));
  return true;
}

template <class File>
ClusterRun begin_run(const Call& call, const ClusterTask& task, const File& file, Index n) {
  note(fmt::format("read {}: {}; {} instruments", call.input, file.description, n));
  const Partition rows = call.comm.partition(n);
  const Names names(rows, file.names);
  ClusterRun run{rows, names, nullptr, read_side_inputs(call.comm, task, rows, names)};
  if (!run.given.truth && !file.groups.empty())
    run.given.truth.emplace(file.groups.begin() + rows.mine().begin,
                            file.groups.begin() + rows.mine().end);
  return run;
}

}  // namespace

Result factor(Context& context, const Input& input, const FactorTask& task) {
  Call call(context, "factor", input, task);
  const Comm& comm = call.comm;
  const ClusterTask common{.k = task.k,
                           .solver = task.solver,
                           .fit = task.fit,
                           .storage = task.storage,
                           .read = {.encoding = task.encoding},
                           .resume = task.resume,
                           .landmarks = task.landmarks};
  check_options(common);
  if (is_planted(input))
    throw InputError(
        phrase("planted:N is a series; use <symnmf cluster>, or <symnmf matrix> first"));
  if (std::holds_alternative<HostPanel>(input))
    throw InputError("this is a panel of prices or returns, not a matrix; use `cluster`");
  call.open_folder(task.output, task.resume, side_files(task.fit));

  ClusterRun run;
  std::unique_ptr<ArrayFile> dense;
  std::unique_ptr<Source> source;
  const auto workload = [&] {
    return workload_of(comm, common, run.given, run.rows.n, 0, typical_rank);
  };
  call.timed(Phase::load, [&] {
    if (holds_sparse(call, input, task)) {
      const SparseFile file = input.index() == 0
                                  ? read_sparse(comm, agreed_file(comm, call.input, task.encoding))
                                  : borrow_sparse(comm, std::get<HostCsr>(input));
      run = begin_run(call, common, file, file.rows.n);
      require_memory(comm, sparse_solve_bytes(file.rows, std::ssize(file.entries), workload().k),
                     "the sparse solve");
      source = source_of(comm, file);
    } else {
      dense = input.index() == 0
                  ? open_matrix(comm, agreed_file(comm, call.input, task.encoding), task.decimal)
                  : borrow_matrix(comm, std::get<HostMatrix>(input));
      dense = as_similarity(comm, std::move(dense), task.matrix);
      run = begin_run(call, common, *dense, dense->rows);
      source = source_of(comm, *dense, plan_storage(comm, task.storage, workload()));
    }
    source->unknown = run.given.unknown;
    source->prepare();
  });
  run.storage = source->storage;
  run.fit = fit_for_task(call, *source, common, run.given);
  source.reset();
  Findings findings(comm, run.rows, run.names);
  return findings.finish(call, add_clustering(comm, run, findings));
}

}  // namespace symnmf
