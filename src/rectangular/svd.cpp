// Triplets come in rounds, each projected out of the products of the next, so that one entry with a
// million times the size of the rest does not hide them. Centring is one more such projection.

#include "src/rectangular/svd.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dense/elementwise.hpp"
#include "src/solvers/subspace.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// FP32 products with AAᵀ blur eigenvalues that are this far under the largest.
constexpr double resolved_range = 1e-3;

/// P·AAᵀ·P / ‖A‖², where P removes the directions that are known.
class DeflatedOuter : public Operator {
 public:
  DeflatedOuter(const Rectangle& a, const Partition& rows, In known)
      : Operator(a.comm, rows), a_(a), known_(known) {}

 private:
  void product(In x, Out y, const ColumnSample& /*sample*/) override {
    const Array<float> left = padded_copy(x);
    const Out right = right_.workspace("transposed product", a_.cols, left.cols);
    const auto shrink = static_cast<float>(1 / std::sqrt(a_.facts.squares));
    project(left);
    a_.transposed_times(left, right);
    scale(shrink, right, right);
    a_.times(right, left);
    project(left);
    scale(shrink, left.columns({0, y.cols}), y);
  }

  Array<double> compute_row_squares() override { throw std::logic_error("AAᵀ has no entries"); }

  /// Twice, since the first leaves rounding error in proportion to what it took.
  void project(Out x) const {
    for (int round = 0; round < 2 && known_.cols > 0; ++round)
      mix(known_, -1 * gram(comm(), known_, x, Sums::exact), x, true);
  }

  const Rectangle& a_;
  In known_;
  Array<float> right_;
};

/// Writes the leading eigenvectors that one round resolves, and returns their eigenvalues.
std::vector<double> resolve_round(Operator& outer, const SvdOptions& options, Out vectors,
                                  Triplets& result) {
  Subspace space(outer);
  space.probe(padded(vectors.cols + oversampling / 2), options.seed);
  if (space.width() == 0) return {};
  if (options.fixed_passes > 0) space.converge(vectors.cols, 0, options.fixed_passes - 2);
  const Index more = options.fixed_passes > 0 ? 0 : options.max_passes - 2;
  result.converged = space.converge(vectors.cols, options.tolerance, more) && result.converged;
  result.passes += std::llround(outer.passes);
  auto [values, directions] = space.ritz();
  values.resize(std::min(vectors.cols, space.width()));
  std::erase_if(values, [least = resolved_range * values[0]](double v) { return v <= least; });
  const Range found{0, std::ssize(values)};
  mix(space.q(), directions.columns(found), vectors.columns(found));
  return values;
}

/// Whether σ·u is more than rounding error in any row.
bool stands_out(const Rectangle& a, In u, double sigma_squared, double mean_squares) {
  const std::vector<float> entries = download(clone(u));
  return a.comm.any(!std::equal(
      entries.begin(), entries.end(), a.row_squares.begin(), [&](double entry, double squares) {
        return sigma_squared * entry * entry <= 1e-10 * (squares + mean_squares);
      }));
}

/// σ = ‖Aᵀu‖, which is off only by the square of the error in u.
void find_right_vectors(const Rectangle& a, Index count, Triplets& result) {
  const Array<float> right("Aᵀ U", a.cols, padded(result.u.cols), Contents::unset);
  a.transposed_times(padded_copy(result.u), right);
  const std::vector<double> squares = column_sums(right, true);
  const std::vector<double> lengths = a.comm.sum(column_sums(result.u, true));
  std::vector<double> factors(result.u.cols);
  for (Index j = 0; j < count; ++j) {
    const double sigma = std::sqrt(squares[j] / lengths[j]);
    result.values.push_back(j > 0 ? std::min(sigma, result.values.back()) : sigma);
    factors[j] = 1 / std::sqrt(squares[j]);
  }
  result.v = clone(right.columns({0, result.u.cols}));
  scale_columns(result.v, upload_rounded("inverse lengths", factors), result.v);
}

}  // namespace

Triplets leading_triplets(const Rectangle& a, const Partition& rows, const SvdOptions& options) {
  const Comm& comm = a.comm;
  const Index first = options.centre ? 1 : 0;
  const Array<float> known("left vectors", a.local, first + options.k);
  Triplets result;
  double mean_squares = 0;
  if (options.centre) {
    const auto count = static_cast<double>(rows.n);
    const Array<float> means("column means", a.cols, band_lanes, Contents::unset);
    fill(known.columns({0, 1}), static_cast<float>(1 / count));
    a.transposed_times(padded_copy(known.columns({0, 1})), means);
    result.means = download(clone(means.columns({0, 1})));
    mean_squares = local_dot(means, means);
    fill(known.columns({0, 1}), static_cast<float>(1 / std::sqrt(count)));
  }
  Index done = first;
  for (bool exhausted = a.facts.squares == 0; !exhausted && done < known.cols;) {
    DeflatedOuter outer(a, rows, known.columns({0, done}));
    const std::vector<double> values =
        resolve_round(outer, options, known.columns({done, known.cols}), result);
    exhausted = values.empty() || !stands_out(a, known.columns({done, done + 1}),
                                              values[0] * a.facts.squares, mean_squares);
    for (std::size_t j = 0; j < values.size() && !exhausted; ++j, ++done) {
      const Out column = known.columns({done, done + 1});
      if (fetch_row(comm, column, longest_row(comm, column))(0, 0) < 0) scale(-1, column, column);
    }
  }
  fill(known.columns({done, known.cols}), 0);
  result.u = clone(known.columns({first, known.cols}));
  find_right_vectors(a, done - first, result);
  return result;
}

}  // namespace symnmf
