// NNDSVD (Boutsidis and Gallopoulos 2008). A level or a spike gets a factor of its own, where a
// random start would share it among all, and leave them too alike for FP32 to tell apart.

#include <cmath>

#include "kernels/dense/elementwise.hpp"
#include "src/io/arrays/masks.hpp"
#include "src/rectangular/nmf.hpp"
#include "src/rectangular/svd.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

Triplets rough_triplets(const Rectangle& a, const RowSource& source, const NmfOptions& options) {
  const SvdOptions rough{.k = options.k, .fixed_passes = 2, .seed = options.seed};
  if (a.facts.stored_missing == 0) return leading_triplets(a, source.rows, rough);
  const auto mean = static_cast<float>(a.facts.sum / a.facts.observed);
  const RowSource filled =
      changed(source, [mean](Index, int, float value) { return std::isnan(value) ? mean : value; });
  return leading_triplets(Rectangle(a.comm, filled, {options.k, true}), source.rows, rough);
}

}  // namespace

bool is_mostly_level(const EntryFacts& facts) {
  return facts.sum * facts.sum > 0.98 * facts.observed * facts.squares;
}

NmfFit start_from_triplets(const Rectangle& a, const RowSource& source, const NmfOptions& options) {
  const Triplets found = rough_triplets(a, source, options);
  const Index rank = std::ssize(found.values);
  if (rank == 0) return {};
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
  const std::vector<double> of_u = a.comm.sum(column_sums(positive.w, true));
  const std::vector<double> of_v = column_sums(positive.h, true);
  for (Index j = 0; j < rank; ++j)
    roots[j] = std::copysign(std::sqrt(found.values[j]), of_u[j] + of_v[j] - 1);
  NmfFit start = parts_with(roots);

  // The non-negative rank may be higher than the rank.
  if (const Out spare = start.h.columns({rank, options.k}); spare.cols > 0) {
    fill_uniform(spare, options.seed, 0);
    scale(static_cast<float>(std::sqrt(found.values.back() / static_cast<double>(a.cols))), spare,
          spare);
  }
  clamp(start.w, 0, static_cast<float>(options.penalties[0].upper_bound));
  clamp(start.h, 0, static_cast<float>(options.penalties[1].upper_bound));
  return start;
}

}  // namespace symnmf
