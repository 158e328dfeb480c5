#include <algorithm>

#include "src/tasks/inputs/factor_input.hpp"
#include "src/tasks/inputs/series_input.hpp"
#include "src/tasks/results/cluster_findings.hpp"

namespace symnmf {
namespace {

/// This rank's labels in the earlier run, if the series holds most members of each of its clusters.
std::optional<std::vector<int>> earlier_labels(const Series& series, const FactorInput& run) {
  std::vector<Index> surplus(run.factors.returns.cols);
  for (const auto& member : run.placed) --surplus.at(member.second.first);
  std::vector<int> all;
  for (const std::string& name : series.names) {
    const auto known = run.placed.find(name);
    all.push_back(known == run.placed.end() ? -1 : known->second.first);
    if (all.back() >= 0) surplus[all.back()] += 2;
  }
  if (all.empty() || *std::min_element(surplus.begin(), surplus.end()) < 0) return {};
  return std::vector(all.begin() + series.rows.mine().begin, all.begin() + series.rows.mine().end);
}

}  // namespace

Result assign(Context& context, const Input& input, const AssignTask& task) {
  Call call(context, "assign", input, task);
  const Comm& comm = call.comm;
  if (!is_given(task.to)) throw InputError("assign needs --to");
  call.open_folder(task.output, false, {run_file(task)});
  FactorInput run;
  call.seconds.load += call.timed([&] { run = open_run(comm, task); });
  const std::unique_ptr<Series> series = open_input(call, input, task.read, task.planted);
  const Index k = run.factors.returns.cols;

  // The members' own returns also cover the days since the run.
  const std::optional<std::vector<int>> earlier = earlier_labels(*series, run);
  Placement placed;
  call.time_solve([&] {
    if (earlier) run.factors = cluster_factors(comm, *series, *earlier, k);
    comm.agree([&] { placed = place_instruments(*series, run.factors); });
  });

  const Clustering clustering{.labels = placed.labels,
                              .margins = placed.margins,
                              .runners_up = placed.runners_up,
                              .strengths = placed.strengths,
                              .outsiders = placed.outsiders};
  Findings findings(comm, series->rows, series->names);
  const std::vector<int> labels = comm.join(placed.labels);
  findings.add_instruments();
  findings.add("/labels", labels);
  findings.add("/margins", comm.join(placed.margins));
  add_labels(findings, placed.labels, placed.margins);
  add_splits(findings, *series);
  const Json fields{
      {"n", series->rows.n},
      {"k", k},
      {"observations", placed.observations},
      {"cluster_returns", earlier ? "input" : "run"},
      {"assigned",
       std::count_if(labels.begin(), labels.end(), [](int label) { return label >= 0; })},
      {"excluded", report_excluded(comm, series->rows, series->names, placed.reasons)},
      {"flags",
       add_members(comm, series->rows, series->names,
                   {clustering, series.get(), placed.histories, placed.observations}, findings)}};
  return findings.finish(call, fields);
}

}  // namespace symnmf
