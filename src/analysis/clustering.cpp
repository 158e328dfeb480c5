#include "symnmf/analysis/clustering.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "symnmf/kernels/assignment.hpp"
#include "symnmf/kernels/elementwise.hpp"
#include "symnmf/solvers/tall.hpp"

namespace symnmf {
namespace {

std::vector<double> cluster_sizes(const Comm& comm, const std::vector<int>& labels, Index k) {
  std::vector<double> sizes(k);
  for (const int label : labels) {
    if (label >= 0) ++sizes[label];
  }
  return comm.sum(sizes);
}

struct Member {
  float loading;
  int cluster;
  Index instrument;
};

/// Keeps the first `most` of each cluster.
void keep_strongest(std::vector<Member>& members, Index k, Index most) {
  std::sort(members.begin(), members.end(), [](const Member& a, const Member& b) {
    return std::tie(b.loading, a.instrument) < std::tie(a.loading, b.instrument);
  });
  std::vector<Index> taken(k);
  std::erase_if(members, [&](const Member& member) { return taken[member.cluster]++ >= most; });
}

}  // namespace

void Clustering::renumber(const std::vector<int>& numbers) {
  std::vector<int> sources(numbers.size());
  for (int c = 0; c < k(); ++c) sources[numbers[c]] = c;
  take_columns(clone(loadings), upload("column order", sources), loadings);
  for (int& label : labels) label = label < 0 ? label : numbers[label];
  const std::vector<Index> old_sizes = sizes;
  for (int c = 0; c < k(); ++c) sizes[c] = old_sizes[sources[c]];
}

Clustering label_loadings(const Comm& comm, Array<float> loadings,
                          const std::vector<Exclusion>& reasons) {
  std::vector<float> kept(loadings.rows, 1);
  for (std::size_t i = 0; i < reasons.size(); ++i) kept[i] = reasons[i] == Exclusion::none ? 1 : 0;
  scale_rows(upload("kept rows", kept), loadings, loadings);
  std::vector<double> weights = comm.sum(column_sums(loadings, true));
  // What is left of a column that has died, or of AdaGrad's floor, must not be scaled up.
  const double largest = std::sqrt(*std::max_element(weights.begin(), weights.end()));
  for (double& weight : weights)
    weight = std::sqrt(weight) > 1e-5 * largest ? 1 / std::sqrt(weight) : 0;
  const Array<int> labels("labels", loadings.rows);
  const Array<float> margins("margins", loadings.rows);
  label_rows(loadings, upload_rounded("inverse column lengths", weights),
             static_cast<float>(1e-12 * largest), labels, margins);
  Clustering clustering{std::move(loadings), download(labels), download(margins), {}};
  if (clustering.k() == 1) {  // one cluster is everyone, whatever their loading
    for (std::size_t i = 0; i < kept.size(); ++i) clustering.labels[i] = kept[i] > 0 ? 0 : -1;
  }
  for (const double size : cluster_sizes(comm, clustering.labels, clustering.k()))
    clustering.sizes.push_back(std::llround(size));
  return clustering;
}

std::vector<int> numbers_by_size(const Comm& comm, const Partition& rows,
                                 const Clustering& clustering) {
  const Index k = clustering.k();
  std::vector<Index> first(k, rows.n);
  for (Index i = rows.local() - 1; i >= 0; --i) {
    if (clustering.labels[i] >= 0) first[clustering.labels[i]] = rows.mine().begin + i;
  }
  const std::vector<Index> all = comm.join(first);
  for (Index at = 0; at < std::ssize(all); ++at) first[at % k] = std::min(first[at % k], all[at]);
  std::vector<int> order(k);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
    return std::tie(clustering.sizes[b], first[a]) < std::tie(clustering.sizes[a], first[b]);
  });
  std::vector<int> numbers(k);
  for (int place = 0; place < k; ++place) numbers[order[place]] = place;
  return numbers;
}

Small cluster_means(const Comm& comm, const std::vector<int>& labels, Index k, In x) {
  const Array<float> members("members", x.rows, k, Contents::unset);
  indicate(upload("labels", labels), {}, members);
  std::vector<double> shares = cluster_sizes(comm, labels, k);
  for (double& share : shares) share = 1 / std::max(share, 1.0);
  return transpose(scale_columns(gram(comm, x, members), shares));
}

std::vector<std::vector<Index>> leading_members(const Comm& comm, const Partition& rows,
                                                const Clustering& clustering, Index most) {
  std::vector<Member> members;
  read_on_host(clustering.loadings, [&](In h) {
    for (Index i = 0; i < h.rows; ++i) {
      const int label = clustering.labels[i];
      if (label >= 0) members.push_back({h(i, label), label, rows.mine().begin + i});
    }
  });
  keep_strongest(members, clustering.k(), most);
  members = comm.join(members);
  keep_strongest(members, clustering.k(), most);
  std::vector<std::vector<Index>> leaders(clustering.k());
  for (const Member& member : members) leaders[member.cluster].push_back(member.instrument);
  return leaders;
}

}  // namespace symnmf
