#include "src/rectangular/pca.hpp"

#include <fmt/core.h>

#include "src/core/phrase.hpp"
#include "src/tasks/inputs/series_input.hpp"

namespace symnmf {

Result pca(Context& context, const Input& input, const PcaTask& task) {
  Call call(context, "pca", input, task);
  const Index k = task.k;
  if (k == automatic_k) throw InputError(phrase("pca needs <--k>, the number of components"));
  call.open_folder(task.output);
  const std::unique_ptr<Series> series = open_input(call, input, task.read, task.planted);
  require_no_doubt(call.comm, *series);
  const Partition& rows = series->rows;
  if (k > std::min(rows.n, series->observations)) {
    throw InputError(phrase("<--k {}> is more than {} instruments with {} returns allow", k, rows.n,
                            series->observations));
  }

  PcaOptions options{k, task.correlation, task.tolerance};
  options.max_passes = task.max_passes.value_or(options.max_passes);
  options.fixed_passes = task.fixed_passes.value_or(0);
  options.seed = task.seed;
  options.with_matrix = task.covariance;
  Components found;
  call.time_solve([&] { found = principal_components(call.comm, *series, options); });
  if (!found.converged && !task.fixed_passes)
    warn(phrase("not converged after {} passes; raise <--max-passes> or loosen <--tol>",
                found.passes));
  std::vector<double> shares = found.variances;
  for (double& share : shares) share /= found.total_variance;

  Findings findings(call.comm, rows, series->names);
  findings.add_rows("/components", found.vectors);
  findings.add("/eigenvalues", found.variances);
  findings.add("/explained_variance", found.variances);
  findings.add("/explained_variance_ratio", shares);
  findings.add("/singular_values", found.singular_values);
  if (task.covariance) findings.add_rows("/covariance", found.matrix);
  findings.add("/scores", found.scores.values, k);
  findings.add_instruments();
  if (!series->dates.empty()) findings.add("/dates", series->dates);
  add_splits(call.comm, findings, *series);
  return findings.finish(
      call, {{"n", rows.n},
             {"k", k},
             {"passes", found.passes},
             {"converged", found.converged},
             {"explained_variance", found.variances},
             {"explained_variance_ratio", shares},
             {"excluded", report_excluded(call.comm, rows, series->names, found.reasons)}});
}

}  // namespace symnmf
