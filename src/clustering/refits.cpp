#include "src/clustering/refits.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/clustering/fit.hpp"
#include "src/clustering/labels/agreement.hpp"
#include "src/clustering/labels/closeness.hpp"
#include "src/core/log.hpp"
#include "src/core/random.hpp"
#include "src/series/market.hpp"
#include "src/series/measure.hpp"
#include "src/series/series.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Days are drawn in whole weeks, but in at least so many pieces.
constexpr Index days_a_week = 5;
constexpr Index fewest_weeks = 50;
/// One part in so many is held out, which leaves the fit most of its days.
constexpr Index held_out_of = 4;

std::vector<int> labels_of(SeriesSource source, const FitSettings& settings) {
  const Hush hush;
  return fit(source, settings).clustering.labels;
}

// A random third differs from the whole as much as other days would: by twice the variance of the
// whole. Three draws share out the same weeks, which stay whole for the sake of stale prices.
std::vector<int> third_of_days(Index observations, Index draw, std::uint64_t seed) {
  const Index week = std::clamp<Index>(observations / fewest_weeks, 1, days_a_week);
  const Index weeks = ceil_div(observations, week);
  const std::uint64_t key = seed + (static_cast<std::uint64_t>(draw / 3 + 1) << 32U);
  std::vector<int> days;
  for (int t = 0; t < observations; ++t) {
    if ((shuffled(t / week, weeks, key) + draw) % 3 == 0) days.push_back(t);
  }
  return days;
}

class Votes {
 public:
  explicit Votes(const Clustering& clustering)
      : labels_(clustering.labels),
        outsiders_(clustering.outsiders),
        same_(labels_.size()),
        jaccard_(clustering.k()) {}

  void add(const Comm& comm, const std::vector<int>& other) {
    const Small table = contingency(comm, labels_, other, std::ssize(jaccard_));
    const std::vector<int> match = best_matching(table);
    for (std::size_t i = 0; i < labels_.size(); ++i) {
      // The market alone can send an outsider to the same cluster every time.
      if (labels_[i] < 0 || other[i] < 0 || outsiders_[i]) continue;
      same_[i] += match[labels_[i]] == other[i] ? 1 : 0;
    }
    for (Index c = 0; c < std::ssize(jaccard_); ++c) {
      double either = -table(c, match[c]);
      for (Index d = 0; d < table.rows; ++d) either += table(c, d) + table(d, match[c]);
      jaccard_[c] += table(c, match[c]) / std::max(either, 1.0);
    }
  }

  /// A refit that left an instrument out is no support for its label.
  Confidence result(Index refits) const {
    Confidence confidence{same_, jaccard_};
    for (std::size_t i = 0; i < labels_.size(); ++i)
      confidence.of_labels[i] /= labels_[i] < 0 ? NAN : static_cast<float>(refits);
    for (double& share : confidence.of_clusters) share /= static_cast<double>(refits);
    return confidence;
  }

 private:
  const std::vector<int>& labels_;
  const std::vector<bool>& outsiders_;
  std::vector<float> same_;
  std::vector<double> jaccard_;
};

/// The mean over rows with a label of r·|r|, for the correlation r with the rest of the group.
double explained_share(const Comm& comm, const Standardised& series,
                       const std::vector<int>& labels) {
  const int highest = labels.empty() ? 0 : *std::max_element(labels.begin(), labels.end());
  const Index k = std::llround(comm.max(std::max(highest, 0))) + 1;
  const Small sums = comm.sum(local_cluster_sums(labels, k, {}, series.z));
  const Small squares = sums * transpose(sums);
  const Array<float> products("products with sums", series.z.rows, k, Contents::unset);
  mix(series.z, transpose(sums), products);
  const std::vector<float> own = own_entries(labels, products);
  const std::vector<float> lengths = download(series.lengths);
  std::vector<double> totals(2);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] < 0) continue;
    const double self = lengths[i] * lengths[i];
    const double rest = squares(labels[i], labels[i]) - 2 * own[i] + self;
    totals[0] += rest > 1e-3 ? (own[i] - self) * std::abs(own[i] - self) / rest : 0;
    totals[1] += self;
  }
  totals = comm.sum(totals);
  return totals[0] / totals[1];
}

}  // namespace

Confidence resample(const SeriesSource& source, const FitSettings& settings,
                    const Clustering& clustering, Index resamples) {
  const Comm& comm = source.comm;
  const Series& series = source.returns;
  Votes votes(clustering);
  if (settings.k == 1) return votes.result(resamples);  // every refit would agree, on nothing
  const Index n = series.rows.n;
  const bool may_group = source.storage != Storage::stream && !source.hides_entries() &&
                         has_room_for_returns(comm, 2 * n, series.observations);
  const RankGroups groups(comm, may_group ? groups_for(comm, n, resamples) : 1);
  const std::unique_ptr<Series> held =
      groups.count() > 1 ? hold_in_groups(groups, series) : nullptr;
  const auto refit_once = [&](Index draw) {
    const auto third = chosen_days(held ? *held : series,
                                   third_of_days(series.observations, draw, settings.solver.seed));
    const std::vector<int> all =
        groups.own().join(labels_of(source.of(groups.own(), *third), settings));
    return std::vector<double>(all.begin(), all.end());
  };
  Progress progress("resamples");
  const Range mine = series.rows.mine();
  for_pieces({0, resamples}, groups.count() == 1 ? 1 : 4 * groups.count(), [&](Range draws) {
    for (const std::vector<double>& all : groups.share(draws, refit_once))
      votes.add(comm, {all.begin() + mine.begin, all.begin() + mine.end});
    progress.update(static_cast<double>(draws.end) / static_cast<double>(resamples));
  });
  return votes.result(resamples);
}

HeldOutScores score_held_out(const SeriesSource& source, const FitSettings& settings,
                             const std::optional<std::vector<int>>& sectors) {
  const Comm& comm = source.comm;
  const Series& series = source.returns;
  HeldOutScores scores{
      {series.observations - series.observations / held_out_of, series.observations}};
  std::vector<int> clusters = labels_of(source.of({0, scores.days.begin}), settings);
  const Standardised later = standardise(comm, series, scores.days, {});
  std::vector<int> known = sectors.value_or(clusters);
  for (std::size_t i = 0; i < clusters.size(); ++i) {
    if (clusters[i] < 0 || known[i] < 0) clusters[i] = known[i] = -1;
  }
  scores.clusters = explained_share(comm, later, clusters);
  if (sectors) scores.sectors = explained_share(comm, later, known);
  return scores;
}

}  // namespace symnmf
