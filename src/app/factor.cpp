#include <fmt/core.h>

#include "src/app/solve.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"

namespace symnmf::app {
namespace {

void take_instruments(const Job& job, Problem& problem, Index n,
                      const std::vector<std::string>& names, const std::vector<int>& groups,
                      const std::string& description) {
  note(fmt::format("read {}: {}; {} instruments", job.options.input, description, n));
  problem.rows = job.comm.partition(n);
  problem.names = names;
  if (!groups.empty())
    problem.truth.emplace(groups.begin() + problem.rows.mine().begin,
                          groups.begin() + problem.rows.mine().end);
  read_side_files(job, problem);
}

void load_sparse(const Job& job, const Source& source, Problem& problem) {
  if (job.options.storage != Storage::automatic && job.options.storage != Storage::sparse &&
      job.options.storage != Storage::rows) {
    throw InputError("a sparse matrix is held as sparse rows, so --storage " +
                     name_of(job.options.storage) + " does not apply");
  }
  const SparseFile file = read_sparse(job.comm, source);
  take_instruments(job, problem, file.rows.n, file.names, file.groups, file.description);
  const Index k = job.options.factor.k > 0 ? job.options.factor.k : 24;
  require_memory(job.comm,
                 8.0 * static_cast<double>(file.entries.size()) +
                     solver_bytes(file.rows.local(), k) +
                     4.0 * static_cast<double>(file.rows.n * (k + 8)),
                 "the sparse solve");
  problem.storage = Storage::sparse;
  problem.dependence = dependence_of(job.comm, file);
}

}  // namespace

void run_factor(const Job& job) {
  const Comm& comm = job.comm;
  if (job.options.input.starts_with("planted:"))
    throw InputError("planted:N is a series; use `symnmf cluster`, or `symnmf matrix` first");
  OutputSet outputs(comm, job.options.output);
  std::unique_ptr<ArrayFile> file;
  Problem problem;
  problem.seconds.load = job.timed([&] {
    bool sparse = false;
    comm.agree([&] { sparse = is_sparse(Source(job.options.input)); });
    const Source source(job.options.input);
    if (sparse) {
      load_sparse(job, source, problem);
    } else {
      file = open_matrix(comm, source, job.options.read);
      take_instruments(job, problem, file->rows, file->names, file->groups, file->description);
      problem.storage = plan_storage(job, {file->rows, 0, {}});
      problem.dependence = dependence_of(comm, *file);
    }
    problem.matrix = problem.dependence->make_operator(problem.storage, {});
  });
  write_results(job, problem, solve(job, problem, outputs), outputs);
}

}  // namespace symnmf::app
