#include <algorithm>

#include "kernels/solvers/least_squares.hpp"
#include "kernels/solvers/updates.hpp"
#include "src/clustering/labels/labels.hpp"
#include "src/clustering/sampled/landmarks.hpp"
#include "src/clustering/steps.hpp"
#include "src/comm/chosen_rows.hpp"
#include "src/solvers/methods.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// A solve that starts at its answer needs only a little polish.
constexpr Index polishing_passes = 8;
/// Each row's loadings are solved to about FP32's accuracy in S.
constexpr float row_tolerance = 1e-4F;
constexpr int most_row_sweeps = 200;

/// The diagonal weighs n/m times as much among m landmarks as in S, and would lift their loadings.
/// So they are fitted on without it.
Array<float> basis_of(const Landmarks& landmarks, In loadings, const SolverOptions& solver) {
  Source& source = *landmarks.source;
  Operator& s = source.matrix();
  const SparseRows diagonal = source.entries(diagonal_entries(s.rows()));
  const auto masked = masked_operator(s, diagonal);
  if (masked->squared_norm() <= 1e-7 * s.squared_norm() ||
      s.comm().max(largest_size(loadings)) == 0)
    return clone(loadings);
  SolverOptions brief{.seed = solver.seed,
                      .tolerance = std::max(solver.tolerance, 1e-3),
                      .max_passes = polishing_passes,
                      .penalty = solver.penalty};
  // Without the diagonal, nothing else keeps the hub of a small cluster from growing.
  brief.penalty.upper_bound = s.comm().max(largest_size(loadings));
  return search_loadings(*masked, {.k = loadings.cols, .solver = brief, .initial = loadings},
                         source.reasons())
      .clustering.loadings;
}

std::vector<double> row_dots(In a, In b) {
  const Array<double> dots("row dots", a.rows);
  add_row_dots(a, b, dots);
  return download(dots);
}

/// `products` becomes h·G − 2·products on the way.
void measure_misfits(In g, In h, Extension& extension) {
  const Out products = extension.pass.products;
  scale(-2, products, products);
  multiply(h, g, products, {.add = true, .exact = true});
  const std::vector<double> gains = row_dots(products, h);
  const std::vector<double> squares = download(extension.pass.squares);
  for (Index i = 0; i < h.rows; ++i) {
    const double misfit = std::max(squares[i] + gains[i], 0.0);
    extension.misfits.push_back(static_cast<float>(misfit));
    extension.relative_misfits.push_back(squares[i] > 0 ? static_cast<float>(misfit / squares[i])
                                                        : 1);
  }
  const std::vector<double> explained = row_dots(h, h);
  extension.explained.assign(explained.begin(), explained.end());
  extension.pass.products = {};
}

/// Spherical k-means on the rows of H, from the centres of the landmarks' clusters.
Clustering label_from_landmarks(const Source& whole, const Landmarks& landmarks,
                                const Clustering& known, const LandmarkPass& pass, Array<float> h) {
  const Comm& comm = whole.comm;
  Grouping grouping = first_grouping(comm, h, pass.reasons);
  if (grouping.k > 1) {
    const std::vector<int> all = comm.join(known.labels);
    const Range places = own_places(whole.rows, landmarks.instruments);
    std::fill(grouping.labels.begin(), grouping.labels.end(), -1);
    for (Index at = places.begin; at < places.end; ++at)
      grouping.labels[landmarks.instruments[at] - whole.rows.mine().begin] = all[at];
  }
  const auto space = closeness_of_loadings(comm, h, landmarks.source->matrix().largest_entry());
  settle(comm, *space, grouping);
  return describe_grouping(comm, *space, std::move(grouping), std::move(h));
}

}  // namespace

Extension extend(const Source& whole, const Landmarks& landmarks, const Factorization& fit,
                 const SolverOptions& solver, const FitSettings& settings) {
  const Comm& comm = whole.comm;
  const Clustering& known = fit.clustering;
  const Partition& rows = landmarks.source->rows;
  const bool soft = fit.rank.rule != RankRule::hierarchy && traits_of(solver.solver).fits_loadings;
  const Array<float> own =
      soft ? basis_of(landmarks, known.loadings, solver) : clone(known.loadings);
  Array<float> gathered;
  const In basis = comm.gather_rows(rows, own, gathered).slice({0, rows.n});
  const Array<float> g("Gram matrix of the basis", basis.cols, basis.cols, Contents::unset);
  local_gram(basis, basis, g);

  Extension extension{landmarks.project(
      basis, settings.of_a_window && !fit.labelled_on_series ? nullptr : &known.labels,
      {!settings.goes_on(), solver.seed})};
  Array<float> h("H", whole.rows.local(), basis.cols);
  nonnegative_rows({g, extension.pass.products}, solver.penalty, row_tolerance, most_row_sweeps, h);
  // A landmark's own row of C has the diagonal in it.
  put_rows<float>(basis.slice(own_places(whole.rows, landmarks.instruments)),
                  upload("landmarks", own_chosen(whole.rows, landmarks.instruments)), h);
  measure_misfits(g, h, extension);
  extension.clustering =
      fit.labelled_on_series
          ? extension.pass.placing->clustering(std::move(h))
          : label_from_landmarks(whole, landmarks, known, extension.pass, std::move(h));
  if (!soft) {
    const Out loadings = extension.clustering.loadings;
    const std::vector<int>& labels = extension.clustering.labels;
    copy(memberships(labels, loadings.cols, upload("loadings", own_entries(labels, loadings))),
         loadings);
  }
  return extension;
}

void finish_extension(const Comm& comm, const Landmarks& landmarks, const Factorization& fit,
                      const Inertia& inertia, Extension& extension) {
  const auto& placing = extension.pass.placing;
  Clustering& clustering = extension.clustering;
  if (placing) landmarks.refine(extension.pass);
  if (placing && fit.labelled_on_series) {
    clustering.closeness = {};
    clustering = placing->clustering(std::move(clustering.loadings));
  }
  if (inertia.lead > 0) {
    Grouping grouping{clustering.k(), clustering.labels, std::move(clustering.closeness)};
    inertia.hold(grouping.closeness, grouping.labels);
    clustering = describe_grouping(comm, std::move(grouping), std::move(clustering.strengths),
                                   std::move(clustering.loadings));
  }
  if (placing) placing->judge(clustering);
}

}  // namespace symnmf
