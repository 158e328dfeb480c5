#include <algorithm>
#include <cmath>

#include "src/clustering/labels/agreement.hpp"
#include "src/rectangular/nmf_selection.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Of the factors of `a` with those of `b`, as matrices w·hᵀ.
Small inner_products(const Comm& comm, const NmfFit& a, const NmfFit& b) {
  Small products = gram(comm, a.w, b.w);
  const Small of_h = local_gram(a.h, b.h);
  for (std::size_t at = 0; at < products.values.size(); ++at)
    products.values[at] *= of_h.values[at];
  return products;
}

}  // namespace

std::vector<double> factor_stability(const Comm& comm, const NmfFit& best,
                                     const std::vector<NmfFit>& others) {
  const Index k = best.w.cols;
  const Small of_best = inner_products(comm, best, best);
  std::vector<std::vector<double>> matched(k);
  for (const NmfFit& other : others) {
    const Small of_other = inner_products(comm, other, other);
    Small cosines = inner_products(comm, best, other);
    for (Index c = 0; c < k; ++c) {
      for (Index d = 0; d < k; ++d) {
        const double lengths = std::sqrt(of_best(c, c) * of_other(d, d));
        cosines(c, d) = lengths > 0 ? std::min(cosines(c, d) / lengths, 1.0) : 0;
      }
    }
    const std::vector<int> partners = best_matching(cosines);
    for (Index c = 0; c < k; ++c) matched[c].push_back(cosines(c, partners[c]));
  }
  // With too large a k, each fit cuts some real factor in two. The median looks past those fits.
  std::vector<double> stability;
  for (std::vector<double>& cosines : matched) {
    std::ranges::sort(cosines);
    stability.push_back((cosines[(others.size() - 1) / 2] + cosines[others.size() / 2]) / 2);
  }
  return stability;
}

}  // namespace symnmf
