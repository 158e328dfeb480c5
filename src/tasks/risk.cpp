#include <fmt/format.h>

#include <algorithm>

#include "src/io/borrowed.hpp"
#include "src/io/lists/lists.hpp"
#include "src/risk/risk_model.hpp"
#include "src/tasks/cluster.hpp"

namespace symnmf {
namespace {

/// This rank's. A position that the series lacks is refused, since its risk would be missed.
std::vector<double> weights_of(const Comm& comm, const RiskTask& task, const Series& series) {
  std::vector<double> all(series.rows.n);
  comm.agree([&] {
    std::map<std::string, double> portfolio = task.portfolio.index() == 0
                                                  ? read_portfolio(path_of(task.portfolio))
                                                  : std::get<1>(task.portfolio);
    std::erase_if(portfolio, [](const auto& position) { return position.second == 0; });
    if (portfolio.empty()) throw InputError("--portfolio has no position");
    for (Index i = 0; i < series.rows.n; ++i) {
      const auto position = portfolio.extract(instrument_name(series.names, i));
      if (!position) continue;
      if (!std::isfinite(position.mapped()))
        throw InputError("--portfolio has no finite weight for " + position.key());
      all[i] = position.mapped();
    }
    std::vector<std::string> unknown;
    unknown.reserve(portfolio.size());
    for (const auto& position : portfolio) unknown.push_back(position.first);
    if (!unknown.empty())
      throw InputError("--portfolio holds instruments that the series lacks: " +
                       format_list(unknown));
  });
  Sameness().add_values<double>(all).require(
      comm, "--portfolio must be whole, and the same, on every rank");
  return {all.begin() + series.rows.mine().begin, all.begin() + series.rows.mine().end};
}

void require_model(const Comm& comm, const Series& series, const RiskModel& model,
                   const std::vector<double>& weights) {
  std::vector<Index> unknown;
  for (Index i = 0; i < std::ssize(weights); ++i) {
    if (weights[i] != 0 && std::isnan(model.specific_variances[i]))
      unknown.push_back(series.rows.mine().begin + i);
  }
  std::vector<std::string> names;
  for (const Index i : comm.join(unknown)) names.push_back(instrument_name(series.names, i));
  if (!names.empty())
    throw InputError("--portfolio holds instruments with too few returns to tell their risk: " +
                     format_list(names));
}

void add_model(const Comm& comm, const RiskModel& model, Findings& findings) {
  const std::vector<std::string>& factors = model.factors.names;
  findings.add_rows("/exposures", model.exposures);
  findings.add("/factor_covariance", model.factor_covariance.values, std::ssize(factors));
  findings.add("/specific_variance", comm.join(model.specific_variances));
  findings.add("/factors", factors);
  std::vector<std::string> headings = factors;
  headings.emplace_back("specific_variance");
  const Index f = std::ssize(factors);
  Array<float> table("exposures and variances", model.exposures.rows, f + 1);
  copy(model.exposures, table.columns({0, f}));
  copy(upload("specific variances", model.specific_variances), table.columns({f, f + 1}));
  findings.add_table_of_rows("exposures.csv", headings, findings.keep(std::move(table)));
  std::string text = fmt::format("factor,{}\n", fmt::join(factors, ","));
  for (Index j = 0; j < f; ++j)
    text += fmt::format("{},{:.8g}\n", factors[j],
                        fmt::join(model.factor_covariance.slice({j, j + 1}).values, ","));
  findings.add_table("factor_covariance.csv", text);
}

Json add_portfolio(const Comm& comm, const Clustering& clustering, const RiskModel& model,
                   const std::vector<double>& weights, Findings& findings) {
  const PortfolioRisk risk = portfolio_risk(comm, model, weights);
  const double per_share = risk.volatility > 0 ? 1 / risk.volatility : 0;
  enum Column { positions, weight, contribution, columns };
  Small clusters(clustering.k() + 1, columns);  // the first row is for those with no cluster
  std::string lines;
  for (Index i = 0; i < std::ssize(weights); ++i) {
    if (weights[i] == 0) continue;
    const int c = clustering.labels[i];
    clusters(c + 1, positions) += 1;
    clusters(c + 1, weight) += weights[i];
    clusters(c + 1, contribution) += risk.contributions[i];
    lines += fmt::format("{},{},{},{:.7g},{:.6f}\n", findings.cell_of(i), c, weights[i],
                         risk.contributions[i], risk.contributions[i] * per_share);
  }
  findings.add_table_by_rank("risk_by_position.csv", "instrument,cluster,weight,contribution,share",
                             [lines](std::ostream& out) { out << lines; });
  clusters = comm.sum(clusters);
  std::string table = "cluster,positions,weight,contribution,share\n";
  for (Index row = clusters(0, positions) > 0 ? 0 : 1; row < clusters.rows; ++row) {
    table += fmt::format("{},{},{:.7g},{:.7g},{:.6f}\n", row - 1, clusters(row, positions),
                         clusters(row, weight), clusters(row, contribution),
                         clusters(row, contribution) * per_share);
  }
  findings.add_table("risk_by_cluster.csv", table);
  return {{"volatility", risk.volatility},
          {"specific_share", risk.specific_share},
          {"effective_bets", risk.effective_bets},
          {"factor_exposures", risk.factor_exposures}};
}

}  // namespace

Result risk(Context& context, const Input& input, const RiskTask& task) {
  Call call(context, "risk", input, task);
  const Comm& comm = call.comm;
  check_options(task.run);
  std::vector<std::string> also_read = side_files(task.run.fit);
  also_read.push_back(path_of(task.portfolio));
  call.open_folder(task.run.output, task.run.resume, also_read);
  const std::unique_ptr<Series> series = open_input(call, input, task.run.read, task.run.planted);
  if (series->looks_like_percent)
    throw InputError(
        "the returns are too large for fractions, so their risk has no known unit; give --values "
        "percent, or --values returns to take them as they are");
  const std::vector<double> weights =
      is_given(task.portfolio) ? weights_of(comm, task, *series) : std::vector<double>();

  const ClusterRun run = cluster_series(call, *series, task.run, true);
  Findings findings(comm, series->rows, series->names);
  Json fields = add_clustering(comm, run, findings);
  const RiskModel model = fit_risk_model(comm, *series, run.fit.clustering, run.fit.reasons);
  add_model(comm, model, findings);
  fields["factors"] = model.exposures.cols;
  if (is_given(task.portfolio)) {
    require_model(comm, *series, model, weights);
    fields["portfolio"] = add_portfolio(comm, run.fit.clustering, model, weights, findings);
  }
  return findings.finish(call, fields);
}

}  // namespace symnmf
