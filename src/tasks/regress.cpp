#include <fmt/core.h>

#include <algorithm>

#include "src/comm/lists.hpp"
#include "src/core/phrase.hpp"
#include "src/tasks/inputs/factor_input.hpp"
#include "src/tasks/inputs/series_input.hpp"

namespace symnmf {
namespace {

/// Instruments of the earlier run keep their clusters. Returns how many others were given one.
Index place(const Comm& comm, const Series& series, const FactorInput& run, Placement& placement) {
  comm.agree([&] { placement = place_instruments(series, run.oriented, run.recipe); });
  double added = 0;
  for (Index i = 0; i < series.rows.local(); ++i) {
    const auto known = !series.names.given()
                           ? run.placed.end()
                           : run.placed.find(series.names[series.rows.mine().begin + i]);
    if (known != run.placed.end())
      std::tie(placement.labels[i], placement.margins[i]) = known->second;
    added += known == run.placed.end() && placement.labels[i] >= 0 ? 1 : 0;
  }
  return std::llround(comm.sum(added));
}

std::vector<float> extra_column(const Regression& fit, RegressionColumn column) {
  const Index at = fit.results.cols - regression_extras + column;
  return download(clone(fit.results.columns({at, at + 1})));
}

/// Of all ranks' values that are not NaN.
double median_of(const Comm& comm, const Partition& rows, const std::vector<float>& local) {
  std::vector<std::pair<float, Index>> values;
  for (Index i = 0; i < rows.local(); ++i) {
    if (!std::isnan(local[i])) values.emplace_back(local[i], rows.mine().begin + i);
  }
  const Index count = std::llround(comm.sum(static_cast<double>(values.size())));
  values = sort_over_ranks(
      comm, std::move(values), [](const auto& value) { return value; },
      [](const auto& value) { return value.second; });
  const Index at = count / 2 - comm.sum_before(std::ssize(values));
  return count == 0 ? NAN : comm.sum(at >= 0 && at < std::ssize(values) ? values[at].first : 0.0);
}

/// The first of a month may also stand for the close of the month before. The fit then shows it.
void require_same_months(const Comm& comm, const Series& series, const Factors& factors,
                         const ElasticNet& net, const Regression& fit) {
  const auto explained = [&](const Regression& some) {
    return median_of(comm, series.rows, extra_column(some, r_squared_column));
  };
  const double as_labelled = explained(fit);
  for (const int shift : {-1, 1}) {
    Factors other = factors;
    std::vector<double>& returns = other.returns.values;
    std::rotate(
        returns.begin(),
        shift > 0 ? returns.begin() + other.returns.cols : returns.end() - other.returns.cols,
        returns.end());
    Regression moved;
    comm.agree([&] { moved = regress(series, other, net); });
    if (const double shifted = explained(moved); shifted > 2 * as_labelled + 0.2)
      throw InputError(fmt::format(
          "the series and the factors label their months in different ways, and fit far better a "
          "month apart (R² {:.2f}, for {:.2f}); label both by the month's last day",
          shifted, as_labelled));
  }
  note("the series and the factors are matched by month");
}

Json regression_fields(const Comm& comm, const Series& series, const Regression& fit, Index k) {
  const std::vector<float> r_squared = extra_column(fit, r_squared_column);
  const std::vector<float> counts = extra_column(fit, count_column);
  const std::vector<float> settled = extra_column(fit, converged_column);
  std::vector<Exclusion> reasons(series.rows.local(), Exclusion::none);
  for (Index i = 0; i < series.rows.local(); ++i) {
    if (std::isnan(r_squared[i]))
      reasons[i] =
          counts[i] < static_cast<float>(k + 2) ? Exclusion::nearly_empty : Exclusion::constant;
  }
  const bool converged = !comm.any(std::count(settled.begin(), settled.end(), 0.0F) > 0);
  if (!converged)
    warn(
        phrase("some exposures did not converge, since factors are nearly collinear; a small "
               "<--alpha> settles them"));
  return {{"n", series.rows.n},
          {"k", k},
          {"observations", fit.observations},
          {"converged", converged},
          {"median_r_squared", median_of(comm, series.rows, r_squared)},
          {"excluded", report_excluded(comm, series.rows, series.names, reasons)}};
}

}  // namespace

Result regress(Context& context, const Input& input, const RegressTask& task) {
  Call call(context, "regress", input, task);
  const Comm& comm = call.comm;
  if (!is_given(task.factors)) throw InputError(phrase("regress needs <--factors>"));
  call.open_folder(task.output, false, {factors_file(task)});
  const std::unique_ptr<Series> series = open_input(call, input, task.read, task.planted);
  require_no_doubt(call.comm, *series);
  FactorInput given;
  call.timed(Phase::load, [&] { given = open_factors(comm, task, *series); });

  const Index k = std::ssize(given.factors.names);
  Regression fit;
  ElasticNet net = task.net;
  net.seed += task.planted.seed;
  call.time_solve([&] { comm.agree([&] { fit = regress(*series, given.factors, net); }); });
  if (label_months_differently(*series, given.factors))
    require_same_months(comm, *series, given.factors, net, fit);

  Json fields = regression_fields(comm, *series, fit, k);
  Findings findings(comm, series->rows, series->names);
  findings.add_rows("/exposures", fit.results.columns({0, k}));
  findings.add_column("/intercepts", extra_column(fit, intercept_column));
  findings.add_column("/r_squared", extra_column(fit, r_squared_column));
  findings.add_instruments();
  findings.add("/factors", given.factors.names);
  std::vector<std::string> headings = given.factors.names;
  headings.insert(headings.end(), {"intercept", "r_squared", "observations"});
  findings.add_table_of_rows("exposures.csv", headings,
                             fit.results.columns({0, k + converged_column}));
  Placement placement;
  if (given.from_a_run) {
    fields["newly_assigned"] = place(comm, *series, given, placement);
    add_labels(findings, placement.labels, placement.margins);
  }
  add_splits(comm, findings, *series);
  return findings.finish(call, fields);
}

}  // namespace symnmf
