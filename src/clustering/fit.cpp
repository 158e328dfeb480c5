#include "src/clustering/fit.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dense/reductions.hpp"
#include "src/clustering/sketch.hpp"
#include "src/clustering/steps.hpp"

namespace symnmf {
namespace {

/// Loadings of a true fit are under the root of S's largest entry, so this many never bind.
constexpr double most_roots = 3.0;
/// Among more instruments, clusters do not pass for real by luck.
constexpr double most_for_luck = 100.0;

Factorization nothing_to_fit(const Source& source) {
  return {.clustering = {.labels = std::vector<int>(source.rows.local(), -1)},
          .error = NAN,
          .converged = true};
}

Factorization fit_at_once(Source& source, FitSettings settings) {
  const Array<float> sketch = sketch_of(source, settings);
  settings.sketch = sketch;
  Array<float> start;
  if (settings.start_labels && settings.initial.cols == 0) {
    settings.initial = start =
        block_loadings(source.fitted_part(), *settings.start_labels, settings.k);
    // All that had labels may have left.
    if (source.comm.max(largest_size(start)) < 1e-3) {
      settings.initial = {};
      settings.start_labels.reset();
    }
  }
  ValidationCurve curve;
  if (settings.k == cross_validated_k) {
    curve = cross_validate(source, settings.solver);
    settings.k = curve.k;
    settings.k_is_a_ceiling = true;
  }
  // Without the diagonal, a spare column would grow without end on one instrument: Heywood's case.
  double& bound = settings.solver.penalty.upper_bound;
  if (source.hides_entries())
    bound = std::min(bound, most_roots * std::sqrt(source.matrix().largest_entry()));
  Factorization found = factorize(source, settings);
  if (settings.k_is_a_ceiling) {
    found.rank.rule = RankRule::cross_validation;
    found.rank.spectral_k = curve.k;
    found.curve = std::move(curve);
  }
  return found;
}

/// Among few instruments or many outsiders, a few clusters can pass for real by luck. The spectrum
/// then has the last word.
void confirm_structure(SeriesSource& source, Factorization& found) {
  const auto own = std::ranges::count(found.clustering.outsiders, true);
  const double outsiders = source.comm.sum(static_cast<double>(own));
  const auto active = static_cast<double>(source.z().active);
  if (active > most_for_luck && 2 * outsiders < active) return;
  source.drop_matrix();
  // There must be room for their ranks.
  if (4 * static_cast<double>(source.rows.block() * source.days.size()) >
      memory_per_rank(source.comm) / 2)
    return;
  const EdgeCount above = count_above_edge(source);
  found.structured = std::max(above.count, above.faint_count) > 1 || !above.levels.empty();
}

}  // namespace

Factorization fit(Source& source, const FitSettings& settings) {
  source.prepare();
  SeriesSource* const series = source.series();
  if (series != nullptr && series->lacks_instruments()) return nothing_to_fit(source);
  if (source.storage == Storage::sampled) return fit_sampled(source, settings);

  Factorization found = settings.tree ? build_hierarchy(source, *settings.tree, settings.solver)
                                      : fit_at_once(source, settings);
  found.passes = source.matrix().passes;
  found.reasons = source.reasons();
  if (series == nullptr || settings.only_labels) return found;
  found.histories = download(series->z().histories);
  if (settings.tree) judge_members(source.comm, series->z(), found.clustering);
  if (found.structured && (settings.k > 0 || settings.tree)) confirm_structure(*series, found);
  return found;
}

void number_by_size(const Comm& comm, const Partition& rows, Factorization& fit) {
  const std::vector<int> numbers = numbers_by_size(comm, rows, fit.clustering);
  fit.clustering.renumber(numbers);
  for (int& c : fit.hollow_clusters) c = numbers[c];
  std::ranges::sort(fit.hollow_clusters);
  for (auto& [c, d] : fit.alike_clusters)
    std::tie(c, d) = std::pair(std::minmax(numbers[c], numbers[d]));
  for (TreeNode& node : fit.tree) node.cluster = node.cluster < 0 ? -1 : numbers[node.cluster];
}

}  // namespace symnmf
