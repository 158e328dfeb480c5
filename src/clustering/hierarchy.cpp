#include <algorithm>
#include <cmath>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/labels.hpp"
#include "src/clustering/steps.hpp"
#include "src/core/log.hpp"
#include "src/matrix/storage.hpp"
#include "src/solvers/methods.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// A split needs only the signs of two columns, which settle early.
constexpr double tolerance_of_a_split = 1e-3;
constexpr int most_steps_of_a_split = 12;

struct Split {
  std::vector<int> sides;  ///< 0, 1, or -1 outside the node
  std::array<Index, 2> sizes{};
  double separation = 0;
  bool converged = true;
};

class Splitter {
 public:
  Splitter(Source& source, const SolverOptions& solver)
      : s_(source.fitted_part()),
        comm_(source.comm),
        options_{2, 1, solver},
        diagonal_(source.entries(diagonal_entries(source.rows))) {
    options_.solver.tolerance = std::max(solver.tolerance, tolerance_of_a_split);
    if (!traits_of(solver.solver).fits_loadings) options_.solver.solver = Solver::subspace;
    scale(static_cast<float>(s_.unit()), diagonal_.values, diagonal_.values);
  }

  Split split(const std::vector<float>& inside) const {
    const Array<float> members = upload("members", inside);
    const auto subset = block_operator(s_, members);
    const Factorization fit = search_loadings(*subset, options_);
    std::vector<int> first_sides = first_grouping(comm_, fit.clustering.loadings, {}).labels;
    for (std::size_t i = 0; i < inside.size(); ++i)
      first_sides[i] = inside[i] > 0 ? std::max(first_sides[i], 0) : -1;
    const Array<int> sides = upload("sides", first_sides);
    const Array<float> indicator("indicator", members.rows, 2);
    const Array<float> image("image", members.rows, 2);
    const Array<float> own("own entries", members.rows, 2);
    const Array<float> best("best", members.rows);
    // Two columns leave any third group with loadings that are only noise. Moving each instrument
    // to the side that it depends on more, on average, brings such a group to one side whole.
    Split result;
    for (int round = 0;; ++round) {
      indicate(sides, {}, indicator);
      subset->apply(indicator, image);
      scale_rows(diagonal_.values, indicator, own);
      combine(1, image, -1, own, image);
      const std::vector<double> sizes = comm_.sum(column_sums(indicator));
      const std::vector<int> current = download(sides);
      const bool settled = round > 0 && !comm_.any(current != result.sides);
      result = {current,
                {std::llround(sizes[0]), std::llround(sizes[1])},
                separation(gram(comm_, indicator, image), sizes),
                fit.converged};
      if (settled || round == most_steps_of_a_split || sizes[0] * sizes[1] == 0) return result;
      scale_columns(image, upload_rounded("inverse sizes", {1 / sizes[0], 1 / sizes[1]}), image);
      best_columns(image, members, sides, best);
    }
  }

 private:
  static double separation(const Small& sums, const std::vector<double>& sizes) {
    const double within =
        (sums(0, 0) + sums(1, 1)) / (sizes[0] * (sizes[0] - 1) + sizes[1] * (sizes[1] - 1));
    return sizes[0] * sizes[1] > 0 && within > 0 ? 1 - sums(0, 1) / (sizes[0] * sizes[1]) / within
                                                 : 0;
  }

  Operator& s_;
  const Comm& comm_;
  FitSettings options_;
  SparseRows diagonal_;
};

/// Loadings for the leaves, one an instrument, numbered by size.
void label_leaves(Source& source, const std::vector<int>& leaves, std::vector<int> node_of,
                  Factorization& fit) {
  Operator& s = source.fitted_part();
  const Index k = std::ssize(leaves);
  for (int& node : node_of)
    node = node < 0
               ? -1
               : static_cast<int>(std::find(leaves.begin(), leaves.end(), node) - leaves.begin());
  Array<float> h = block_loadings(s, node_of, k);
  const Array<float> image("image", h.rows, k);
  s.apply(h, image);
  const Small hh = s.unit() * gram(s.comm(), h, h);
  fit.error =
      std::max(0.0, 1 + (dot(hh, hh) - 2 * s.unit() * dot(s.comm(), h, image)) / s.squared_norm());
  fit.clustering = label_loadings(s.comm(), std::move(h), source.reasons());
  for (int leaf = 0; leaf < k; ++leaf) fit.tree[leaves[leaf]].cluster = leaf;
  number_by_size(s.comm(), s.rows(), fit);
  fit.structured = k > 1;
  fit.rank.k = k;
  fit.rank.rule = RankRule::hierarchy;
}

}  // namespace

Factorization build_hierarchy(Source& source, const HierarchyOptions& options,
                              const SolverOptions& solver) {
  const Hush hush;
  Operator& s = source.fitted_part();
  const Splitter splitter(source, solver);
  Factorization fit{.converged = true};
  std::vector<int> node_of;  // each of this rank's instruments
  for (const Exclusion reason : source.reasons())
    node_of.push_back(reason == Exclusion::none ? 0 : -1);
  std::vector<int> leaves;
  std::vector<int> side_of(node_of.size());  // in the best split of its leaf
  std::vector<std::array<Index, 2>> sides;   // of each node's

  const auto add_leaf = [&](int parent, Index size) {
    const int node = static_cast<int>(fit.tree.size());
    std::vector<float> inside(node_of.size());
    for (std::size_t i = 0; i < inside.size(); ++i) inside[i] = node_of[i] == node ? 1 : 0;
    const Split split = size >= 2 * options.min_size ? splitter.split(inside) : Split{};
    for (std::size_t i = 0; i < split.sides.size(); ++i)
      side_of[i] = split.sides[i] < 0 ? side_of[i] : split.sides[i];
    fit.tree.push_back(
        {parent, parent < 0 ? 0 : fit.tree[parent].depth + 1, -1, size, split.separation});
    sides.push_back(split.sizes);
    fit.converged = fit.converged && split.converged;
    leaves.push_back(node);
  };
  const auto merit = [&](int node) {
    return std::min(sides[node][0], sides[node][1]) >= options.min_size ? fit.tree[node].separation
                                                                        : -HUGE_VAL;
  };

  add_leaf(-1, std::llround(s.comm().sum(
                   static_cast<double>(std::count(node_of.begin(), node_of.end(), 0)))));
  Progress progress("hierarchy");
  while (std::ssize(leaves) < options.max_leaves.value_or(LevelLimits().most)) {
    const int parent = *std::max_element(leaves.begin(), leaves.end(),
                                         [&](int a, int b) { return merit(a) < merit(b); });
    if (merit(parent) < options.min_separation) break;
    std::erase(leaves, parent);
    const int first_child = static_cast<int>(fit.tree.size());
    for (std::size_t i = 0; i < node_of.size(); ++i)
      node_of[i] = node_of[i] == parent ? first_child + side_of[i] : node_of[i];
    for (const Index size : std::array(sides[parent])) add_leaf(parent, size);
    progress.update(std::to_string(leaves.size()) + " leaves");
  }
  label_leaves(source, leaves, node_of, fit);
  Subspace probe(s);
  probe.probe(std::ssize(leaves) + oversampling, solver.seed);
  for (const double value : probe.ritz().values) fit.eigenvalues.push_back(value / s.unit());
  return fit;
}

}  // namespace symnmf
