#include <algorithm>
#include <cmath>

#include "src/clustering/fit.hpp"
#include "src/clustering/labels/agreement.hpp"

namespace symnmf {
namespace {

/// By which fresh clusters must raise the mean strength.
constexpr double clear_gain = 0.02;

double total_strength(const Comm& comm, const Factorization& found) {
  double sum = 0;
  for (const float strength : found.clustering.strengths)
    sum += std::isnan(strength) ? 0 : strength;
  return comm.sum(sum);
}

}  // namespace

Factorization follow(SeriesSource& source, FitSettings settings, bool search) {
  const Comm& comm = source.comm;
  const std::vector<int> earlier = settings.inertia.earlier;
  const double known =
      comm.sum(static_cast<double>(std::ranges::count_if(earlier, [](int c) { return c >= 0; })));
  const auto fresh = [&] {
    FitSettings cold = settings;
    cold.inertia = {};
    cold.start_labels.reset();
    return fit(source, cold);
  };
  if (known == 0 || source.z().active < 2) return fresh();
  settings.start_labels = earlier;
  // Labels that are settled on the returns owe nothing to the last digits of H.
  FitSettings warm = settings;
  if (settings.solver.tolerance == SolverOptions().tolerance && !settings.keeps_loadings &&
      !ignores_signs(source.z()))
    warm.solver.tolerance = rough_tolerance;
  Factorization kept = fit(source, warm);
  if (settings.k == 1 || (!search && 2 * known >= static_cast<double>(source.z().active)))
    return kept;

  std::vector<int> labels = fresh().clustering.labels;
  Small overlaps = contingency(comm, labels, earlier, settings.k);
  for (const std::vector<int>* older : settings.older_labels)
    overlaps = overlaps + contingency(comm, labels, *older, settings.k);
  const std::vector<int> numbers = best_matching(overlaps);
  for (int& label : labels) label = label < 0 ? label : numbers[label];
  warm.start_labels = labels;
  // A new cluster may take its members without a lead.
  const std::vector<double> sizes = cluster_sizes(comm, earlier, settings.k);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] >= 0 && sizes[labels[i]] == 0) warm.inertia.earlier[i] = -1;
  }
  Factorization other = fit(source, warm);
  const auto unused = [](const Factorization& found) {
    return std::ranges::count(found.clustering.sizes, 0);
  };
  const bool better = unused(other) < unused(kept) ||
                      total_strength(comm, other) > (1 + clear_gain) * total_strength(comm, kept);
  kept.passes = other.passes;
  return std::move(better ? other : kept);
}

}  // namespace symnmf
