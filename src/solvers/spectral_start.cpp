#include <algorithm>
#include <cmath>

#include "src/solvers/methods.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/kernels/elementwise.hpp"
#include "symnmf/solvers/tall.hpp"

namespace symnmf {
namespace {

/// The columns are rows of u that are far apart: each is the longest once the earlier ones are
/// projected out. `rest` is workspace.
Small anchor_rows(const Comm& comm, In u, Out rest) {
  const Array<float> along("along the pivot", u.rows);
  copy(u, rest);
  Small anchors(u.cols, 0);
  for (Index j = 0; j < u.cols; ++j) {
    const RowPlace place = longest_row(comm, rest);
    anchors = side_by_side(anchors, transpose(fetch_row(comm, u, place)));
    const Small pivot = fetch_row(comm, rest, place);
    mix(rest, transpose(pivot), along);
    mix(along, (-1 / std::max(dot(pivot, pivot), 1e-30)) * pivot, rest, true);
  }
  return anchors;
}

}  // namespace

void spectral_start(const Comm& comm, const Subspace& space, Out h) {
  const Eigenpairs pairs = space.ritz();
  std::vector<double> inverses;
  std::vector<double> roots;
  for (const double value : pairs.values) {
    if (std::ssize(roots) == h.cols || value <= 1e-6 * std::abs(pairs.values[0])) break;
    inverses.push_back(1 / value);
    roots.push_back(std::sqrt(value));
  }
  const Index rank = std::ssize(roots);
  if (rank == 0)
    throw InputError(
        "the matrix has no positive eigenvalue, so no loadings fit it; is it a distance rather "
        "than a similarity?");
  // Y·V/λ is one power step closer to the eigenvectors than Q·V.
  const Array<float> x("scaled eigenvectors", h.rows, rank, Contents::unset);
  mix(space.y(), scale_columns(pairs.vectors.columns({0, rank}), inverses), x);
  fill(h, 0);
  const Out rotated = h.columns({0, rank});
  Small rotation = polar(anchor_rows(comm, x, rotated));
  scale_columns(x, upload_rounded("roots of eigenvalues", roots), x);
  for (int round = 0;; ++round) {
    mix(x, rotation, rotated);
    apply_transform(Transform::positive, rotated);
    if (round == 30) return;
    const Small next = polar(gram(comm, x, rotated));
    const Small change = next - rotation;
    if (dot(change, change) < 1e-6) return;
    rotation = next;
  }
}

}  // namespace symnmf
