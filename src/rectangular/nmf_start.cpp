// NNDSVD (Boutsidis and Gallopoulos 2008). A level or a spike gets a factor of its own, where a
// random start would share it among all, and leave them too alike for FP32 to tell apart.

#include <algorithm>
#include <cmath>

#include "kernels/dense/elementwise.hpp"
#include "src/io/arrays/masks.hpp"
#include "src/rectangular/nmf.hpp"
#include "src/rectangular/svd.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

Triplets rough_triplets(const Rectangle& a, const RowSource& source, const NmfOptions& options) {
  const SvdOptions rough{.k = options.k, .fixed_passes = 3, .seed = options.seed};
  if (a.facts.stored_missing == 0) return leading_triplets(a, source.rows, rough);
  const auto mean = static_cast<float>(a.facts.sum / a.facts.observed);
  const RowSource filled =
      changed(source, [mean](Index, int, float value) { return std::isnan(value) ? mean : value; });
  return leading_triplets(Rectangle(a.comm, filled, {options.k, true}), source.rows, rough);
}

NmfFit positive_parts(const Comm& comm, const Triplets& found, const NmfOptions& options) {
  const Index rank = std::ssize(found.values);
  const auto parts_with = [&](const std::vector<double>& signs) {
    NmfFit parts{clone(found.u), clone(found.v)};
    for (const Out factor : {Out(parts.w), Out(parts.h)}) {
      scale_columns(factor, upload_rounded("signs", signs), factor);
      apply_transform(Transform::positive, factor);
    }
    return parts;
  };
  // Of u·vᵀ and (−u)·(−v)ᵀ, the one whose positive parts hold more.
  std::vector<double> roots(options.k, 1);
  const NmfFit positive = parts_with(roots);
  const std::vector<double> of_u = comm.sum(column_sums(positive.w, true));
  const std::vector<double> of_v = column_sums(positive.h, true);
  for (Index j = 0; j < rank; ++j)
    roots[j] = std::copysign(std::sqrt(found.values[j]), of_u[j] + of_v[j] - 1);
  NmfFit start = parts_with(roots);

  // The non-negative rank may be higher than the rank.
  if (const Out spare = start.h.columns({rank, options.k}); spare.cols > 0) {
    fill_uniform(spare, options.seed, 0);
    scale(static_cast<float>(std::sqrt(found.values.back() / static_cast<double>(spare.rows))),
          spare, spare);
  }
  clamp(start.w, 0, static_cast<float>(options.penalties[0].upper_bound));
  clamp(start.h, 0, static_cast<float>(options.penalties[1].upper_bound));
  return start;
}

/// Goes on from `options.start` on UΣVᵀ, whose products take k multiply-adds for each entry of W
/// and H. That is done for as long as a few passes over A would take.
NmfFit fit_to_triplets(const Rectangle& a, const Triplets& found, NmfOptions options) {
  const Range rank{0, std::ssize(found.values)};
  Array<float> left = clone(found.u.columns(rank));
  scale_columns(left, upload_rounded("singular values", found.values), left);
  Rectangle model(a.comm, std::move(left), clone(found.v.columns(rank)));
  model.facts.sum = a.facts.sum;
  model.facts.observed = a.facts.observed;
  const double entries = a.comm.sum(static_cast<double>(a.local)) + static_cast<double>(a.cols);
  options.max_iterations = std::llround(
      std::clamp(a.facts.nonzeros / (entries * static_cast<double>(options.k)), 3.0, 30.0));
  options.checkpoint = nullptr;
  return fit_nmf(model, options);
}

}  // namespace

bool is_mostly_level(const EntryFacts& facts) {
  return facts.sum * facts.sum > 0.98 * facts.observed * facts.squares;
}

NmfFit start_from_triplets(const Rectangle& a, const RowSource& source, NmfOptions options) {
  const Triplets found = rough_triplets(a, source, options);
  if (found.values.empty()) return {};
  NmfFit parts = positive_parts(a.comm, found, options);
  // UΣVᵀ stands for A only in squared error, and holds means where entries are missing.
  if (options.loss != Loss::mse || options.scaled || a.facts.stored_missing > 0) return parts;
  options.start = parts.h;
  options.start_w = parts.w;
  return fit_to_triplets(a, found, options);
}

}  // namespace symnmf
