#include "symnmf/analysis/pca.hpp"

#include <fmt/core.h>

#include <cmath>

#include "symnmf/core/error.hpp"
#include "symnmf/matrix/plan.hpp"
#include "symnmf/solvers/subspace.hpp"
#include "symnmf/solvers/tall.hpp"

namespace symnmf {

Components principal_components(const Comm& comm, const Series& series, const PcaOptions& options) {
  const Index local = series.rows.local();
  const Index k = options.k;
  const auto degrees = static_cast<double>(series.observations - 1);
  require_memory(
      comm, 4.0 * static_cast<double>(local * series.observations) + solver_bytes(local, k), "pca");
  const Array<float> x("centred returns", local, series.observations, Contents::unset);
  const Array<int> counts("counts", local);
  const Array<Exclusion> reasons("reasons", local);
  series.for_blocks({0, series.observations}, "centring returns", [&](Range rows, Out block) {
    screen_rows(block, 2, counts.slice(rows), reasons.slice(rows));
    centre_rows(block, options.correlation);
    finish_rows(block, false);
    copy(block, x.slice(rows));
  });
  // Rows are brought to about unit length, so that the units of the returns do not matter.
  const double squares = dot(comm, x, x);
  const double size = options.correlation || squares == 0
                          ? 1
                          : std::sqrt(squares / static_cast<double>(series.rows.n));
  scale(static_cast<float>(1 / size), x, x);
  const double to_variance = options.correlation ? 1 : size * size / degrees;

  Components result;
  const auto covariance = gram_operator(comm, series.rows, x);
  Subspace space(*covariance);
  space.probe(k + oversampling, options.seed);
  if (options.fixed_passes > 0) {
    space.converge(k, 0, options.fixed_passes - 2);
    result.converged = space.converge(k, options.tolerance, 0);
  } else {
    result.converged = space.converge(k, options.tolerance, options.max_passes - 2);
  }
  if (space.width() < k) {
    throw InputError(fmt::format("--k {} is more than the {} components that these returns have", k,
                                 space.width()));
  }
  const Eigenpairs pairs = space.ritz();
  result.vectors = Array<float>("components", local, k);
  mix(space.q(), pairs.vectors.columns({0, k}), result.vectors);
  for (Index j = 0; j < k; ++j) {
    const Out column = result.vectors.columns({j, j + 1});
    if (fetch_row(comm, column, longest_row(comm, column))(0, 0) < 0) scale(-1, column, column);
    result.variances.push_back(pairs.values[j] * to_variance);
  }
  result.total_variance = squares / (size * size) * to_variance;
  result.scores = std::sqrt(to_variance * degrees) * gram(comm, x, result.vectors);
  result.reasons = download(reasons);
  result.passes = std::llround(covariance->passes);
  return result;
}

}  // namespace symnmf
