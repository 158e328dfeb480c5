#pragma once

#include <vector>

#include "src/core/view.hpp"

namespace symnmf {

/// A small row-major FP64 matrix on the host, the same on every rank. Eigen does its algebra,
/// behind this header so that neither nvcc nor the library's users compile Eigen.
struct Small {
  Index rows = 0;
  Index cols = 0;
  std::vector<double> values;

  Small() = default;
  Small(Index row_count, Index col_count)
      : rows(row_count), cols(col_count), values(row_count * col_count) {}

  double& operator()(Index i, Index j) { return values[i * cols + j]; }
  double operator()(Index i, Index j) const { return values[i * cols + j]; }
  View<double> view() { return {values.data(), rows, cols, cols}; }
  View<const double> view() const { return {values.data(), rows, cols, cols}; }
  Small slice(Range r) const;
  Small columns(Range c) const;
};

Small operator*(const Small& a, const Small& b);
Small operator*(double factor, Small a);
Small operator+(Small a, const Small& b);
Small operator-(Small a, const Small& b);
Small transpose(const Small& a);
Small identity(Index n);
Small side_by_side(const Small& left, const Small& right);
/// a · diag(factors)
Small scale_columns(Small a, const std::vector<double>& factors);
double trace(const Small& a);
/// The sum of entrywise products.
double dot(const Small& a, const Small& b);

/// Eigenvalues in descending order. Each vector is a column whose largest entry is positive.
struct Eigenpairs {
  std::vector<double> values;
  Small vectors;
};
/// Of the symmetric part of `a`.
Eigenpairs eigenpairs(const Small& a);
/// A symmetric matrix to that power, within the span of its eigenvalues that are over `floor` times
/// the largest.
Small symmetric_power(const Small& a, double exponent, double floor = 1e-9);
/// A covariance with its diagonal scaled to 1, or left at 0.
Small correlations_of(const Small& covariance);
/// An R that makes RᵀGR the identity, or a projection if G is singular, whatever the scales of G's
/// rows. RRᵀ then inverts G.
Small inverse_root_of(const Small& g, double floor = 1e-9);
/// Q of the thin QR factorization, with diag(R) >= 0.
Small orthonormal_columns(const Small& a);
/// The orthogonal matrix nearest to a square one.
Small polar(const Small& a);

}  // namespace symnmf
