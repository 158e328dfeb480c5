#include "src/monitor/change_statistics.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/labels.hpp"
#include "src/core/threads.hpp"
#include "src/series/market.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// A cluster's shock, in deviations of its own returns beside the market's.
constexpr double shock_depth = 2;
/// The median absolute value of a normal variable is its deviation over this.
constexpr double median_to_deviation = 1.4826;
/// The level is judged on three weeks, which find a slow crisis, and on one, which finds it soon.
constexpr Index longer_stretch = 15;
constexpr Index shorter_stretch = 5;
/// At most one part in so many of a window is recent, so that the rest shows what is usual.
constexpr Index recent_of = 4;
/// The mean of fewer members is one instrument's own news.
constexpr double fewest_for_a_shock = 3.0;

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

/// A deviation that a few large values do not change.
double robust_deviation(std::vector<double> values) {
  for (double& value : values) value = std::abs(value);
  return median_to_deviation * median_of(std::move(values));
}

struct Preference {
  int other = -1;   ///< the closest of the other clusters
  double lead = 0;  ///< of its own over that, in units of 2·√(2/T), twice what noise gives
};

/// Of each row that has a label and returns. A cluster of one is close to itself by definition.
std::vector<Preference> preferences(const Standardised& ranks, const Grouping& grouping) {
  const std::vector<float> closeness = download(grouping.closeness);
  const std::vector<int> days = download(ranks.seen);
  const auto fisher = [](double correlation) {
    return std::atanh(std::clamp(correlation, -0.99, 0.99));
  };
  std::vector<Preference> all(days.size());
  share_items(std::ssize(all), 4 * grouping.k + 64, [&](Index i) {
    const int own = grouping.labels[i];
    const float* const row = &closeness[i * grouping.k];
    if (own < 0 || days[i] == 0 || row[own] == 1) return;
    int& other = all[i].other;
    for (int c = 0; c < grouping.k; ++c) {
      if (c != own && row[c] > (other < 0 ? -1 : row[other])) other = c;
    }
    if (other >= 0)
      all[i].lead = (fisher(row[own]) - fisher(row[other])) / (2 * std::sqrt(2.0 / days[i]));
  });
  return all;
}

/// Each day's mean over the better half of the rows, which stands for the market even when the
/// others have all had a shock.
std::vector<double> market_of(const Small& series) {
  Small by_day = transpose(series);
  std::vector<double> market(series.cols);
  const Index half = series.rows / 2;
  for (Index t = 0; t < series.cols; ++t) {
    double* const day = &by_day(t, 0);
    std::nth_element(day, day + half, day + series.rows);
    market[t] = std::accumulate(day + half, day + series.rows, 0.0) /
                static_cast<double>(series.rows - half);
  }
  return market;
}

/// Each row less its regression on the market, in its own deviations, all from the `usual` first
/// days.
Small beside_the_market(Small series, Index usual) {
  const auto centre = [&](double* row) {
    const double mean = std::accumulate(row, row + usual, 0.0) / static_cast<double>(usual);
    for (Index t = 0; t < series.cols; ++t) row[t] -= mean;
  };
  std::vector<double> market = market_of(series);
  centre(market.data());
  const double squares =
      std::inner_product(market.begin(), market.begin() + usual, market.begin(), 1e-300);
  for (Index c = 0; c < series.rows; ++c) {
    double* const row = &series(c, 0);
    centre(row);
    const double beta = std::inner_product(row, row + usual, market.begin(), 0.0) / squares;
    for (Index t = 0; t < series.cols; ++t) row[t] -= beta * market[t];
    const double deviation = std::max(robust_deviation({row, row + usual}), 1e-300);
    for (Index t = 0; t < series.cols; ++t) row[t] /= deviation;
  }
  return series;
}

/// 1 on each row's days of shock. Where all rows are wilder than usual, a shock must be deeper by
/// as much. A row that only rose less than its beta would have it has had none: its `returns` must
/// be under their usual level, and under the mean of all rows'.
Small shock_days(Small days, const Small& returns) {
  const double depth = shock_depth * std::max(robust_deviation(days.values), 1.0);
  for (Index t = 0; t < days.cols; ++t) {
    double mean = 0;
    for (Index c = 0; c < days.rows; ++c) mean += returns(c, t) / static_cast<double>(days.rows);
    for (Index c = 0; c < days.rows; ++c)
      days(c, t) = days(c, t) < -depth && returns(c, t) < std::min(mean, 0.0) ? 1 : 0;
  }
  return days;
}

// The variance of a mean of h days takes the covariances up to h days apart, so that it grows where
// volatility clusters.
RecentLevel level_of_last(std::vector<double> squares, Index recent) {
  const Index usual = std::ssize(squares) - recent;
  const auto mean_over = [&](Range days) {
    return std::accumulate(squares.begin() + days.begin, squares.begin() + days.end, 0.0) /
           static_cast<double>(days.size());
  };
  const RecentLevel level{mean_over({usual, usual + recent}), mean_over({0, usual})};
  for (double& value : squares) value -= level.usual;
  const auto covariance = [&](Index apart) {
    return std::inner_product(squares.begin() + apart, squares.begin() + usual, squares.begin(),
                              0.0) /
           static_cast<double>(usual - apart);
  };
  double clustering = 0;
  for (Index apart = 1; apart < recent; ++apart)
    clustering +=
        2 * (1 - static_cast<double>(apart) / static_cast<double>(recent)) * covariance(apart);
  return {level.recent, level.usual,
          (covariance(0) + std::max(clustering, 0.0)) *
              (1 / static_cast<double>(recent) + 1 / static_cast<double>(usual))};
}

