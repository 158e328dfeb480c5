#include "src/tasks/inputs/factor_input.hpp"

#include <fmt/core.h>

#include "src/io/borrowed.hpp"
#include "src/series/file_series.hpp"
#include "src/tasks/results/findings.hpp"

namespace symnmf {
namespace {

/// Only the datasets that `regress` needs, so that a run of any size is read quickly.
Result stored_run(const std::string& path) {
  const H5Reader file(path);
  Result run;
  if (!file.has("/factor_returns")) return run;
  const H5Dataset returns = file.open("/factor_returns");
  run.datasets = {{"/factor_returns", HostArray<double>{returns.values<double>(), returns.cols}},
                  {"/instruments", HostArray<std::string>{file.open("/instruments").strings()}},
                  {"/labels", HostArray<int>{file.open("/labels").values<int>()}},
                  {"/margins", HostArray<float>{file.open("/margins").values<float>()}}};
  if (file.has("/dates"))
    run.datasets["/dates"] = HostArray<std::string>{file.open("/dates").strings()};
  return run;
}

FactorInput factors_of_run(const Result* run, const std::string& place) {
  if (run == nullptr || !run->datasets.contains("/factor_returns")) {
    throw InputError(place +
                     " has no factor returns; only `symnmf cluster` stores them, and for planted:N "
                     "only up to 20000 instruments");
  }
  FactorInput input{.from_a_run = true};
  const HostArray<double>& returns = run->array<double>("/factor_returns");
  input.factors.returns = Small(returns.rows(), returns.cols);
  input.factors.returns.values = returns.values;
  input.factors.names = numbered("cluster_", returns.cols);
  if (run->datasets.contains("/dates"))
    input.factors.dates = run->array<std::string>("/dates").values;
  const std::vector<std::string>& names = run->instruments();
  const std::vector<int>& labels = run->labels();
  const std::vector<float>& margins = run->array<float>("/margins").values;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (labels.at(i) >= 0) input.placed[names[i]] = {labels[i], margins.at(i)};
  }
  return input;
}

void warn_of_percent(const char* side, const char* option) {
  warn(
      fmt::format("only the returns of the {} look like percent, which would put exposures out by "
                  "a factor of 100; if they are, give {} percent",
                  side, option));
}

/// Every rank reads all of them for itself.
Factors factors_of_series(const RegressTask& task, const Series& series) {
  const Comm alone(MPI_COMM_SELF);
  const ReadOptions read{.values = task.factor_values,
                         .date_order = task.read.date_order,
                         .return_type = task.read.return_type,
                         .encoding = task.read.encoding,
                         .horizon = task.read.horizon};
  const auto* panel = std::get_if<HostPanel>(&task.factors);
  const auto given =
      panel == nullptr ? open_series(alone, path_of(task.factors), read)
                       : series_of(alone, borrow_panel(alone, *panel, read, "the panel of factors"),
                                   "the panel of factors", read);
  note("read " + given->description);
  if (given->looks_like_percent && series.in_fractions)
    warn_of_percent("factors", "--factor-values");
  return factors_of(alone, *given);
}

std::string file_or_result(const std::filesystem::path& path) {
  std::error_code reported_on_reading;
  return is_directory(path, reported_on_reading) ? path / "result.h5" : path;
}

}  // namespace

std::string factors_file(const RegressTask& task) { return file_or_result(path_of(task.factors)); }
std::string run_file(const AssignTask& task) { return file_or_result(path_of(task.to)); }

FactorInput open_run(const Comm& comm, const AssignTask& task) {
  FactorInput input;
  comm.agree([&] {
    if (const auto* const* run = std::get_if<const Result*>(&task.to)) {
      input = factors_of_run(*run, "the result");
    } else {
      const Result stored = stored_run(run_file(task));
      input = factors_of_run(&stored, run_file(task));
    }
  });
  Sameness()
      .add_values<double>(input.factors.returns.values)
      .require(comm, "--to must be the same on every rank");
  return input;
}

FactorInput open_factors(const Comm& comm, const RegressTask& task, const Series& series) {
  FactorInput input;
  comm.agree([&] {
    const std::filesystem::path file = factors_file(task);
    if (const auto* const* run = std::get_if<const Result*>(&task.factors)) {
      input = factors_of_run(*run, "the result");
    } else if (file.filename() == "result.h5") {
      const Result stored = stored_run(file);
      input = factors_of_run(&stored, file);
    } else {
      input.factors = factors_of_series(task, series);
    }
  });
  const std::vector<double>& returns = input.factors.returns.values;
  Sameness().add_values<double>(returns).require(
      comm, "--factors must be whole, and the same, on every rank");
  if (series.looks_like_percent &&
      std::none_of(returns.begin(), returns.end(), [](double r) { return r < -1; }))
    warn_of_percent("series", "--values");
  return input;
}

}  // namespace symnmf
