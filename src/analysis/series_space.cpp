// With a series, closeness is the correlation between an instrument and the other members of a
// cluster, over the instrument's own days and with the market taken out of both.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "kernels/closeness.hpp"
#include "src/analysis/chance.hpp"
#include "src/analysis/space.hpp"
#include "src/series/market.hpp"
#include "symnmf/analysis/clustering.hpp"
#include "symnmf/kernels/assignment.hpp"
#include "symnmf/solvers/tall.hpp"

namespace symnmf {
namespace {

/// The weight of each cluster's members in a market in which no cluster's `trusted` members count
/// for more than twice the median size.
std::vector<double> capped_weights(std::vector<double> sizes, std::vector<double> trusted) {
  std::erase(sizes, 0.0);
  std::sort(sizes.begin(), sizes.end());
  const double cap = sizes.empty() ? 1 : 2 * sizes[(sizes.size() - 1) / 2];
  for (double& weight : trusted) weight = cap / std::max(weight, cap);
  return trusted;
}

/// Row t totals the columns of `centres` before t, or their squares.
Array<double> running_totals(const Small& centres, bool squared) {
  Small totals(centres.cols + 1, centres.rows);
  for (Index t = 0; t < centres.cols; ++t) {
    for (Index c = 0; c < centres.rows; ++c)
      totals(t + 1, c) = totals(t, c) + (squared ? centres(c, t) : 1) * centres(c, t);
  }
  return upload("running totals", totals.values, centres.rows);
}

class SeriesSpace : public Space {
 public:
  SeriesSpace(const Comm& comm, const Standardised& series, const Grouping& start)
      : comm_(comm),
        series_(series),
        local_(series.z.rows),
        signs_(local_, 1),
        trust_(local_, 1),
        weights_(local_, 1),
        correlations_(clone(series.market_correlations)) {
    active = clone(series.lengths);
    if (series.market.data != nullptr) market_ = clone(series.market);
    if (series.transform == Transform::absolute || series.transform == Transform::squared)
      orient(start);
  }

  void measure(Grouping& grouping) override {
    const Index k = grouping.k;
    std::vector<float> signed_trust(local_);
    std::transform(signs_.begin(), signs_.end(), trust_.begin(), signed_trust.begin(),
                   std::multiplies<>());
    const Array<float> weights = upload("weights in centres", signed_trust);
    sizes_ = cluster_sizes(comm_, grouping.labels, k);
    trusted_.assign(k, 0);
    for (Index i = 0; i < local_; ++i) {
      if (grouping.labels[i] >= 0) trusted_[grouping.labels[i]] += trust_[i];
    }
    trusted_ = comm_.sum(trusted_);
    choose_market(grouping.labels);
    centres_ = Small(k, series_.z.cols);
    for_residuals([&](Range rows, In block) {
      const auto first = grouping.labels.begin();
      centres_ = centres_ + local_cluster_sums({first + rows.begin, first + rows.end}, k,
                                               weights.slice(rows), block);
    });
    centres_ = comm_.sum(centres_);

    const Small columns = transpose(centres_);
    const Array<double> sums = running_totals(centres_, false);
    const Array<double> squares = running_totals(centres_, true);
    const Array<int> labels = upload("labels", grouping.labels);
    const Array<float> sizes = upload_rounded("sizes", sizes_);
    Array<float> space;
    for_residuals([&](Range rows, In block) {
      const Out seen = space.workspace("centres' squares", rows.size(), k);
      own_day_squares(block, row_facts(series_).slice(rows), sums, squares, seen);
      mix(block, columns, grouping.closeness.slice(rows));
      finish_closeness(seen, series_.lengths.slice(rows), weights.slice(rows), labels.slice(rows),
                       sizes, grouping.closeness.slice(rows));
    });
    renew_trust(grouping);
  }

  Relations relate(const Grouping& grouping) const override {
    const Array<int> runners("runners-up", local_);
    const Array<float> margins("margins", local_);
    runners_up(grouping.closeness, upload("labels", grouping.labels), runners, margins);
    Evidence evidence{.labels = grouping.labels,
                      .closeness = strengths(grouping),
                      .margins = download(margins),
                      .market_correlations = download(correlations_),
                      .market_weights = weights_,
                      .observations = observations_,
                      .summed_closeness = comm_.sum(
                          local_cluster_sums(grouping.labels, grouping.k, {}, grouping.closeness)),
                      .centres = cosines(centres_),
                      .instruments = series_.active,
                      .days = series_.z.cols};
    if (!series_.complete) {  // the power, since a centre is at its noisiest where it thins out
      const Small shared = overlaps(grouping);
      for (Index c = 0; c < grouping.k; ++c) {
        for (Index d = 0; d < grouping.k; ++d)
          evidence.summed_closeness(c, d) /=
              c == d ? 1 : std::pow(std::max(shared(c, d), 0.2), 1.2);
      }
    }
    for (Index i = 0; i < local_; ++i) evidence.market_correlations[i] *= signs_[i];
    return weigh_against_chance(comm_, evidence);
  }

  std::vector<float> strengths(const Grouping& grouping) const override {
    return own_entries(grouping.labels, grouping.closeness);
  }

