#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "src/app/own_files.hpp"
#include "src/app/solve.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"

namespace symnmf::app {
namespace {

struct EarlierRun {
  Factors factors;
  std::unordered_map<std::string, std::pair<int, float>> placed;  ///< cluster and margin, by name
};

EarlierRun read_earlier_run(const std::filesystem::path& path) {
  const H5Reader file(path);
  if (!file.has("/factor_returns")) {
    throw InputError(path.string() +
                     " has no factor returns; only `symnmf cluster` stores them, and for planted:N "
                     "only up to 20000 instruments");
  }
  EarlierRun run;
  const H5Dataset returns = file.open("/factor_returns");
  run.factors.returns = Small(returns.rows, returns.cols);
  run.factors.returns.values = returns.values<double>();
  run.factors.names = numbered("cluster_", returns.cols);
  if (file.has("/dates")) run.factors.dates = file.open("/dates").strings();
  const std::vector<std::string> names = file.open("/instruments").strings();
  const std::vector<int> labels = file.open("/labels").values<int>();
  const std::vector<float> margins = file.open("/margins").values<float>();
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (labels.at(i) >= 0) run.placed[names[i]] = {labels[i], margins.at(i)};
  }
  return run;
}

void warn_of_percent(const char* side, const char* option) {
  warn(
      fmt::format("only the returns of the {} look like percent, which would put exposures out by "
                  "a factor of 100; if they are, give {} percent",
                  side, option));
}

/// Instruments of the earlier run keep their clusters. Returns how many others were given one.
Index write_placement(const Job& job, const Series& series, const EarlierRun& run,
                      OutputSet& outputs) {
  Placement placement = place_instruments(series, run.factors);
  double added = 0;
  for (Index i = 0; i < series.rows.local(); ++i) {
    const auto known = series.names.empty()
                           ? run.placed.end()
                           : run.placed.find(series.names[series.rows.mine().begin + i]);
    if (known != run.placed.end())
      std::tie(placement.labels[i], placement.margins[i]) = known->second;
    added += known == run.placed.end() && placement.labels[i] >= 0 ? 1 : 0;
  }
  write_labels(outputs, series.rows, series.names, placement.labels, placement.margins);
  return std::llround(job.comm.sum(added));
}

}  // namespace

void run_regress(const Job& job) {
  const Options& options = job.options;
  const Comm& comm = job.comm;
  const std::filesystem::path stored = factors_file(options);
  const bool from_run = stored.filename() == "result.h5";
  OutputSet outputs(comm, options.output);
  std::unique_ptr<Series> series;
  EarlierRun run;
  PhaseSeconds seconds;
  seconds.load = job.timed([&] {
    series = job.open_input();
    if (from_run) return comm.agree([&] { run = read_earlier_run(stored); });
    const auto given = open_series(comm, options.factors,
                                   {.values = options.factor_values,
                                    .date_order = options.read.date_order,
                                    .return_type = options.read.return_type});
    note("read " + given->description);
    run.factors = factors_of(comm, *given);
    if (given->looks_like_percent && series->in_fractions)
      warn_of_percent("factors", "--factor-values");
  });
  const auto& returns = run.factors.returns.values;
  if (series->looks_like_percent &&
      std::none_of(returns.begin(), returns.end(), [](double r) { return r < -1; }))
    warn_of_percent("series", "--values");
  const Partition& rows = series->rows;
  const Index k = run.factors.returns.cols;
  Regression fit;
  seconds.solve = job.timed(
      [&] { comm.agree([&] { fit = symnmf::regress(*series, run.factors, options.net); }); });

  const auto column = [&](Index c) {
    return download(clone(fit.results.columns({k + c, k + c + 1})));
  };
  const std::vector<float> r_squared = column(r_squared_column);
  const std::vector<float> counts = column(count_column);
  const std::vector<float> settled = column(converged_column);
  std::vector<Exclusion> reasons(rows.local(), Exclusion::none);
  for (Index i = 0; i < rows.local(); ++i) {
    if (std::isnan(r_squared[i]))
      reasons[i] =
          counts[i] < static_cast<float>(k + 2) ? Exclusion::nearly_empty : Exclusion::constant;
  }
  const bool converged = !comm.any(std::count(settled.begin(), settled.end(), 0.0F) > 0);
  if (!converged)
    warn(
        "some exposures did not converge, since factors are nearly collinear; a small --alpha "
        "settles them");
  std::vector<float> all_r_squared = comm.join(r_squared);

  H5Writer file(comm, outputs.stage("result.h5"), static_cast<double>(rows.n * (4 * k + 32)));
  file.shards("/exposures", rows, fit.results.columns({0, k}));
  file.values("/intercepts", comm.join(column(intercept_column)));
  file.values("/r_squared", all_r_squared);
  file.strings("/instruments", all_names(series->names, rows.n));
  file.strings("/factors", run.factors.names);
  file.close();
  std::vector<std::string> headings = run.factors.names;
  headings.insert(headings.end(), {"intercept", "r_squared", "observations"});
  write_rows(outputs, "exposures.csv", rows, series->names, headings,
             fit.results.columns({0, k + converged_column}));

  std::erase_if(all_r_squared, [](float value) { return std::isnan(value); });
  std::sort(all_r_squared.begin(), all_r_squared.end());
  const double median = all_r_squared.empty() ? NAN : all_r_squared[all_r_squared.size() / 2];
  Json fields{{"n", rows.n},
              {"k", k},
              {"observations", fit.observations},
              {"converged", converged},
              {"median_r_squared", median},
              {"excluded", report_excluded(job, rows, series->names, reasons)}};
  if (from_run) fields["newly_assigned"] = write_placement(job, *series, run, outputs);
  write_splits(outputs, *series);
  finish_outputs(job, outputs, fields, seconds);
  job.say(fmt::format("{} series on {} factors over {} observations: median R2 {:.3f}", rows.n, k,
                      fit.observations, median));
  if (from_run)
    job.say(
        fmt::format("{} instrument(s) that were not in that run now have a cluster in labels.csv",
                    fields["newly_assigned"].get<Index>()));
  job.say("results are in " + options.output);
}

}  // namespace symnmf::app
