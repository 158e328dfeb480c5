#include "src/clustering/sampled/placing.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/labels.hpp"
#include "src/clustering/labels/residuals.hpp"
#include "src/clustering/labels/significance.hpp"
#include "src/comm/chosen_rows.hpp"
#include "src/core/threads.hpp"
#include "src/series/market.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Centres have settled once their mean cosine with the last ones is within this of 1.
constexpr double settled_centres = 0.005;

/// Turns over the rows that move against their own cluster, and returns each row's sign.
std::vector<float> turn_to_own(const std::vector<int>& labels, Out closeness) {
  std::vector<float> signs = own_entries(labels, closeness);
  for (float& sign : signs) sign = sign < 0 ? -1 : 1;
  scale_rows(upload("signs", signs), closeness, closeness);
  return signs;
}

}  // namespace

Placing::Placing(const Comm& comm, const Partition& rows, const std::vector<Index>& instruments,
                 const Standardised& landmarks, const std::vector<int>& labels, Index k)
    : comm_(comm),
      k_(k),
      days_(landmarks.z.cols),
      ignores_signs_(ignores_signs(landmarks)),
      market_shares_(k),
      next_sums_(k, days_),
      labels_(rows.local(), -1),
      weights_(rows.local(), 1),
      observations_(rows.local()),
      closeness_("closeness", rows.local(), k, Contents::unset),
      market_correlations_("correlations with the market", rows.local()) {
  const std::vector<double> sizes = cluster_sizes(comm, labels, k);
  Residuals residuals(comm, landmarks, {k, labels});
  residuals.suit(labels, sizes);
  if (residuals.market().cols > 0) market_ = clone(residuals.market());
  sums_ = residuals.cluster_sums(labels, k, residuals.signs);
  centres_.emplace(sums_, sizes);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] >= 0) market_shares_[labels[i]] += residuals.weights[i];
  }
  market_shares_ = comm.sum(market_shares_);

  const std::vector<int> all_labels = comm.join(labels);
  const std::vector<float> all_signs = comm.join(residuals.signs);
  const Range places = own_places(rows, instruments);
  for (Index at = places.begin; at < places.end; ++at) {
    labels_[instruments[at] - rows.mine().begin] = all_labels[at];
    weights_[instruments[at] - rows.mine().begin] = all_signs[at];
  }
}

void Placing::measure(Range local, const Standardised& piece) {
  const std::vector<int> seen = download(piece.seen);
  std::copy(seen.begin(), seen.end(), observations_.begin() + local.begin);
  const auto place = [&](Range part, In block) {
    const Range rows = part.shifted(local.begin);
    const Out closeness = closeness_.slice(rows);
    const RowFacts facts = row_facts(piece).slice(part);
    const auto labels = labels_.begin() + rows.begin;
    const auto weights = weights_.begin() + rows.begin;
    const Array<int> closest = upload("labels", std::vector(labels, labels + rows.size()));
    const Array<float> best = upload("weights", std::vector(weights, weights + rows.size()));
    centres_->measure(block, facts, closest, best, closeness);

    const Array<float> sizes = clone(closeness);
    if (ignores_signs_) apply_transform(Transform::absolute, sizes);
    best_columns(sizes, facts.lengths, closest, best);
    const std::vector<int> now = download(closest);
    const std::vector<float> turns =
        ignores_signs_ ? turn_to_own(now, closeness) : std::vector<float>(rows.size(), 1);
    std::vector<float> trust = download(best);
    share_items(rows.size(), 64, [&](Index i) {
      trust[i] =
          std::copysign(centre_weight(trust[i], seen[part.begin + i], k_), turns[i] * weights[i]);
    });
    std::copy(now.begin(), now.end(), labels);
    std::copy(trust.begin(), trust.end(), weights);
    add_cluster_sums(now, upload("weights", trust), block, next_sums_);
  };
  if (market_.cols == 0 && piece.market.cols == 0) return place({0, local.size()}, piece.z);
  for_blocks_less(piece, market_, market_correlations_.slice(local), place);
}

bool Placing::end_pass() {
  const Small before = std::exchange(sums_, comm_.sum(std::exchange(next_sums_, {k_, days_})));
  const std::vector<double> sizes = cluster_sizes(comm_, labels_, k_);
  centres_.emplace(sums_, sizes);
  double turned = 0;
  double members = 0;
  for (Index c = 0; c < k_; ++c) {
    const Small a = before.slice({c, c + 1});
    const Small b = sums_.slice({c, c + 1});
    turned += sizes[c] * (1 - dot(a, b) / std::max(std::sqrt(dot(a, a) * dot(b, b)), 1e-300));
    members += sizes[c];
  }
  return turned <= settled_centres * members;
}

Clustering Placing::clustering(Array<float> loadings) const {
  return describe_grouping(comm_, {k_, labels_, clone(closeness_)},
                           own_entries(labels_, closeness_), std::move(loadings));
}

void Placing::judge(Clustering& clustering) const {
  const std::vector<int>& labels = clustering.labels;
  const Array<float> closeness = clone(closeness_);
  const std::vector<float> turns =
      ignores_signs_ ? turn_to_own(labels, closeness) : std::vector<float>(labels.size(), 1);
  Evidence evidence{.labels = labels,
                    .closeness = own_entries(labels, closeness),
                    .margins = clustering.margins,
                    .market_correlations = download(market_correlations_),
                    .market_weights = std::vector<float>(labels.size()),
                    .observations = observations_,
                    .summed_closeness = comm_.sum(local_cluster_sums(labels, k_, {}, closeness)),
                    .centres = cosines(sums_),
                    .days = days_};
  for (const Index size : clustering.sizes) evidence.instruments += size;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const int c = labels[i];
    clustering.strengths[i] = c < 0 || clustering.sizes[c] == 1 ? NAN : evidence.closeness[i];
    if (c < 0) continue;
    evidence.market_correlations[i] *= std::copysign(1.0F, turns[i] * weights_[i]);
    evidence.market_weights[i] =
        static_cast<float>(market_shares_[c] / static_cast<double>(clustering.sizes[c]));
  }
  clustering.outsiders = test_significance(comm_, evidence).outsiders;
}

}  // namespace symnmf