  In better_market() const override {
    const auto largest = std::max_element(trusted_.begin(), trusted_.end());
    const double squares =
        std::inner_product(trusted_.begin(), trusted_.end(), trusted_.begin(), 0.0);
    // A cluster's share of the mean's variance goes with the square of its size.
    const bool dominant = *largest * *largest > squares / 2 &&
                          capped_weights(sizes_, trusted_)[largest - trusted_.begin()] <= 0.5;
    return dominant && series_.market.data != nullptr ? market_ : In{};
  }

 private:
  /// Outsiders would blur a centre, and draw more of their kind to it. So a row counts in full only
  /// when it is twice as close to some cluster as chance could bring it.
  void renew_trust(const Grouping& grouping) {
    const Array<int> closest("closest", local_);
    const Array<float> best("best closeness", local_);
    best_columns(grouping.closeness, upload("ones", std::vector<float>(local_, 1)), closest, best);
    trust_ = download(best);
    const double full = 2 * chance_score(grouping.k);
    for (Index i = 0; i < local_; ++i) {
      const double share = std::clamp(score_of(trust_[i], observations_[i]) / full, 0.1, 1.0);
      trust_[i] = static_cast<float>(share * share);
    }
  }

  /// (c, d): the closeness to d that the days alone leave c's members, were the two one cluster.
  Small overlaps(const Grouping& grouping) const {
    const Index k = grouping.k;
    const Small counts = day_counts(comm_, series_, grouping.labels, k);
    Small squared = transpose(counts);
    for (double& count : squared.values) count *= count;
    const Array<float> result("overlaps", local_, k);
    const Array<float> ones = upload("ones", std::vector<float>(std::max(local_, k), 1));
    const Array<int> unlabelled = upload("no labels", std::vector<int>(local_, -1));
    Array<float> space;
    for_presence(series_, [&](Range rows, Out present) {
      const Out seen = space.workspace("squared counts", rows.size(), k);
      mix(present, squared, seen);
      finish_rows(present, true);
      mix(present, transpose(counts), result.slice(rows));
      finish_closeness(seen, ones, ones, unlabelled, ones, result.slice(rows));
    });
    return cluster_means(comm_, grouping.labels, k, result);
  }

  /// Turns over the rows that move against their cluster, until none does.
  void orient(const Grouping& start) {
    const Array<float> products("products with centres", local_, start.k, Contents::unset);
    for (int round = 0; round < 4; ++round) {
      const Small sums =
          local_cluster_sums(start.labels, start.k, upload("signs", signs_), series_.z);
      mix(series_.z, transpose(comm_.sum(sums)), products);
      std::vector<float> signs = own_entries(start.labels, products);
      for (float& sign : signs) sign = sign < 0 ? -1 : 1;
      if (!comm_.any(signs != signs_)) return;
      signs_ = signs;
    }
  }

  /// A lone cluster keeps the market, since it is the market. Otherwise the market is estimated
  /// afresh when the weights that the sizes call for have moved by a twentieth.
  void choose_market(const std::vector<int>& labels) {
    if (std::count(sizes_.begin(), sizes_.end(), 0.0) + 1 >= std::ssize(sizes_)) {
      if (market_.cols > 0) use_market({});
      return;
    }
    const std::vector<double> by_cluster = capped_weights(sizes_, trusted_);
    std::vector<float> weights(local_, 1);
    std::vector<double> change_and_total(2);
    for (Index i = 0; i < local_; ++i) {
      if (labels[i] >= 0) weights[i] = static_cast<float>(by_cluster[labels[i]]);
      change_and_total[0] += std::abs(weights[i] - weights_[i]);
      change_and_total[1] += weights[i];
    }
    change_and_total = comm_.sum(change_and_total);
    if (market_.cols > 0 && change_and_total[0] <= 0.05 * change_and_total[1]) return;
    weights_ = weights;
    use_market(weighted_market(comm_, series_, weights_));
  }

  /// Z less market_ is kept if it is small, and otherwise made block by block whenever it is read.
  void use_market(Array<float> market) {
    market_ = std::move(market);
    residuals_.reset();
    if (series_.z.size() > most_kept) return;
    residuals_ = kept_.workspace("rows less another market", local_, series_.z.cols);
    for_blocks_less(series_, market_, correlations_, [&](Range rows, In block) {
      copy(block, kept_.reshaped(local_, block.cols).slice(rows));
    });
  }

  void for_residuals(const std::function<void(Range, In)>& visit) const {
    if (residuals_) return visit({0, local_}, *residuals_);
    for_blocks_less(series_, market_, correlations_, visit);
  }

  static constexpr Index most_kept = 1 << 21;

  const Comm& comm_;
  const Standardised& series_;
  Index local_;
  std::vector<float> signs_;
  std::vector<float> trust_;    ///< the weights of the rows in their centres
  std::vector<float> weights_;  ///< of the rows in market_
  Array<float> market_;
  Array<float> correlations_;                ///< of the rows with market_
  std::optional<In> residuals_ = series_.z;  ///< Z less market_, if that is at hand
  Array<float> kept_;
  std::vector<double> sizes_;
  std::vector<double> trusted_;  ///< the sums of trust in each cluster
  std::vector<int> observations_ = download(series_.seen);
  Small centres_;
};

}  // namespace

std::unique_ptr<Space> series_space(const Comm& comm, const Standardised& series,
                                    const Grouping& start) {
  return std::make_unique<SeriesSpace>(comm, series, start);
}

}  // namespace symnmf
