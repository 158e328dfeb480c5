#include <algorithm>

#include "src/core/phrase.hpp"
#include "src/tasks/inputs/factor_input.hpp"
#include "src/tasks/inputs/series_input.hpp"
#include "src/tasks/results/cluster_findings.hpp"

namespace symnmf {
namespace {

/// The members' own returns also cover the days since the run. So if the series holds half the
/// members of most clusters, those give the factors, and the run fills in for the other clusters.
std::optional<Factors> factors_from_members(const Comm& comm, const Series& series,
                                            const FactorInput& run) {
  const Index k = run.oriented.returns.cols;
  if (!series.names.given()) return {};
  std::vector<int> labels;
  std::vector<double> present(k);
  for (const std::string& name : series.names.own()) {
    const auto known = run.placed.find(name);
    labels.push_back(known == run.placed.end() ? -1 : known->second.first);
    if (labels.back() >= 0) ++present.at(labels.back());
  }
  present = comm.sum(present);
  std::vector<Index> surplus(k);
  for (Index c = 0; c < k; ++c) surplus[c] = 2 * std::llround(present[c]);
  for (const auto& member : run.placed) --surplus.at(member.second.first);
  const Index lacking = std::ranges::count_if(surplus, [](Index count) { return count < 0; });
  const std::vector<std::string>& dates = run.oriented.dates;
  const bool dated = !dates.empty() && !series.dates.empty();
  if (2 * lacking >= k || (lacking > 0 && !dated)) return {};

  Factors factors = oriented_factors(comm, series, run.recipe.measure, labels, k);
  for (Index c = 0; c < k; ++c) {
    if (surplus[c] >= 0) continue;
    const bool has_members = present[c] > 0;
    for (Index t = 0; t < series.observations; ++t) {
      const Index at = std::ranges::lower_bound(dates, series.dates[t]) - dates.begin();
      if (at < std::ssize(dates) && dates[at] == series.dates[t]) {
        factors.returns(t, c) = run.oriented.returns(at, c);
      } else if (!has_members) {
        factors.returns(t, c) = NAN;
      }
    }
  }
  return factors;
}

}  // namespace

Result assign(Context& context, const Input& input, const AssignTask& task) {
  Call call(context, "assign", input, task);
  const Comm& comm = call.comm;
  if (!is_given(task.to)) throw InputError(phrase("assign needs <--to>"));
  call.open_folder(task.output, false, {run_file(task)});
  FactorInput run;
  call.timed(Phase::load, [&] { run = open_run(comm, task); });
  ReadOptions read = task.read;
  if (read.horizon == 1) read.horizon = run.read.horizon;
  if (read.return_type == ReturnType::simple) read.return_type = run.read.return_type;
  if (read.period_ends.empty()) read.period_ends = run.factors.dates;
  const std::unique_ptr<Series> series = open_input(call, input, day_by_day(read), task.planted);
  const Index k = run.factors.returns.cols;

  std::optional<Factors> from_members;
  Placement placed;
  call.time_solve([&] {
    from_members = factors_from_members(comm, *series, run);
    comm.agree([&] {
      placed = place_instruments(*series, from_members.value_or(run.oriented), run.recipe);
    });
  });

  const Clustering clustering{.labels = placed.labels,
                              .margins = placed.margins,
                              .runners_up = placed.runners_up,
                              .strengths = placed.strengths,
                              .outsiders = placed.outsiders};
  Findings findings(comm, series->rows, series->names);
  const auto assigned = std::ranges::count_if(placed.labels, [](int label) { return label >= 0; });
  findings.add_instruments();
  findings.add_column("/labels", placed.labels);
  findings.add_column("/margins", placed.margins);
  add_labels(findings, placed.labels, placed.margins);
  add_splits(comm, findings, *series);
  const Json fields{
      {"n", series->rows.n},
      {"k", k},
      {"observations", placed.observations},
      {"cluster_returns", from_members ? "input" : "run"},
      {"assigned", std::llround(comm.sum(static_cast<double>(assigned)))},
      {"excluded", report_excluded(comm, series->rows, series->names, placed.reasons)},
      {"flags",
       add_members(comm, series->rows, series->names,
                   {clustering, series.get(), placed.histories, placed.observations}, findings)}};
  return findings.finish(call, fields);
}

}  // namespace symnmf
