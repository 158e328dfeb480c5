// With a series, closeness is the correlation between an instrument and the other members of a
// cluster, over the instrument's own days and with any market taken out of both.

#include <algorithm>
#include <cmath>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/centres.hpp"
#include "src/clustering/labels/labels.hpp"
#include "src/clustering/labels/residuals.hpp"
#include "src/clustering/labels/significance.hpp"
#include "src/core/threads.hpp"
#include "src/series/market.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// A few rows turn by chance where signs are ignored.
constexpr double share_that_turns = 0.05;

class SeriesSpace : public RowSpace {
 public:
  SeriesSpace(const Comm& comm, const Standardised& series, const Grouping& start)
      : comm_(comm),
        series_(series),
        local_(series.z.rows),
        residuals_(comm, series, start),
        centre_weights_(local_, 1) {
    observations = download(series.seen);
    active = clone(series.lengths);
    for (int& count : observations)
      count = static_cast<int>(independent_days(count, series.overlap));
  }

  void measure(Grouping& grouping) override {
    residuals_.suit(grouping.labels, cluster_sizes(comm_, grouping.labels, grouping.k));
    centres_ = measure_with(centre_weights_, grouping);
    renew_weights(grouping);
  }

  void measure_plainly(Grouping& grouping) override {
    grouping.closeness = Array<float>("closeness", local_, grouping.k, Contents::unset);
    measure_with(std::vector<float>(local_, 1), grouping);
  }

  // Without gaps a centre is as long for every row, so this takes O(nT) and not O(nTk).
  std::array<std::vector<float>, 2> closeness_to(const std::vector<int>& labels, Index k,
                                                 const std::vector<int>& others) override {
    if (!series_.complete) return RowSpace::closeness_to(labels, k, others);
    const Small sums = residuals_.cluster_sums(labels, k, residuals_.signs);
    const Array<float> centres = upload_rounded(sums);
    std::array found{products_with(centres, labels), products_with(centres, others)};
    const std::vector<double> squares =
        sums_by_cluster(comm_, labels, k, {found[0].begin(), found[0].end()});
    const auto over = [](double product, double square) {
      return square > 1e-4 ? static_cast<float>(product / std::sqrt(square)) : 0;
    };
    for (Index i = 0; i < local_; ++i) {
      if (labels[i] < 0) continue;
      found[0][i] = over(found[0][i] - 1, squares[labels[i]] - 2 * found[0][i] + 1);
      found[1][i] = over(found[1][i], squares[others[i]]);
    }
    return found;
  }

  std::vector<float> own_products(const std::vector<int>& labels, Index k,
                                  const std::vector<float>& weights) override {
    return products_with(upload_rounded(residuals_.cluster_sums(labels, k, with_signs(weights))),
                         labels);
  }

  Relations relate(const Grouping& grouping) const override {
    const Array<int> runners("runners-up", local_);
    const Array<float> margins("margins", local_);
    runners_up(grouping.closeness, upload("labels", grouping.labels), runners, margins);
    Evidence evidence{.labels = grouping.labels,
                      .closeness = strengths(grouping),
                      .margins = download(margins),
                      .market_correlations = download(residuals_.correlations),
                      .market_weights = residuals_.weights,
                      .observations = observations,
                      .confirmed = confirmed,
                      .summed_closeness = comm_.sum(
                          local_cluster_sums(grouping.labels, grouping.k, {}, grouping.closeness)),
                      .centres = cosines(centres_),
                      .instruments = series_.active,
                      .days = independent_days(series_.z.cols, series_.overlap)};
    constexpr double least_overlap = 0.2;
    constexpr double power_of_overlap = 1.2;
    constexpr double alike_across_zones = 0.72;
    // Clusters that share few days seem further apart than they are, so their closeness is divided
    // by the overlap. A power over 1 allows for centres being noisiest on days with few members.
    if (!series_.complete) {
      const Small shared = overlaps(grouping);
      for (Index c = 0; c < grouping.k; ++c) {
        for (Index d = 0; d < grouping.k; ++d)
          evidence.summed_closeness(c, d) /=
              c == d ? 1 : std::pow(std::max(shared(c, d), least_overlap), power_of_overlap);
      }
    }
    for (Index i = 0; i < local_; ++i) evidence.market_correlations[i] *= residuals_.signs[i];
    Relations relations = test_significance(comm_, evidence);
    // Even on sums, one industry in two time zones differs by the hours at either end.
    if (series_.overlap > 1) relations.alike_from = alike_across_zones;
    return relations;
  }

  Small centre_correlations() const override { return cosines(centres_); }

  Array<float> better_market(const Grouping& grouping) const override {
    return residuals_.better_market(grouping.labels,
                                    cluster_sizes(comm_, grouping.labels, grouping.k));
  }

  bool turns_rows() const override {
    const std::vector<float>& signs = residuals_.signs;
    return comm_.sum(static_cast<double>(std::count(signs.begin(), signs.end(), -1))) >
           share_that_turns * static_cast<double>(series_.active);
  }

 private:
  std::vector<float> with_signs(std::vector<float> values) const {
    std::ranges::transform(values, residuals_.signs, values.begin(), std::multiplies<>());
    return values;
  }

  std::vector<float> products_with(In centres, const std::vector<int>& chosen) const {
    const Array<int> labels = upload("labels", chosen);
    const Array<float> products("products with centres", local_);
    residuals_.for_blocks([&](Range rows, In block) {
      dots_with_own(block, labels.slice(rows), centres, products.slice(rows));
    });
    return with_signs(download(products));
  }

  /// Returns the centres.
  Small measure_with(const std::vector<float>& weights, Grouping& grouping) {
    Small sums = residuals_.cluster_sums(grouping.labels, grouping.k, with_signs(weights));
    Centres centres(sums, cluster_sizes(comm_, grouping.labels, grouping.k));
    const Array<float> added = upload("weights in centres", with_signs(weights));
    const Array<int> labels = upload("labels", grouping.labels);
    residuals_.for_blocks([&](Range rows, In block) {
      centres.measure(block, row_facts(series_).slice(rows), labels.slice(rows), added.slice(rows),
                      grouping.closeness.slice(rows));
    });
    return sums;
  }

  void renew_weights(const Grouping& grouping) {
    const Array<int> closest("closest", local_);
    const Array<float> best("best closeness", local_);
    best_columns(grouping.closeness, upload("ones", std::vector<float>(local_, 1)), closest, best);
    centre_weights_ = download(best);
    share_items(local_, 64, [&](Index i) {
      centre_weights_[i] = centre_weight(centre_weights_[i], observations[i], grouping.k);
    });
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

  const Comm& comm_;
  const Standardised& series_;
  Index local_;
  Residuals residuals_;
  std::vector<float> centre_weights_;  ///< the weights of the rows in their centres
  Small centres_;
};

}  // namespace

std::unique_ptr<RowSpace> closeness_of_returns(const Comm& comm, const Standardised& series,
                                               const Grouping& start) {
  return std::make_unique<SeriesSpace>(comm, series, start);
}

}  // namespace symnmf
