#include "src/clustering/labels/residuals.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/series/market.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Up to this many values, residuals are kept. More are made block by block whenever they are read.
constexpr Index most_kept = 1 << 21;
/// Centres that correlate by more move together, and not by chance.
constexpr double least_common = 0.15;
/// A market that is closer to one centre is partly that cluster.
constexpr double harmless_likeness = 0.5;
/// Signs settle in two or three rounds, so this is a guard.
constexpr int most_turns = 6;
/// The market is taken again, at the cost of a pass, once its weights change by this share.
constexpr double weights_have_changed = 0.05;

/// In the market, no cluster counts for more than twice the median size.
double size_cap(std::vector<double> sizes) {
  std::erase(sizes, 0.0);
  std::sort(sizes.begin(), sizes.end());
  return sizes.empty() ? 1 : 2 * sizes[(sizes.size() - 1) / 2];
}

/// Whether at least half the pairs of centres move together.
bool share_a_factor(const Small& correlations) {
  Index balance = 0;
  for (Index c = 0; c < correlations.rows; ++c) {
    for (Index d = 0; d < c; ++d) {
      if (correlations(c, c) > 0 && correlations(d, d) > 0)
        balance += correlations(c, d) > least_common ? 1 : -1;
    }
  }
  return balance >= 0;
}

}  // namespace

Residuals::Residuals(const Comm& comm, const Standardised& series, const Grouping& start)
    : signs(series.z.rows, 1),
      weights(series.z.rows, 1),
      correlations(clone(series.market_correlations)),
      comm_(comm),
      series_(series),
      at_hand_(series.z) {
  if (series.market.cols > 0) market_ = clone(series.market);
  if (ignores_signs(series)) orient(start);
  const Small centres = whole_centres(start);
  if (market_.cols == 0) first_sums_.emplace(start.labels, centres);
  common_factor_ = share_a_factor(cosines(centres));
  if (market_.cols == 0) return;
  const Small with_market = cosines(transpose(side_by_side(
      transpose(centres), transpose(fetch_row(comm, market_, {.owner = 0, .row = 0})))));
  const std::vector<double> last = with_market.slice({start.k, start.k + 1}).values;
  own_market_is_harmless_ = std::all_of(last.begin(), last.end() - 1,
                                        [](double c) { return std::abs(c) < harmless_likeness; });
}

// Turns over the rows that move against their cluster, until none does. Where the market is in,
// whole clusters are then turned to go with it.
void Residuals::orient(const Grouping& start) {
  const Array<float> products("products with centres", series_.z.rows, start.k, Contents::unset);
  // Uneven weights to start with, or a cluster with half its rows upside down would sum to nothing.
  Array<float> pulls("weights in centres", series_.z.rows);
  fill_gaussian(pulls, 0, series_.rows.mine().begin);
  apply_transform(Transform::squared, pulls);
  Small sums;
  for (int round = 0; round < most_turns; ++round) {
    sums = comm_.sum(local_cluster_sums(start.labels, start.k, pulls, series_.z));
    mix(series_.z, transpose(sums), products);
    std::vector<float> along = own_entries(start.labels, products);
    for (float& sign : along) sign = sign < 0 ? -1 : 1;
    if (!comm_.any(std::exchange(signs, along) != along)) break;
    pulls = upload("signs", signs);
  }
  if (market_.cols > 0) return;
  const Small leading = eigenpairs(cosines(sums)).vectors;
  for (std::size_t i = 0; i < signs.size(); ++i) {
    if (start.labels[i] >= 0 && leading(start.labels[i], 0) < 0) signs[i] = -signs[i];
  }
}

