#include <fmt/core.h>

#include "src/io/agreed_source.hpp"
#include "src/io/borrowed.hpp"
#include "src/io/matrix_kinds.hpp"
#include "src/tasks/solve.hpp"

namespace symnmf {
namespace {

template <class File>
void take_instruments(const Call& call, const Recipe& recipe, Problem& problem, Index n,
                      const File& file) {
  note(fmt::format("read {}: {}; {} instruments", call.input, file.description, n));
  problem.rows = call.comm.partition(n);
  problem.names = file.names;
  const Range mine = problem.rows.mine();
  if (!file.groups.empty())
    problem.truth.emplace(file.groups.begin() + mine.begin, file.groups.begin() + mine.end);
  take_side_inputs(call.comm, recipe, problem);
}

void load_sparse(const Call& call, const Recipe& recipe, const Input& input, Problem& problem) {
  const Comm& comm = call.comm;
  if (recipe.storage != Storage::automatic && recipe.storage != Storage::sparse &&
      recipe.storage != Storage::rows) {
    throw InputError("a sparse matrix is held as sparse rows, so --storage " +
                     name_of(recipe.storage) + " does not apply");
  }
  const SparseFile file = input.index() == 0 ? read_sparse(comm, agreed_source(comm, call.input))
                                             : borrow_sparse(comm, std::get<HostCsr>(input));
  take_instruments(call, recipe, problem, file.rows.n, file);
  const Index k = workload_of(comm, recipe, problem, typical_rank).k;
  require_memory(comm,
                 8.0 * static_cast<double>(file.entries.size()) +
                     solver_bytes(file.rows.local(), k) +
                     4.0 * static_cast<double>(file.rows.n * (k + oversampling)),
                 "the sparse solve");
  problem.storage = Storage::sparse;
  problem.dependence = dependence_of(comm, file);
}

/// Returns the matrix, which must outlive the problem.
std::unique_ptr<ArrayFile> load_dense(const Call& call, const Recipe& recipe, const Input& input,
                                      const FactorTask& task, Problem& problem) {
  const Comm& comm = call.comm;
  auto file = input.index() == 0 ? open_matrix(comm, agreed_source(comm, call.input),
                                               {.decimal = task.decimal, .encoding = task.encoding})
                                 : borrow_matrix(comm, std::get<HostMatrix>(input));
  file = as_similarity(comm, std::move(file), task.matrix);
  take_instruments(call, recipe, problem, file->rows, *file);
  problem.storage =
      plan_storage(comm, recipe.storage, workload_of(comm, recipe, problem, typical_rank));
  if (problem.storage == Storage::sampled) problem.sampler.emplace(sampler_of(comm, *file));
  problem.dependence = dependence_of(comm, *file);
  return file;
}

}  // namespace

Result factor(Context& context, const Input& input, const FactorTask& task) {
  Call call(context, "factor", input, task);
  const Recipe recipe{task.k,      task.solver,    task.fit, task.storage,
                      task.resume, task.landmarks, false,    task.encoding};
  check_recipe(recipe);
  if (is_planted(input))
    throw InputError("planted:N is a series; use `symnmf cluster`, or `symnmf matrix` first");
  if (std::holds_alternative<HostPanel>(input))
    throw InputError("this is a panel of prices or returns, not a matrix; use `cluster`");
  call.open_folder(task.output, task.resume, side_files(task.fit));

  std::unique_ptr<ArrayFile> dense;
  Problem problem;
  call.seconds.load = call.timed([&] {
    bool sparse = std::holds_alternative<HostCsr>(input);
    if (input.index() == 0 && task.encoding.empty())
      call.comm.agree([&] { sparse = is_sparse(Source(call.input)); });
    if (sparse && (task.matrix == MatrixKind::covariance || task.matrix == MatrixKind::distance))
      throw InputError(
          "--matrix converts only a dense matrix, since what a sparse one leaves out is unknown");
    if (sparse) {
      load_sparse(call, recipe, input, problem);
    } else {
      dense = load_dense(call, recipe, input, task, problem);
    }
    if (!problem.sampler) problem.matrix = problem.dependence->make_operator(problem.storage, {});
  });
  const Solution solution = solve(call, recipe, problem);
  Findings findings(call.comm, problem.rows, problem.names);
  return findings.finish(call, add_clustering(call.comm, recipe, problem, solution, findings));
}

}  // namespace symnmf
