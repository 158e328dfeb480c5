// The eigenvalue of a small group can lie within the noise although each of its pairs stands well
// clear of it. So such groups are counted from the pairs: an instrument with m partners is 1/(m +
// 1) of a group.

#include <algorithm>
#include <cmath>

#include "src/clustering/labels/significance.hpp"
#include "src/clustering/steps.hpp"
#include "src/comm/chosen_rows.hpp"
#include "src/core/random.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

constexpr Index most_anchors = 128;

/// Row a has the correlations of anchor a with this rank's rows, and NaN for itself and for those
/// left out. Removing the market lowers each by 1/n, which is put back.
Small correlations_with(const Comm& comm, const Standardised& series,
                        const std::vector<Index>& anchors) {
  const Array<float> rows =
      gather_chosen(comm, series.rows, anchors, series.z.cols, [&](const auto& local, Out out) {
        for (Index at = 0; at < out.rows; ++at)
          copy(series.z.slice({local[at], local[at] + 1}), out.slice({at, at + 1}));
      });
  const Array<float> products("correlations with anchors", rows.rows, series.z.rows);
  multiply(rows, series.z, products, {.transpose_b = true});
  const std::vector<float> values = download(products);
  Small result(products.rows, products.cols);
  for (Index a = 0; a < result.rows; ++a) {
    for (Index i = 0; i < result.cols; ++i) {
      const bool counts =
          series.reasons[i] == Exclusion::none && series.rows.mine().begin + i != anchors[a];
      result(a, i) =
          counts ? values[a * result.cols + i] + 1 / static_cast<double>(series.active) : NAN;
    }
  }
  return result;
}

}  // namespace

SmallGroups count_small_groups(const Comm& comm, const Standardised& series) {
  const Index n = series.rows.n;
  std::vector<Index> anchors(std::min(n, most_anchors));
  for (Index at = 0; at < std::ssize(anchors); ++at) anchors[at] = shuffled(at, n, 0);
  std::ranges::sort(anchors);
  const Small correlations = correlations_with(comm, series, anchors);
  std::vector<double> nearest(anchors.size());
  for (Index a = 0; a < correlations.rows; ++a) {
    for (Index i = 0; i < correlations.cols; ++i)
      nearest[a] = std::fmax(nearest[a], correlations(a, i));
  }
  const std::vector<double> of_ranks = comm.join(nearest);
  for (std::size_t at = 0; at < of_ranks.size(); ++at)
    nearest[at % nearest.size()] = std::max(nearest[at % nearest.size()], of_ranks[at]);

  const double error = 1 / std::sqrt(independent_days(series.z.cols, series.overlap));
  const double chance = (significant_score(series.active) + 0.3) * error;
  enum Column { partners, others, squares, columns };
  Small sums(correlations.rows, columns);
  for (Index a = 0; a < correlations.rows; ++a) {
    for (Index i = 0; i < correlations.cols; ++i) {
      const double r = correlations(a, i);
      if (std::isnan(r)) continue;
      const bool partner = r > std::max(0.6 * nearest[a], chance - error);
      sums(a, partner ? partners : others) += 1;
      sums(a, squares) += partner ? 0 : r * r;
    }
  }
  sums = comm.sum(sums);
  double groups = 0;
  std::vector<double> leftovers;  // beyond noise, over the nearest partner's correlation
  for (Index a = 0; a < sums.rows; ++a) {
    if (nearest[a] < chance) continue;
    groups += 1 / (1 + sums(a, partners));
    const double variance = sums(a, squares) / std::max(sums(a, others), 1.0) - error * error;
    leftovers.push_back(std::sqrt(std::max(variance, 0.0)) / nearest[a]);
  }
  if (leftovers.empty()) return {};
  std::ranges::sort(leftovers);
  const double each = static_cast<double>(n) / static_cast<double>(sums.rows);
  // Real markets leave 0.13 or more, and any common factor weighs on all pairs of a few
  // instruments.
  return {std::llround(groups * each),
          static_cast<double>(leftovers.size()) * each / static_cast<double>(series.active),
          leftovers[leftovers.size() / 2] > 0.085 + 1 / static_cast<double>(series.active)};
}

}  // namespace symnmf