/// For each pair of rows, on how many days both are among their own lowest `days`.
Small count_joint_lows(const Small& series, Index days) {
  Small low(series.rows, series.cols);
  for (Index c = 0; c < series.rows; ++c) {
    std::vector<double> sorted = series.slice({c, c + 1}).values;
    std::nth_element(sorted.begin(), sorted.begin() + days, sorted.end());
    for (Index t = 0; t < series.cols; ++t) low(c, t) = series(c, t) < sorted[days] ? 1 : 0;
  }
  return low * transpose(low);
}

/// The labels of the members that are at least as close to their cluster's centre as its mean
/// member is; the others get -1. Members that changed cluster within the window would otherwise
/// thin out one part of it, and crowd every cluster's worst days into the other.
std::vector<int> core_members(In z, const Small& centres, std::vector<int> labels) {
  const Array<float> closeness("closeness", z.rows, 1, Contents::unset);
  dots_with_own(z, upload("labels", labels), upload_rounded(centres), closeness);
  const std::vector<float> values = download(closeness);
  const Small means = centres * transpose(centres);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] >= 0 && values[i] < 0.99 * means(labels[i], labels[i])) labels[i] = -1;
  }
  return labels;
}

}  // namespace

Small count_joint_crashes(const Comm& comm, const Standardised& ranks, const Small& centres,
                          const std::vector<int>& labels, Index days) {
  return count_joint_lows(
      day_means(comm, ranks, core_members(ranks.z, centres, labels), centres.rows), days);
}

std::array<RecentLevel, 2> recent_levels(const Standardised& ranks, Index stride) {
  if (ranks.active < 2) return {};
  std::vector<double> squares = ranks.mean_row;
  for (double& value : squares) value *= value * static_cast<double>(ranks.z.cols);
  const Index most = ranks.z.cols / recent_of;
  return {level_of_last(squares, std::min(std::max(longer_stretch, stride), most)),
          level_of_last(squares, std::min(shorter_stretch, most))};
}

std::vector<int> firm_members(const Comm& comm, const Standardised& ranks,
                              const std::vector<int>& labels, Index k, int steps) {
  Grouping grouping{k, labels};
  settle(comm, *closeness_of_returns(comm, ranks, grouping), grouping, steps, {labels});
  const std::vector<Preference> all = preferences(ranks, grouping);
  for (std::size_t i = 0; i < all.size(); ++i)
    grouping.labels[i] = all[i].lead >= 1 ? grouping.labels[i] : -1;
  return grouping.labels;
}

void find_moves(const Comm& comm, const Standardised& ranks, const std::vector<int>& earlier_firm,
                Index k, Changes& changes) {
  Grouping grouping{k, earlier_firm};
  settle(comm, *closeness_of_returns(comm, ranks, grouping), grouping, 0);
  std::vector<double> counts(2);
  changes.moved_to.clear();
  for (const Preference& now : preferences(ranks, grouping)) {
    changes.moved_to.push_back(now.lead <= -1 ? now.other : -1);
    counts[0] += now.other >= 0 ? 1 : 0;
    counts[1] += now.lead <= -1 ? 1 : 0;
  }
  counts = comm.sum(counts);
  changes.tested = counts[0];
  changes.moved = counts[1];
}

// The last quarter of the window is held against the rest. One more shock is allowed for there,
// since a pair that has had none can still have some.
void find_shocks(const Comm& comm, const Standardised& ranks, const std::vector<int>& earlier_firm,
                 Index k, Changes& changes) {
  const std::vector<double> sizes = cluster_sizes(comm, earlier_firm, k);
  std::vector<Index> judged;
  for (Index c = 0; c < k; ++c) {
    if (sizes[c] >= fewest_for_a_shock) judged.push_back(c);
  }
  if (std::ssize(judged) < fewest_clusters_for_shocks) return;
  Small choice(std::ssize(judged), k);
  for (Index at = 0; at < choice.rows; ++at) choice(at, judged[at]) = 1;
  const Range usual{0, ranks.z.cols - ranks.z.cols / recent_of};
  const Small returns = choice * day_means(comm, ranks, earlier_firm, k);
  const Small days = beside_the_market(returns, usual.end);
  const Small earlier = shock_days(days.columns(usual), returns.columns(usual));
  Small expected = earlier * transpose(earlier);
  for (double& count : expected.values)
    count =
        (count + 1) * static_cast<double>(days.cols - usual.end) / static_cast<double>(usual.end);
  changes.expected_shocks = transpose(choice) * expected * choice;
  const Range last{usual.end, days.cols};
  const Small recent = shock_days(days.columns(last), returns.columns(last));
  changes.shocks = transpose(choice) * (recent * transpose(recent)) * choice;
}

}  // namespace symnmf
