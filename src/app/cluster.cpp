#include <fmt/core.h>

#include "src/analysis/search.hpp"
#include "src/app/solve.hpp"
#include "symnmf/core/error.hpp"

namespace symnmf::app {

void run_cluster(const Job& job) {
  const Comm& comm = job.comm;
  const MeasureOptions& measure = job.options.measures[0];
  OutputSet outputs(comm, job.options.output);
  std::unique_ptr<Series> series;
  Standardised standardised;
  Problem problem;
  problem.seconds.load = job.timed([&] { series = job.open_input(); });
  const Range time{0, series->observations};
  problem.series = series.get();
  problem.standardised = &standardised;
  problem.rows = series->rows;
  problem.names = series->names;
  problem.storage = plan_storage(job, {series->rows.n, series->observations, measure});
  if (series->has_truth) problem.truth = series->truth(time.end - 1);
  read_side_files(job, problem);

  problem.seconds.build = job.timed([&] {
    standardised = standardise(comm, *series, time, measure);
    require_instruments(job, *series, standardised);
    build_matrix(comm, problem, outputs);
  });
  problem.histories = download(standardised.histories);
  problem.context = series_context(comm, *series, time, measure, standardised);
  Solution solution = solve(job, problem, outputs);
  // For `regress`. A large planted series is not generated once more for a use that is unlikely.
  if (!job.options.input.starts_with("planted:") || series->rows.n <= 20'000) {
    solution.factors =
        cluster_factors(comm, *series, solution.fit.clustering.labels, solution.fit.rank.k);
  }
  write_splits(outputs, *series);
  write_results(job, problem, solution, outputs);
}

void require_instruments(const Job& job, const Series& series, const Standardised& standardised) {
  if (standardised.active >= 2) return;
  const Json excluded = report_excluded(job, series.rows, series.names, standardised.reasons);
  throw InputError(
      fmt::format("{} has {} usable instrument(s), and at least 2 are needed{}", job.options.input,
                  standardised.active,
                  excluded.empty() ? "" : ": " + excluded[0]["reason"].get<std::string>()));
}

}  // namespace symnmf::app
