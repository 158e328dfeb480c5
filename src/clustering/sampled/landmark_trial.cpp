#include <algorithm>

#include "src/clustering/sampled/landmarks.hpp"
#include "src/comm/chosen_rows.hpp"
#include "src/series/cluster_sums.hpp"

namespace symnmf {
namespace {

/// A cluster of fewer landmarks comes and goes by chance.
constexpr double fewest_to_be_lost = 8.0;
/// A new cluster overlaps no old one by this Jaccard index, and the old loadings explained its
/// members by under that share of what the new ones do.
constexpr double most_overlap_of_new = 0.8;
constexpr double most_explained_before = 0.6;

/// For each cluster, whether it is neither hollow nor half of one that was cut in two.
std::vector<bool> real_clusters(const Factorization& fit) {
  std::vector<bool> real(fit.rank.k, true);
  for (const int c : fit.hollow_clusters) real[c] = false;
  for (const auto& [c, d] : fit.alike_clusters) real[c] = real[d] = false;
  return real;
}

double squared_row(const Small& sums, Index c) {
  return dot(sums.slice({c, c + 1}), sums.slice({c, c + 1}));
}

}  // namespace

TrialVerdict judge_trial(const Source& whole, const LandmarkFit& now, const LandmarkFit& trial,
                         const std::vector<int>& labels, In loadings) {
  const Comm& comm = whole.comm;
  const std::vector<Index>& chosen = trial.landmarks->instruments;
  const std::vector<Index>& old = now.landmarks->instruments;
  const Clustering& found = trial.fit.clustering;
  const std::vector<int> fresh = comm.join(found.labels);
  const std::vector<int> earlier = gather_chosen(comm, whole.rows, chosen, labels);
  // The newcomers' own earlier labels say little, so only the veterans' are compared.
  Small shared(trial.fit.rank.k, now.fit.rank.k);
  std::vector<double> veterans(shared.rows);
  std::vector<double> sizes_before(shared.cols);
  for (std::size_t at = 0; at < chosen.size(); ++at) {
    const int before = earlier[at];
    if (before < 0 || fresh[at] < 0 || !std::binary_search(old.begin(), old.end(), chosen[at]))
      continue;
    ++shared(fresh[at], before);
    ++veterans[fresh[at]];
    ++sizes_before[before];
  }
  // The worst of a million rows can be alike, as mixtures that the earlier fit mostly describes.
  const Small as_before =
      local_cluster_sums(fresh, shared.rows, {}, gather_chosen(comm, whole.rows, chosen, loadings));
  const Small as_now = comm.sum(local_cluster_sums(found.labels, shared.rows, {}, found.loadings));
  const std::vector<bool> real = real_clusters(trial.fit);
  std::vector<bool> lost = real_clusters(now.fit);
  TrialVerdict verdict;
  for (Index c = 0; c < shared.rows; ++c) {
    double jaccard = 0;
    for (Index d = 0; d < shared.cols && veterans[c] > 0; ++d) {
      jaccard = std::max(jaccard, shared(c, d) / (veterans[c] + sizes_before[d] - shared(c, d)));
      if (sizes_before[d] < fewest_to_be_lost ||
          (3 * shared(c, d) > 2 * veterans[c] && 4 * shared(c, d) > sizes_before[d]))
        lost[d] = false;
    }
    const bool newcomers =
        2 * veterans[c] < static_cast<double>(found.sizes[c]) && jaccard < most_overlap_of_new;
    if (real[c] && newcomers &&
        squared_row(as_before, c) < most_explained_before * squared_row(as_now, c))
      verdict.finds_a_cluster = true;
  }
  verdict.loses_a_cluster =
      shared.rows <= shared.cols && std::count(lost.begin(), lost.end(), true) > 0;
  return verdict;
}

}  // namespace symnmf
