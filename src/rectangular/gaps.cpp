// A gap that counted as the mean would shrink its instrument's variance and covariances by the
// share of days that it lacks. Instead each row is regressed, over its own days, on the leading
// components of all rows, and the fit stands in for its gaps. Its residuals are scaled up to stand
// for all days.

#include <algorithm>
#include <cmath>

#include "kernels/dense/elementwise.hpp"
#include "kernels/solvers/elastic_net.hpp"
#include "src/rectangular/pca.hpp"
#include "src/rectangular/svd.hpp"
#include "src/series/market.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

constexpr Index most_components = 16;
constexpr int rounds = 3;

/// days × components, scaled so that a row's coefficients have a mean square of 1. Below them come
/// made-up days on which every row is zero: a ridge penalty, which matters only to short histories.
Small design_of(const Comm& comm, const Partition& rows, Array<float> filled) {
  const Index days = filled.cols;
  const Index wanted = std::clamp<Index>(std::min(rows.n / 2, days / 4), 1, most_components);
  const Triplets found =
      leading_triplets(Rectangle(comm, std::move(filled)), rows, {.k = wanted, .fixed_passes = 4});
  const std::vector<float> v = download(found.v);
  Small design(days + wanted, wanted);
  for (Index j = 0; j < std::ssize(found.values); ++j) {
    for (Index t = 0; t < days; ++t)
      design(t, j) = v[t * wanted + j] * found.values[j] / std::sqrt(static_cast<double>(rows.n));
    design(days + j, j) = std::sqrt(0.5 / static_cast<double>(days));
  }
  return design;
}

/// The fit of each row of x, plus its residuals times its `stretch`.
Array<float> fit_with_residuals(In x, const Small& design, In stretch) {
  const Regressors regressors(design);
  const Small by_day = transpose(design.slice({0, x.cols}));
  Array<float> result("rows without gaps", x.rows, x.cols, Contents::unset);
  for_pieces({0, x.rows}, block_height(design.rows), [&](Range rows) {
    const Array<float> y("rows with made-up days", rows.size(), design.rows);
    const Array<float> fits("coefficients", rows.size(), design.cols + regression_extras);
    const Out own = y.columns({0, x.cols});
    const Out fitted = result.slice(rows);
    copy(x.slice(rows), own);
    elastic_net_rows(y, regressors, {.tolerance = 1e-4, .max_sweeps = 200}, fits);
    finish_rows(fits, false);
    mix(fits.columns({0, design.cols}), by_day, fitted);
    combine(1, own, -1, fitted, own);
    finish_rows(own, false);
    scale_rows(stretch.slice(rows), own, own);
    combine(1, fitted, 1, own, fitted);
  });
  return result;
}

}  // namespace

void fill_gaps(const Comm& comm, const Partition& rows, const std::vector<int>& counts,
               bool unit_length, Out x) {
  const auto days = static_cast<double>(x.cols);
  const auto of_shares = [&](double power) {
    std::vector<double> values(counts.size());
    for (std::size_t i = 0; i < counts.size(); ++i)
      values[i] = std::pow(std::max(counts[i], 1) / days, power);
    return upload_rounded("shares of days", values);
  };
  Array<float> filled = clone(x);
  finish_rows(filled, false);
  const Array<double> squares("squares", x.rows);
  add_row_dots(filled, filled, squares);
  std::vector<double> lengths = download(squares);
  for (std::size_t i = 0; i < counts.size(); ++i)
    lengths[i] = std::sqrt(lengths[i] * (days - 1) / std::max(counts[i] - 1, 1));

  // Every row gets the same variance a day, and a short one little say in the components.
  centre_rows(x, true);
  scale_rows(of_shares(0.5), x, x);
  copy(x, filled);
  finish_rows(filled, false);
  for (int round = 1; round <= rounds; ++round) {
    scale_rows(of_shares(0.5), filled, filled);
    const Small design = design_of(comm, rows, std::move(filled));
    filled = fit_with_residuals(x, design, of_shares(round == rounds ? -0.5 : 0));
  }
  copy(filled, x);
  centre_rows(x, true);
  if (!unit_length) scale_rows(upload_rounded("lengths", lengths), x, x);
}

}  // namespace symnmf
