#include "src/clustering/refine/score.hpp"

#include <cmath>
#include <numeric>

namespace symnmf {

std::vector<double> gains_of(const RowSpace& space, const std::vector<float>& closeness) {
  constexpr float most_closeness = 0.99F;  // or two copies of one series would outweigh a sector
  std::vector<double> gains(closeness.size());
  for (std::size_t i = 0; i < gains.size(); ++i) {
    const float r = std::clamp(closeness[i], 0.0F, most_closeness);
    gains[i] = -0.5 * space.observations[i] * std::log1p(-r * r);
  }
  return gains;
}

std::vector<double> own_gains(const Comm& comm, const RowSpace& space, const Grouping& grouping) {
  std::vector<double> gains = gains_of(space, own_entries(grouping.labels, grouping.closeness));
  const std::vector<double> sizes = cluster_sizes(comm, grouping.labels, grouping.k);
  for (std::size_t i = 0; i < gains.size(); ++i) {
    if (grouping.labels[i] >= 0 && sizes[grouping.labels[i]] == 1) gains[i] = 0;
  }
  return gains;
}

double naming_term(double size) { return size > 0 ? 2 * size * std::log(size) : 0; }

std::vector<double> cluster_scores(const Comm& comm, const RowSpace& space,
                                   const Grouping& grouping) {
  std::vector<double> scores =
      sums_by_cluster(comm, grouping.labels, grouping.k, own_gains(comm, space, grouping));
  const std::vector<double> sizes = cluster_sizes(comm, grouping.labels, grouping.k);
  for (Index c = 0; c < grouping.k; ++c) scores[c] += naming_term(sizes[c]);
  return scores;
}

double score_of(const Comm& comm, const RowSpace& space, const Grouping& grouping) {
  const std::vector<double> sizes = cluster_sizes(comm, grouping.labels, grouping.k);
  const double all = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  if (std::ranges::max(sizes) == all) return 0;
  const std::vector<double> scores = cluster_scores(comm, space, grouping);
  return std::accumulate(scores.begin(), scores.end(), -naming_term(all));
}

}  // namespace symnmf