// A row with its market in is √(1 − ρ²)·z + ρ·m̂, if it has no gaps.
Small Residuals::whole_centres(const Grouping& grouping) const {
  std::vector<float> of_z = signs;
  Small of_market(grouping.k, 1);
  const std::vector<float> rho = download(series_.market_correlations);
  const std::vector<float> lengths = download(series_.lengths);
  for (std::size_t i = 0; i < signs.size(); ++i) {
    if (grouping.labels[i] < 0) continue;
    of_z[i] *= std::sqrt(std::max(1 - rho[i] * rho[i], 0.0F));
    of_market(grouping.labels[i], 0) += signs[i] * rho[i] * lengths[i] * lengths[i];
  }
  Small centres = comm_.sum(
      local_cluster_sums(grouping.labels, grouping.k, upload("weights", of_z), series_.z));
  if (market_.cols == 0) return centres;
  const Small market = fetch_row(comm_, market_, {.owner = 0, .row = 0});
  return centres +
         (1 / std::sqrt(std::max(dot(market, market), 1e-300))) * comm_.sum(of_market) * market;
}

std::vector<float> Residuals::capped_weights(const std::vector<int>& labels,
                                             const std::vector<double>& sizes) const {
  // Two clusters part at the market, which must then lie midway between them.
  const double cap = sizes.size() == 2 ? std::ranges::min(sizes) : size_cap(sizes);
  std::vector<float> capped(labels.size(), 1);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] >= 0) capped[i] = static_cast<float>(std::min(1.0, cap / sizes[labels[i]]));
  }
  return capped;
}

void Residuals::suit(const std::vector<int>& labels, const std::vector<double>& sizes) {
  const bool lone = std::count(sizes.begin(), sizes.end(), 0.0) + 1 >= std::ssize(sizes);
  if (lone || !common_factor_) {
    if (market_.cols > 0 && (lone || !own_market_is_harmless_)) use_market({});
    return;
  }
  std::vector<float> capped = capped_weights(labels, sizes);
  std::vector<double> change_and_total(2);
  for (std::size_t i = 0; i < capped.size(); ++i) {
    change_and_total[0] += std::abs(capped[i] - weights[i]);
    change_and_total[1] += capped[i];
  }
  change_and_total = comm_.sum(change_and_total);
  if (market_.cols > 0 && change_and_total[0] <= weights_have_changed * change_and_total[1]) return;
  weights = capped;
  // Signs that were found without the market say nothing of it.
  for (std::size_t i = 0; i < capped.size() && series_.market.cols == 0; ++i) capped[i] *= signs[i];
  use_market(weighted_market(comm_, series_, capped));
}

void Residuals::use_market(Array<float> market) {
  market_ = std::move(market);
  at_hand_.reset();
  if (series_.z.size() > most_kept) return;
  const Out kept = kept_.workspace("rows less another market", series_.z.rows, series_.z.cols);
  for_blocks([&](Range rows, In block) { copy(block, kept.slice(rows)); });
  at_hand_ = kept;
}

Small Residuals::cluster_sums(const std::vector<int>& labels, Index k,
                              const std::vector<float>& factors) {
  const auto first = std::exchange(first_sums_, {});
  if (first && market_.cols == 0 && first->second.rows == k &&
      !comm_.any(first->first != labels || factors != signs))
    return first->second;
  const Array<float> on_device = upload("weights in centres", factors);
  Small sums(k, series_.z.cols);
  for_blocks([&](Range rows, In block) {
    add_cluster_sums(std::span(labels).subspan(rows.begin, rows.size()), on_device.slice(rows),
                     block, sums);
  });
  return comm_.sum(sums);
}

void Residuals::for_blocks(const std::function<void(Range, In)>& visit) const {
  if (at_hand_) return visit({0, series_.z.rows}, *at_hand_);
  for_blocks_less(series_, market_, correlations, visit);
}

// A cluster's share of the mean's variance goes with the square of its size.
Array<float> Residuals::better_market(const std::vector<int>& labels,
                                      const std::vector<double>& sizes) const {
  const double largest = *std::max_element(sizes.begin(), sizes.end());
  const double squares = std::inner_product(sizes.begin(), sizes.end(), sizes.begin(), 0.0);
  if (series_.market.cols == 0 || largest * largest <= squares / 2 || largest < 2 * size_cap(sizes))
    return {};
  return weighted_market(comm_, series_, capped_weights(labels, sizes));
}

}  // namespace symnmf
