// NNDSVD (Boutsidis and Gallopoulos 2008). A level or a spike gets a factor of its own, where a
// random start would share it among all, and leave them too alike for FP32 to tell apart.

#include <cmath>

#include "kernels/dense/elementwise.hpp"
#include "src/rectangular/nmf.hpp"
#include "src/rectangular/svd.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {

NmfFit start_from_triplets(const Rectangle& a, const Partition& rows, Index k, std::uint64_t seed) {
  Triplets found = leading_triplets(a, rows, {.k = k, .fixed_passes = 2, .seed = seed});
  if (std::ssize(found.values) < k) return {};
  const auto parts_with = [&](const std::vector<double>& signs) {
    NmfFit parts{clone(found.u), clone(found.v)};
    for (const Out factor : {Out(parts.w), Out(parts.h)}) {
      scale_columns(factor, upload_rounded("signs", signs), factor);
      apply_transform(Transform::positive, factor);
    }
    return parts;
  };
  // Of u·vᵀ and (−u)·(−v)ᵀ, the one whose positive parts hold more.
  std::vector<double> roots(k, 1);
  const NmfFit positive = parts_with(roots);
  const std::vector<double> of_u = a.comm.sum(column_sums(positive.w, true));
  const std::vector<double> of_v = column_sums(positive.h, true);
  for (Index j = 0; j < k; ++j)
    roots[j] = std::copysign(std::sqrt(found.values[j]), of_u[j] + of_v[j] - 1);
  return parts_with(roots);
}

}  // namespace symnmf
