#include "src/tasks/inputs/factor_input.hpp"

#include <fmt/core.h>

#include <fstream>

#include "src/core/phrase.hpp"
#include "src/io/borrowed.hpp"
#include "src/io/schema/headings.hpp"
#include "src/series/files/file_series.hpp"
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
  if (file.has("/oriented_returns"))
    run.datasets["/oriented_returns"] =
        HostArray<double>{file.open("/oriented_returns").values<double>(), returns.cols};
  std::ifstream summary(std::filesystem::path(path).replace_filename("summary.json"));
  run.summary.assign(std::istreambuf_iterator<char>(summary), {});
  if (file.has("/dates"))
    run.datasets["/dates"] = HostArray<std::string>{file.open("/dates").strings()};
  return run;
}

/// An option that the summary lacks keeps its default.
void take_recipe(const Json& summary, FactorInput& input) {
  if (!summary.contains("options")) return;
  ClusterTask task;
  OptionTable table;
  add_rows(table, task);
  for (Option& row : table.rows) {
    std::string key = row.name;
    std::ranges::replace(key, '-', '_');
    for (const char* wanted : {"measure", "market", "transform", "tail_index", "tail_fraction",
                               "tail_margins", "horizon", "return_type"}) {
      if (key != wanted || !summary["options"].contains(key)) continue;
      const Json& value = summary["options"][key];
      row.set(value.is_string() ? value.get<std::string>() : value.dump());
    }
  }
  input.recipe = {task.measure, summary.value("summed_days", Index{1})};
  input.read = task.read;
}

FactorInput factors_of_run(const Result* run, const std::string& place) {
  if (run == nullptr || !run->datasets.contains("/factor_returns")) {
    throw InputError(
        place +
        phrase(" has no factor returns; only <symnmf cluster> and <symnmf risk> store them, "
               "and for planted:N only up to 20000 instruments"));
  }
  FactorInput input{.from_a_run = true};
  const HostArray<double>& returns = run->array<double>("/factor_returns");
  input.factors.returns = Small(returns.rows(), returns.cols);
  input.factors.returns.values = returns.values;
  input.factors.names = numbered("cluster_", returns.cols);
  if (run->datasets.contains("/dates"))
    input.factors.dates = run->array<std::string>("/dates").values;
  input.oriented = input.factors;
  if (run->datasets.contains("/oriented_returns"))
    input.oriented.returns.values = run->array<double>("/oriented_returns").values;
  take_recipe(Json::parse(run->summary, nullptr, false), input);
  const std::vector<std::string>& names = run->instruments();
  const std::vector<int>& labels = run->labels();
  const std::vector<float>& margins = run->array<float>("/margins").values;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (labels.at(i) >= 0) input.placed[names[i]] = {labels[i], margins.at(i)};
  }
  return input;
}

/// Percent against fractions would put exposures out by a factor of 100. A side that is far larger
/// than the other, and too large for fractions, must say what it is.
void require_one_unit(const char* side, const std::string& option, bool looks_like_percent,
                      double size, double other_size) {
  if (!looks_like_percent || (other_size > 0.12 && size < 20 * other_size)) return;
  throw InputError(fmt::format(
      "only the returns of the {} look like percent; give {}, or {} to take them as they are", side,
      spell_marks("<--" + option + " percent>"), spell_marks("<--" + option + " returns>")));
}

/// A rate is nearly constant, so as a factor it would leave the intercept to chance. RF is also a
/// ticker, but a stock's returns are as often negative as not.
void set_rate_apart(Factors& factors, RiskFree treatment) {
  const auto name = std::ranges::find_if(factors.names, [](const std::string& x) {
    return is_among("rf rfr rfrate riskfree riskfreerate riskfreereturn tbill tbillrate tbills", x);
  });
  const Index at = name - factors.names.begin();
  if (name == factors.names.end()) return;
  const Small rate = factors.returns.columns({at, at + 1});
  Index flips = 0;
  for (Index t = 1; t < rate.rows; ++t) flips += rate(t, 0) * rate(t - 1, 0) < 0 ? 1 : 0;
  if (treatment == RiskFree::ask && 5 * flips > rate.rows) return;
  if (treatment == RiskFree::ask)
    throw InputError(
        *name +
        phrase(" is a risk-free rate, and no factor; give <--risk-free subtract> to take it from "
               "the returns, or <--risk-free ignore> if they are excess returns already"));
  if (factors.names.size() == 1) throw InputError("there is no factor beside " + *name);
  factors.names.erase(name);
  factors.returns = side_by_side(factors.returns.columns({0, at}),
                                 factors.returns.columns({at + 1, factors.returns.cols}));
  factors.ends_with_rate = treatment == RiskFree::subtract;
  if (factors.ends_with_rate) factors.returns = side_by_side(factors.returns, rate);
}

/// Every rank reads all of them for itself.
Factors factors_of_series(const RegressTask& task) {
  const Comm alone;
  const ReadOptions read{.values = task.factor_values,
                         .date_order = task.read.date_order,
                         .return_type = task.read.return_type,
                         .splits = task.read.splits,
                         .encoding = task.read.encoding,
                         .horizon = task.read.horizon};
  const auto* panel = std::get_if<HostPanel>(&task.factors);
  const auto given =
      panel == nullptr ? open_series(alone, path_of(task.factors), read)
                       : series_of(alone, borrow_panel(alone, *panel, read, "the panel of factors"),
                                   "the panel of factors", read);
  note("read " + given->description);
  require_no_doubt(alone, *given);
  Factors factors = factors_of(alone, *given);
  set_rate_apart(factors, task.risk_free);
  return factors;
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
      .require(comm, phrase("<--to> must be the same on every rank"));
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
      input.factors = factors_of_series(task);
    }
  });
  std::vector<double>& returns = input.factors.returns.values;
  Sameness().add_values<double>(returns).require(
      comm, phrase("<--factors> must be whole, and the same, on every rank"));
  double sum = 0;
  double count = 0;
  for (double& value : returns) {
    if (input.from_a_run && task.factor_values == Values::percent) value /= 100;
    sum += std::abs(value) > 0 ? std::abs(value) : 0;
    count += std::abs(value) > 0 ? 1 : 0;
  }
  const double size = sum / std::max(count, 1.0);
  require_one_unit("series", "values", series.looks_like_percent, series.typical_size, size);
  if (series.has_truth && series.typical_size == 0) return input;  // planted, and without a unit
  require_one_unit("factors", "factor-values",
                   size > 0.12 && task.factor_values == Values::automatic, size,
                   series.typical_size);
  return input;
}

}  // namespace symnmf
