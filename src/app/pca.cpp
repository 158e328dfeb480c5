#include "symnmf/analysis/pca.hpp"

#include <fmt/core.h>

#include "src/app/solve.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"

namespace symnmf::app {

void run_pca(const Job& job) {
  const Options& options = job.options;
  const SolverOptions& solver = options.factor.solver;
  const Index k = options.factor.k;
  OutputSet outputs(job.comm, options.output);
  std::unique_ptr<Series> series;
  Components pca;
  PhaseSeconds seconds;
  seconds.load = job.timed([&] { series = job.open_input(); });
  const Partition& rows = series->rows;
  if (k > std::min(rows.n, series->observations)) {
    throw InputError(fmt::format("--k {} is more than {} instruments with {} returns allow", k,
                                 rows.n, series->observations));
  }
  seconds.solve = job.timed([&] {
    pca = principal_components(
        job.comm, *series,
        {k, options.correlation, solver.tolerance, solver.max_passes > 0 ? solver.max_passes : 100,
         options.fixed_passes, solver.seed});
  });
  if (!pca.converged && options.fixed_passes == 0)
    warn(fmt::format("not converged after {} passes; raise --max-passes or loosen --tol",
                     pca.passes));
  std::vector<double> shares = pca.variances;
  for (double& share : shares) share /= pca.total_variance;

  H5Writer file(job.comm, outputs.stage("result.h5"),
                static_cast<double>(rows.n * (4 * k + 16) + series->observations * (8 * k + 20)));
  file.shards("/components", rows, pca.vectors);
  file.values("/eigenvalues", pca.variances);
  file.values("/explained_variance", pca.variances);
  file.values("/explained_variance_ratio", shares);
  file.values("/scores", pca.scores.values, k);
  file.strings("/instruments", all_names(series->names, rows.n));
  if (!series->dates.empty()) file.strings("/dates", series->dates);
  file.close();
  if (rows.n <= most_rows_as_text)
    write_rows(outputs, "components.csv", rows, series->names, numbered("component_", k),
               pca.vectors);
  write_splits(outputs, *series);
  finish_outputs(job, outputs,
                 {{"n", rows.n},
                  {"k", k},
                  {"passes", pca.passes},
                  {"converged", pca.converged},
                  {"explained_variance", pca.variances},
                  {"explained_variance_ratio", shares},
                  {"excluded", report_excluded(job, rows, series->names, pca.reasons)}},
                 seconds);
  job.say("\ncomponent    variance   share");
  for (Index j = 0; j < std::min<Index>(k, 15); ++j)
    job.say(fmt::format("{:9} {:11.4g} {:6.1f}%", j, pca.variances[j], 100 * shares[j]));
  job.say(fmt::format("\n{} components in {} passes; results are in {}", k, pca.passes,
                      options.output));
}

}  // namespace symnmf::app
