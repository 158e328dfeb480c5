#include "src/monitor/falls.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/series/rows.hpp"
#include "src/series/cluster_sums.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

// How far an instrument fell behind the market, in standard errors.
constexpr double depth_of_a_member = 1;
constexpr double depth_of_any = 3.5;

/// Rows of daily mean returns: each cluster's, and last that of all instruments.
Small mean_returns(const Comm& comm, const Series& series, Range window,
                   const std::vector<int>& labels, Index k) {
  Small sums(window.size(), k + 1);
  Small counts = sums;
  series.for_blocks(comm, window, "returns of clusters", [&](Range rows, Out block) {
    const Array<float> members =
        memberships({labels.begin() + rows.begin, labels.begin() + rows.end}, k + 1);
    fill(members.columns({k, k + 1}), 1);
    const Array<float> present = clone(block);
    mark_present(block, present);
    finish_rows(block, false);
    sums = std::move(sums) + local_gram(block, members);
    counts = std::move(counts) + local_gram(present, members);
  });
  sums = comm.sum(sums);
  std::ranges::transform(sums.values, comm.sum(counts).values, sums.values.begin(),
                         [](double sum, double count) { return sum / std::max(count, 1.0); });
  return transpose(sums);
}

/// Among the window's days, by the lesser of the two falls, each in units of its cluster's usual.
std::vector<Index> worst_days(const Small& means, Index last, std::array<Index, 2> pair,
                              Index count) {
  const Small market = means.slice({means.rows - 1, means.rows});
  std::vector<double> depths(means.cols, HUGE_VAL);
  for (const Index c : pair) {
    const Small behind = market - means.slice({c, c + 1});
    const double size = std::sqrt(dot(behind, behind)) + 1e-300;
    for (Index t = 0; t < means.cols; ++t)
      depths[t] = std::min(depths[t], means(c, t) < 0 ? behind(0, t) / size : 0);
  }
  std::vector<Index> days;
  for (Index t = means.cols - last; t < means.cols; ++t) {
    if (depths[t] > 0) days.push_back(t);
  }
  std::ranges::stable_sort(days, std::greater<>(), [&](Index t) { return depths[t]; });
  days.resize(std::min(std::ssize(days), count));
  std::ranges::sort(days);
  return days;
}

/// For each instrument, how far it fell behind on those days, or 0 if it did not lose.
std::vector<double> depths_of(const Comm& comm, const Series& series, Range window,
                              const Small& market, const std::vector<Index>& days) {
  enum Column { on_days, on_all, of_market };
  Small weights(window.size(), 3);
  for (Index t = 0; t < weights.rows; ++t) weights(t, on_all) = 1;
  for (const Index t : days) {
    weights(t, on_days) = 1;
    weights(t, of_market) = market(0, t);
  }
  std::vector<double> depths;
  series.for_blocks(comm, window, "falls of instruments", [&](Range, Out block) {
    const Array<float> sums("sums over days", block.rows, weights.cols);
    const auto summed = [&](In x) {
      mix(x, weights, sums);
      return on_host(sums);
    };
    const Array<float> present = clone(block);
    mark_present(block, present);
    const Small counts = summed(present);
    mix(upload("ones", std::vector<float>(block.rows, 1)), -1 * market, block, true);
    finish_rows(block, false);
    const Small excess = summed(block);
    apply_transform(Transform::squared, block);
    const Small squares = summed(block);
    for (Index i = 0; i < block.rows; ++i) {
      const double usual = (squares(i, on_all) - squares(i, on_days)) /
                           std::max(counts(i, on_all) - counts(i, on_days), 1.0);
      const bool lost = excess(i, on_days) + counts(i, of_market) < 0;
      depths.push_back(
          lost && usual > 0 ? -excess(i, on_days) / std::sqrt(usual * counts(i, on_days)) : 0);
    }
  });
  return depths;
}

}  // namespace

Falls find_falls(const Comm& comm, const Series& series, Range window, Index last,
                 const std::vector<int>& labels, Index k, std::array<Index, 2> pair, Index count) {
  const Small means = mean_returns(comm, series, window, labels, k);
  Falls falls{worst_days(means, last, pair, count)};
  const std::vector<double> depths =
      depths_of(comm, series, window, means.slice({k, k + 1}), falls.days);
  for (Index& day : falls.days) day += window.begin;
  std::vector<double> surplus(k);  // of members that fell, over two thirds
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] >= 0) surplus[labels[i]] += depths[i] > 2 * depth_of_a_member ? 1 : -2;
  }
  surplus = comm.sum(surplus);
  for (int c = 0; c < k; ++c) {
    if (surplus[c] > 0 || c == pair[0] || c == pair[1]) falls.clusters.push_back(c);
  }
  for (std::size_t i = 0; i < labels.size(); ++i)
    falls.fell.push_back(
        depths[i] >
        (std::ranges::binary_search(falls.clusters, labels[i]) ? depth_of_a_member : depth_of_any));
  return falls;
}

}  // namespace symnmf
