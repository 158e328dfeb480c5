#include "src/rectangular/pca.hpp"

#include <fmt/core.h>

#include <cmath>

#include "kernels/dense/products.hpp"
#include "src/core/phrase.hpp"
#include "src/matrix/plan.hpp"
#include "src/rectangular/svd.hpp"

namespace symnmf {
namespace {

/// This rank's rows of factor·XXᵀ.
Array<float> outer_rows(const Comm& comm, const Partition& rows, In x, double factor) {
  require_memory(comm, 4.0 * static_cast<double>(rows.n * (2 * rows.block() + x.cols)),
                 phrase("<--covariance>"));
  Array<float> matrix("covariance", x.rows, rows.n, Contents::unset);
  Array<float> gathered;
  multiply(x, comm.gather_rows(rows, x, gathered).slice({0, rows.n}), matrix,
           {.transpose_b = true});
  scale(static_cast<float>(factor), matrix, matrix);
  return matrix;
}

}  // namespace

Components principal_components(const Comm& comm, const Series& series, const PcaOptions& options) {
  const Index local = series.rows.local();
  const Index k = options.k;
  const auto degrees = static_cast<double>(series.observations - 1);
  require_memory(
      comm, 4.0 * static_cast<double>(local * series.observations) + solver_bytes(local, k), "pca");
  Array<float> x("centred returns", local, series.observations, Contents::unset);
  const Array<int> counts("counts", local);
  const Array<Exclusion> reasons("reasons", local);
  series.for_blocks(comm, {0, series.observations}, "centring returns", [&](Range rows, Out block) {
    screen_rows(block, 2, counts.slice(rows), reasons.slice(rows));
    centre_rows(block, options.correlation);
    copy(block, x.slice(rows));
  });
  const double to_variance = options.correlation ? 1 : 1 / degrees;
  Components result{.scores = Small(series.observations, k), .reasons = download(reasons)};
  const std::vector<int> days = download(counts);
  bool has_gaps = false;
  for (Index i = 0; i < local; ++i)
    has_gaps = has_gaps || (result.reasons[i] == Exclusion::none && days[i] < x.cols);
  if (comm.any(has_gaps)) {
    require_memory(comm, 4.0 * static_cast<double>(x.size()), "pca of returns with gaps");
    fill_gaps(comm, series.rows, days, options.correlation, x);
  } else {
    finish_rows(x, false);
  }
  if (options.with_matrix) result.matrix = outer_rows(comm, series.rows, x, to_variance);
  const Rectangle centred(comm, std::move(x));
  Triplets found = leading_triplets(
      centred, series.rows,
      {k, options.tolerance, options.max_passes, options.fixed_passes, options.seed});
  if (std::ssize(found.values) < k) {
    throw InputError(phrase("<--k {}> is more than the {} components that these returns have", k,
                            found.values.size()));
  }
  const std::vector<float> v = download(found.v);
  for (Index at = 0; at < std::ssize(v); ++at)
    result.scores.values[at] = v[at] * found.values[at % k] * std::sqrt(to_variance * degrees);
  for (const double value : found.values) result.variances.push_back(value * value * to_variance);
  result.vectors = std::move(found.u);
  result.singular_values = std::move(found.values);
  result.total_variance = centred.facts.squares * to_variance;
  result.passes = found.passes;
  result.converged = found.converged;
  return result;
}

}  // namespace symnmf
