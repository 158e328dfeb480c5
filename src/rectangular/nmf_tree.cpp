#include <algorithm>
#include <cmath>

#include "kernels/dense/elementwise.hpp"
#include "src/clustering/labels/closeness.hpp"
#include "src/io/arrays/masks.hpp"
#include "src/rectangular/nmf_selection.hpp"
#include "src/series/cluster_sums.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// A column for each label: the sum of its rows.
Array<float> sums_by_label(const Rectangle& a, const std::vector<int>& labels, Index k) {
  Array<float> sums("sums of rows", a.cols, padded(k), Contents::unset);
  a.transposed_times(memberships(labels, padded(k), {}), sums);
  return sums;
}

struct RowSplit {
  std::vector<int> sides;  ///< of this rank's rows of the node
  std::vector<double> sizes;
  double separation = 0;  ///< 1 − the cosine of the two sides' mean rows
  double gain = 0;        ///< 0 if the node stays whole
};

RowSplit split_in_two(const Rectangle& a, const HierarchyOptions& limits, const NmfFit& fit) {
  const Small lengths = local_gram(fit.h, fit.h);
  const std::vector<float> w = download(fit.w);
  RowSplit split;
  for (Index i = 0; i < a.local; ++i)
    split.sides.push_back(
        w[2 * i + 1] * std::sqrt(lengths(1, 1)) > w[2 * i] * std::sqrt(lengths(0, 0)) ? 1 : 0);
  split.sizes = cluster_sizes(a.comm, split.sides, 2);
  const double smaller = std::min(split.sizes[0], split.sizes[1]);
  if (smaller < static_cast<double>(limits.min_size)) return split;
  const Array<float> sums = sums_by_label(a, split.sides, 2);
  const Small products = local_exact_gram(sums, sums);
  split.separation = 1 - products(0, 1) / std::sqrt(products(0, 0) * products(1, 1));
  if (split.separation >= limits.min_separation)
    split.gain =
        split.separation * split.sizes[0] * split.sizes[1] / (split.sizes[0] + split.sizes[1]);
  return split;
}

/// Each row's least-squares loading on its own leaf's direction.
void fit_leaves(const Rectangle& whole, Index k, const NmfOptions& options, RowTree& tree) {
  const Array<float> h = sums_by_label(whole, tree.labels, k);
  std::vector<double> factors = column_sums(h, true);
  for (double& factor : factors) factor = factor > 0 ? 1 / std::sqrt(factor) : 0;
  scale_columns(h, upload_rounded("inverse lengths", factors), h);
  const Array<float> products("products with the leaves", whole.local, h.cols, Contents::unset);
  whole.times(h, products);
  tree.fit.w = memberships(tree.labels, k, upload("loadings", own_entries(tree.labels, products)));
  tree.fit.h = clone(h.columns({0, k}));
  tree.fit.misfit = misfit_of(whole, tree.fit, options);
  tree.fit.objective = tree.fit.misfit.loss;
}

}  // namespace

RowTree split_rows(const Rectangle& whole, const RowSource& source, RectangleOptions layout,
                   const HierarchyOptions& limits, NmfOptions options) {
  options.k = layout.k = 2;
  RowTree tree{.fit = {.converged = true}};
  std::vector<int>& node_of = tree.labels;
  for (const double squares : whole.row_squares) node_of.push_back(squares > 0 ? 0 : -1);
  std::vector<RowSplit> splits;
  const auto add_node = [&](int parent, double size) {
    const auto node = static_cast<int>(tree.nodes.size());
    tree.nodes.push_back({.parent = parent,
                          .depth = parent < 0 ? 0 : tree.nodes[parent].depth + 1,
                          .size = std::llround(size)});
    splits.emplace_back();
    if (size < 2 * static_cast<double>(limits.min_size)) return;
    std::vector<bool> kept(node_of.size());
    std::transform(node_of.begin(), node_of.end(), kept.begin(),
                   [&](int at) { return at == node; });
    const Rectangle part(whole.comm, only_rows(source, std::move(kept)), layout);
    const NmfFit fit = fit_nmf(part, options);
    tree.fit.converged = tree.fit.converged && fit.converged;
    splits.back() = split_in_two(part, limits, fit);
  };
  add_node(-1, cluster_sizes(whole.comm, node_of, 1)[0]);
  for (Index leaves = 1; leaves < limits.max_leaves.value_or(1024); ++leaves) {
    const auto best = std::max_element(
        splits.begin(), splits.end(), [](const auto& a, const auto& b) { return a.gain < b.gain; });
    if (best->gain == 0) break;
    const auto parent = static_cast<int>(best - splits.begin());
    const RowSplit split = std::exchange(*best, {});
    tree.nodes[parent].separation = split.separation;
    auto side = split.sides.begin();
    for (int& node : node_of)
      node = node == parent ? static_cast<int>(tree.nodes.size()) + *side++ : node;
    for (const double size : split.sizes) add_node(parent, size);
  }
  std::vector<bool> inner(tree.nodes.size());
  for (std::size_t at = 1; at < inner.size(); ++at) inner[tree.nodes[at].parent] = true;
  int k = 0;
  for (std::size_t at = 0; at < inner.size(); ++at) tree.nodes[at].cluster = inner[at] ? -1 : k++;
  for (int& node : node_of) node = node < 0 ? -1 : tree.nodes[node].cluster;
  fit_leaves(whole, k, options, tree);
  return tree;
}

}  // namespace symnmf
