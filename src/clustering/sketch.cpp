#include "src/clustering/sketch.hpp"

#include "src/clustering/spectrum.hpp"
#include "src/clustering/steps.hpp"
#include "src/matrix/plan.hpp"
#include "src/solvers/methods.hpp"
#include "src/solvers/model_descent.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// A pass of `recompute` costs as much as extending from n/2 landmarks, so a sketch pays from
/// so many instruments for each.
constexpr Index fewest_to_a_landmark = 8;

/// With as many, the spectrum is seen as far as it is without a sketch.
Index random_columns(Index k) { return std::max(oversampling, first_probe_width - k); }

/// To choose k, landmarks are solved at several ranks. That can cost as much as a pass of so many
/// flops, which is one over 12,000 instruments with 2,000 days.
constexpr double flops_to_choose_k = 3e11;

}  // namespace

Array<float> sketch_of(Source& source, const FitSettings& settings) {
  const bool chooses_k = settings.k == automatic_k || settings.k == finest_k;
  if (source.storage != Storage::recompute || settings.has_start() || settings.only_labels ||
      settings.k == cross_validated_k ||
      (chooses_k && !traits_of(settings.solver.solver).refines_probe))
    return {};
  if (source.rows.n < fewest_to_a_landmark * landmarks_for(chooses_k ? typical_rank : settings.k))
    return {};
  if (chooses_k) {
    const auto n = static_cast<double>(source.rows.n);
    if (n * n * static_cast<double>(source.series()->days.size()) < flops_to_choose_k) return {};
  }
  return fit_sampled(source, {.k = chooses_k ? automatic_k : settings.k,
                              .solver = {.seed = settings.solver.seed},
                              .only_labels = true})
      .clustering.loadings;
}

void probe_by_sketch(Operator& s, In sketch, std::uint64_t seed, Subspace& probe) {
  const Array<float> block("sketch", sketch.rows, sketch.cols + random_columns(sketch.cols),
                           Contents::unset);
  fill_gaussian(block, seed, s.rows().mine().begin);
  copy(sketch, block.columns({0, sketch.cols}));
  probe.expand(block);
}

SketchedRank choose_rank_after_sketch(Operator& s, Subspace& probe, Index k, SeriesSource* series,
                                      const SolverOptions& solver) {
  const Index width = probe.width();
  Array<float> start("H", s.rows().local(), k);
  spectral_start(s, probe, start);
  minimise_model(s, probe, in_units_of(s, solver.penalty), solver.tolerance / 3, start);
  {
    const Range spare{std::min(k, width), width};
    const Array<float> block("next directions", start.rows, k + spare.size(), Contents::unset);
    copy(start, block.columns({0, k}));
    // S can shrink these a thousand times, and a column far shorter than the rest would be dropped.
    const Out powered = block.columns({k, block.cols});
    mix(probe.y(), probe.ritz().vectors.columns(spare), powered);
    std::vector<double> factors = s.comm().sum(column_sums(block, true));
    for (double& factor : factors) factor = factor > 0 ? 1 / std::sqrt(factor) : 0;
    scale_columns(block, upload_rounded("inverse lengths", factors), block);
    probe.expand(block);
  }
  Subspace leading = probe.leading(width);
  return {choose_rank(s, leading, series, solver.seed), std::move(start)};
}

}  // namespace symnmf
