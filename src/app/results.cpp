// The outputs of `cluster` and `factor`.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "src/app/solve.hpp"
#include "symnmf/analysis/agreement.hpp"
#include "symnmf/core/log.hpp"

namespace symnmf::app {
namespace {

struct ClusterFacts {
  Small dependence;  ///< the mean of HHᵀ between members of two clusters
  std::vector<std::vector<std::string>> leaders;
};

ClusterFacts describe_clusters(const Comm& comm, const Problem& problem,
                               const Clustering& clustering) {
  const Small means = cluster_means(comm, clustering.labels, clustering.k(), clustering.loadings);
  ClusterFacts facts{means * transpose(means), {}};
  for (const std::vector<Index>& members : leading_members(comm, problem.rows, clustering, 10)) {
    auto& names = facts.leaders.emplace_back();
    for (const Index i : members) names.push_back(instrument_name(problem.names, i));
  }
  return facts;
}

void write_result_file(const Comm& comm, const Problem& problem, const Solution& solution,
                       const ClusterFacts& facts, OutputSet& outputs) {
  const Factorization& fit = solution.fit;
  const Index k = fit.rank.k;
  H5Writer file(comm, outputs.stage("result.h5"),
                static_cast<double>(problem.rows.n * (8 * k + 24) + 8 * k * k +
                                    8 * std::ssize(solution.factors.returns.values)));
  file.shards("/H", problem.rows, fit.clustering.loadings);
  file.shards("/closeness", problem.rows, fit.clustering.closeness);
  file.values("/labels", comm.join(fit.clustering.labels));
  file.values("/margins", comm.join(fit.clustering.margins));
  file.strings("/instruments", all_names(problem.names, problem.rows.n));
  file.values("/eigenvalues", fit.eigenvalues);
  file.values("/cluster_dependence", facts.dependence.values, k);
  const std::array<std::pair<const char*, double Step::*>, 5> columns{
      {{"iterations", &Step::iterations},
       {"passes", &Step::passes},
       {"relative_error", &Step::error},
       {"residual", &Step::residual},
       {"phi", &Step::share}}};
  for (const auto& [name, field] : columns) {
    std::vector<double> values;
    for (const Step& step : fit.history) values.push_back(step.*field);
    file.values(std::string("/history/") + name, values);
  }
  if (solution.factors.returns.rows > 0) {
    file.values("/factor_returns", solution.factors.returns.values, k);
    if (!solution.factors.dates.empty()) file.strings("/dates", solution.factors.dates);
  }
  file.close();
}

void write_tables(const Problem& problem, const Solution& solution, const ClusterFacts& facts,
                  OutputSet& outputs) {
  const Clustering& clustering = solution.fit.clustering;
  write_labels(outputs, problem.rows, problem.names, clustering.labels, clustering.margins);
  if (problem.rows.n <= most_rows_as_text) {
    write_rows(outputs, "loadings.csv", problem.rows, problem.names,
               numbered("cluster_", clustering.k()), clustering.loadings);
    write_rows(outputs, "closeness.csv", problem.rows, problem.names,
               numbered("cluster_", clustering.k()), clustering.closeness);
  }
  outputs.text("clusters.csv", [&](std::ostream& out) {
    out << "cluster,size,cohesion,leading_members\n";
    for (Index c = 0; c < clustering.k(); ++c) {
      out << fmt::format("{},{},{:.4g},{}\n", c, clustering.sizes[c], facts.dependence(c, c),
                         csv_cell(fmt::format("{}", fmt::join(facts.leaders[c], " | "))));
    }
  });
  if (solution.tree.empty()) return;
  outputs.text("tree.csv", [&](std::ostream& out) {
    out << "node,parent,depth,size,separation,cluster\n";
    for (std::size_t i = 0; i < solution.tree.size(); ++i) {
      const TreeNode& node = solution.tree[i];
      out << fmt::format("{},{},{},{},{:.4f},{}\n", i, node.parent, node.depth, node.size,
                         node.separation, node.cluster);
    }
  });
}

Json rank_fields(const Solution& solution) {
  const RankChoice& rank = solution.fit.rank;
  Json fields{{"rule", name_of(rank.rule)}};
  if (rank.spectral_k > 0) fields["k_before_merging"] = rank.spectral_k;
  if (!rank.levels.empty()) fields["levels"] = rank.levels;
  if (!rank.spectrum.empty()) {
    const bool by_gap = rank.rule == RankRule::gap;
    fields["gap"] = {{"k", rank.gap_rank}, {"ratio", rank.gap}};
    fields["runner_up"] = {{"k", by_gap ? rank.runner_up : rank.gap_rank},
                           {"ratio", by_gap ? rank.runner_up_gap : rank.gap}};
    if (rank.noise_edge > 0) fields["marchenko_pastur_edge"] = rank.noise_edge;
    fields["spectrum"] = rank.spectrum;
  }
  if (rank.rule == RankRule::cross_validation) {
    fields["curve"] = {{"k", solution.curve.ranks},
                       {"held_out_error", solution.curve.held_out_errors},
                       {"fitted_error", solution.curve.fitted_errors}};
  }
  return fields;
}

void warn_of_weak_clusters(const Job& job, const Factorization& fit) {
  if (!fit.structured && job.options.factor.k != 1) {
    warn(fmt::format(
        "no structure: the instruments show no groups beyond a common factor and noise{}",
        fit.rank.k > 1 ? ", so these clusters are arbitrary" : ""));
    return;
  }
  std::vector<std::string> hollow;
  for (const int c : fit.hollow_clusters) hollow.push_back(std::to_string(c));
  if (!hollow.empty() && fit.rank.k > 1)
    warn("chance would give these clusters as well, so a smaller --k may fit: " +
         format_list(hollow));
  std::vector<std::string> pairs;
  for (const auto& [a, b] : fit.alike_clusters) pairs.push_back(fmt::format("{} and {}", a, b));
  if (!pairs.empty())
    warn("these clusters are one group cut in two, so a smaller --k may fit: " +
         format_list(pairs));
}

Json summary_fields(const Job& job, const Problem& problem, const Solution& solution) {
  const Factorization& fit = solution.fit;
  const Clustering& clustering = fit.clustering;
  Json fields{{"n", problem.rows.n},
              {"k", fit.rank.k},
              {"relative_error", fit.error},
              {"passes", solution.passes},
              {"iterations", fit.iterations},
              {"converged", fit.converged},
              {"storage", name_of(problem.storage)}};
  if (problem.truth) {
    const Small table = contingency(job.comm, clustering.labels, *problem.truth);
    fields["ari_vs_truth"] = adjusted_rand_index(table);
    fields["nmi_vs_truth"] = normalised_mutual_information(table);
  }
  fields["excluded"] =
      report_excluded(job, problem.rows, problem.names, problem.dependence->reasons,
                      [&](Index i) { return clustering.labels[i] < 0; });
  fields["cluster_sizes"] = clustering.sizes;
  fields["empty_clusters"] = Json::array();
  for (Index c = 0; c < clustering.k(); ++c) {
    if (clustering.sizes[c] == 0) fields["empty_clusters"].push_back(c);
  }
  if (!fields["empty_clusters"].empty())
    warn(fmt::format("{} of the {} clusters are empty; a smaller --k fits as well",
                     fields["empty_clusters"].size(), clustering.k()));
  if (!fit.converged)
    warn(fmt::format(
        "not converged after {} passes; raise --max-passes or --max-iter, or loosen --tol",
        solution.passes));
  warn_of_weak_clusters(job, fit);
  fields["structure"] = fit.structured;
  fields["hollow_clusters"] = fit.hollow_clusters;
  fields["alike_clusters"] = fit.alike_clusters;
  fields["balanced_market"] = fit.balanced_market;
  fields["rank"] = rank_fields(solution);
  fields["gamma"] = fit.gap;
  if (!fit.restart_agreement.empty())
    fields["restarts"] = {{"errors", fit.restart_errors}, {"ari_vs_best", fit.restart_agreement}};
  return fields;
}

void print_result(const Job& job, const Json& summary, const Solution& solution,
                  const ClusterFacts& facts) {
  constexpr Index most_shown = 12;
  const Factorization& fit = solution.fit;
  job.say("\ncluster     size  cohesion  leading members");
  for (Index c = 0;
       c < std::min(fit.rank.k, fit.rank.k <= most_shown + 3 ? fit.rank.k : most_shown); ++c) {
    const std::vector<std::string>& leaders = facts.leaders[c];
    job.say(fmt::format("{:7} {:8} {:9.3g}  {}", c, fit.clustering.sizes[c], facts.dependence(c, c),
                        fmt::join(leaders.begin(),
                                  leaders.begin() + std::min<Index>(std::ssize(leaders), 6), " ")));
  }
  if (fit.rank.k > most_shown + 3)
    job.say(fmt::format("    ... and {} more in clusters.csv", fit.rank.k - most_shown));
  job.say(fmt::format(
      "\n{} instruments in {} clusters: relative error {:.4g} after {} passes, {} in all ({} to "
      "solve)",
      summary["n"].get<Index>(), fit.rank.k, fit.error, solution.passes,
      format_seconds(summary["seconds"]["total"]), format_seconds(summary["seconds"]["solve"])));
  if (summary.contains("ari_vs_truth")) {
    job.say(fmt::format("against the known groups: ARI {:.3f}, NMI {:.3f}",
                        summary["ari_vs_truth"].get<double>(),
                        summary["nmi_vs_truth"].get<double>()));
  }
  if (const auto& runs = fit.restart_agreement; !runs.empty()) {
    job.say(fmt::format("the other {} runs agree with the best at a mean ARI of {:.3f}",
                        runs.size() - 1,
                        (std::accumulate(runs.begin(), runs.end(), 0.0) - 1) /
                            static_cast<double>(runs.size() - 1)));
  }
  job.say(fmt::format("results are in {0}; `symnmf report {0}` draws them", job.options.output));
}

}  // namespace

void write_results(const Job& job, const Problem& problem, const Solution& solution,
                   OutputSet& outputs) {
  const ClusterFacts facts = describe_clusters(job.comm, problem, solution.fit.clustering);
  write_result_file(job.comm, problem, solution, facts, outputs);
  write_tables(problem, solution, facts, outputs);
  Json fields = summary_fields(job, problem, solution);
  fields["flags"] = write_members(job.comm, problem, solution.fit.clustering, outputs);
  print_result(job, finish_outputs(job, outputs, fields, problem.seconds), solution, facts);
}

}  // namespace symnmf::app
