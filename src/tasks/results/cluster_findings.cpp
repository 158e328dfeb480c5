#include "src/tasks/results/cluster_findings.hpp"

#include <fmt/format.h>

#include "src/clustering/labels/agreement.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/tasks/inputs/fit_inputs.hpp"

namespace symnmf {
namespace {

Index whole_passes(const Factorization& fit) { return std::llround(std::ceil(fit.passes - 1e-6)); }

struct ClusterFacts {
  Small dependence;  ///< the mean of HHᵀ between members of two clusters
  std::vector<std::vector<std::string>> leaders;
};

ClusterFacts describe_clusters(const Comm& comm, const ClusterRun& run,
                               const Clustering& clustering) {
  const Small means = cluster_means(comm, clustering.labels, clustering.k(), clustering.loadings);
  ClusterFacts facts{means * transpose(means), {}};
  const auto leaders = leading_members(comm, run.rows, clustering, 10);
  std::vector<Index> all;
  for (const std::vector<Index>& members : leaders)
    all.insert(all.end(), members.begin(), members.end());
  const std::vector<std::string> names = run.names.of(comm, all);
  for (auto next = names.begin(); const std::vector<Index>& members : leaders) {
    facts.leaders.emplace_back(next, next + std::ssize(members));
    next += std::ssize(members);
  }
  return facts;
}

void add_datasets(const ClusterRun& run, const ClusterFacts& facts, Findings& findings) {
  const Factorization& fit = run.fit;
  const Index k = fit.rank.k;
  findings.add_rows("/H", fit.clustering.loadings);
  findings.add_rows("/closeness", fit.clustering.closeness);
  findings.add_column("/labels", fit.clustering.labels);
  findings.add_column("/margins", fit.clustering.margins);
  findings.add_instruments();
  findings.add("/eigenvalues", fit.eigenvalues);
  findings.add("/cluster_dependence", facts.dependence.values, k);
  const std::array<std::pair<const char*, double Step::*>, 5> columns{
      {{"iterations", &Step::iterations},
       {"passes", &Step::passes},
       {"relative_error", &Step::error},
       {"residual", &Step::residual},
       {"phi", &Step::share}}};
  for (const auto& [name, field] : columns) {
    std::vector<double> values;
    for (const Step& step : fit.history) values.push_back(step.*field);
    findings.add(std::string("/history/") + name, values);
  }
  if (run.factors.returns.rows > 0) {
    findings.add("/factor_returns", run.factors.returns.values, k);
    if (run.oriented.rows > 0) findings.add("/oriented_returns", run.oriented.values, k);
    if (!run.factors.dates.empty()) findings.add("/dates", run.factors.dates);
  }
}

void add_tables(const ClusterRun& run, const ClusterFacts& facts, Findings& findings) {
  const Clustering& clustering = run.fit.clustering;
  add_labels(findings, clustering.labels, clustering.margins);
  findings.add_table("clusters.csv", [&, facts](std::ostream& out) {
    out << "cluster,size,cohesion,leading_members\n";
    for (Index c = 0; c < clustering.k(); ++c) {
      out << fmt::format("{},{},{:.4g},{}\n", c, clustering.sizes[c], facts.dependence(c, c),
                         csv_cell(fmt::format("{}", fmt::join(facts.leaders[c], " | "))));
    }
  });
  if (!run.fit.tree.empty()) add_tree(findings, run.fit.tree);
}

Json rank_fields(const ClusterRun& run) {
  const RankChoice& rank = run.fit.rank;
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
    fields["curve"] = {{"k", run.fit.curve.ranks},
                       {"held_out_error", run.fit.curve.held_out_errors},
                       {"fitted_error", run.fit.curve.fitted_errors}};
  }
  return fields;
}

void warn_of_weak_clusters(const Factorization& fit) {
  if (!fit.structured && !(fit.rank.k == 1 && fit.rank.rule == RankRule::given)) {
    warn(fmt::format(
        "no structure: the instruments show no groups beyond a common factor and noise{}",
        fit.rank.k > 1 ? ", so these clusters are arbitrary" : ""));
    return;
  }
  std::vector<std::string> hollow;
  for (const int c : fit.hollow_clusters) hollow.push_back(std::to_string(c));
  if (!hollow.empty() && fit.rank.k > 1)
    warn(phrase("chance would give these clusters as well, so a smaller <--k> may fit: ") +
         format_list(hollow));
  std::vector<std::string> pairs;
  for (const auto& [a, b] : fit.alike_clusters) pairs.push_back(fmt::format("{} and {}", a, b));
  if (!pairs.empty())
    warn(phrase("these clusters are one group cut in two, so a smaller <--k> may fit: ") +
         format_list(pairs));
}

Json summary_fields(const Comm& comm, const ClusterRun& run) {
  const Factorization& fit = run.fit;
  const Clustering& clustering = fit.clustering;
  Json fields{{"n", run.rows.n},
              {"k", fit.rank.k},
              {"relative_error", fit.error},
              {"relative_error_is_estimate", run.fit.sampling.has_value()},
              {"passes", whole_passes(run.fit)},
              {"iterations", fit.iterations},
              {"converged", fit.converged},
              {"storage", name_of(run.storage)}};
  if (const std::optional<Sampling>& sampling = run.fit.sampling) {
    const ErrorEstimate& error = sampling->error;
    fields["sampling"] = {{"landmarks", sampling->landmarks},
                          {"added_landmarks", sampling->added},
                          {"error_interval", {error.low, error.high}},
                          {"confidence", ErrorEstimate::confidence},
                          {"pairs", error.pairs}};
  }
  if (run.given.truth) {
    const Small table = contingency(comm, clustering.labels, *run.given.truth);
    fields["ari_vs_truth"] = adjusted_rand_index(table);
    fields["nmi_vs_truth"] = normalised_mutual_information(table);
  }
  fields["excluded"] = report_excluded(comm, run.rows, run.names, run.fit.reasons,
                                       [&](Index i) { return clustering.labels[i] < 0; });
  fields["cluster_sizes"] = clustering.sizes;
  fields["empty_clusters"] = Json::array();
  for (Index c = 0; c < clustering.k(); ++c) {
    if (clustering.sizes[c] == 0) fields["empty_clusters"].push_back(c);
  }
  if (!fields["empty_clusters"].empty())
    warn(phrase("{} of the {} clusters are empty; a smaller <--k> fits as well",
                fields["empty_clusters"].size(), clustering.k()));
  if (!fit.converged)
    warn(phrase(
        "not converged after {} passes; raise <--max-passes> or <--max-iter>, or loosen <--tol>",
        whole_passes(run.fit)));
  warn_of_weak_clusters(fit);
  fields["structure"] = fit.structured;
  fields["hollow_clusters"] = fit.hollow_clusters;
  fields["alike_clusters"] = fit.alike_clusters;
  fields["balanced_market"] = fit.balanced_market;
  if (run.series != nullptr) fields["summed_days"] = run.overlap;
  fields["rank"] = rank_fields(run);
  fields["gamma"] = fit.gap;
  if (!fit.restart_agreement.empty())
    fields["restarts"] = {{"errors", fit.restart_errors}, {"ari_vs_best", fit.restart_agreement}};
  return fields;
}

}  // namespace

void add_tree(Findings& findings, const std::vector<TreeNode>& tree) {
  findings.add_table("tree.csv", [&](std::ostream& out) {
    out << "node,parent,depth,size,separation,cluster\n";
    for (std::size_t i = 0; i < tree.size(); ++i) {
      const TreeNode& node = tree[i];
      out << fmt::format("{},{},{},{},{:.4f},{}\n", i, node.parent, node.depth, node.size,
                         node.separation, node.cluster);
    }
  });
}

Json add_clustering(const Comm& comm, const ClusterRun& run, Findings& findings) {
  const Clustering& clustering = run.fit.clustering;
  const ClusterFacts facts = describe_clusters(comm, run, clustering);
  add_datasets(run, facts, findings);
  add_tables(run, facts, findings);
  if (run.series != nullptr) add_splits(comm, findings, *run.series);
  Json fields = summary_fields(comm, run);
  Members members{clustering, run.series, run.fit.histories,
                  run.series == nullptr ? 0 : run.series->observations};
  members.sectors = run.given.sectors;
  for (Index i = 0; i < std::ssize(members.sectors); ++i) {
    if (run.given.truth->at(i) < 0) members.sectors[i].clear();
  }
  if (run.confidence) members.confidence = run.confidence->of_labels;
  members.off_sector = add_profiles(comm, run, facts.leaders, findings, fields);
  fields["flags"] = add_members(comm, run.rows, run.names, members, findings);
  for (Index c = 0; c < clustering.k(); ++c) fields["cohesion"].push_back(facts.dependence(c, c));
  fields["leading_members"] = facts.leaders;
  return fields;
}

}  // namespace symnmf
