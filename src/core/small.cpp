#include "src/core/small.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <stdexcept>

namespace symnmf {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<const RowMajor> map(const Small& a) { return {a.values.data(), a.rows, a.cols}; }
Eigen::Map<RowMajor> map(Small& a) { return {a.values.data(), a.rows, a.cols}; }

template <class Expression>
Small evaluate(const Expression& expression) {
  // Eigen blocks its products by cache size. Fixed sizes give unlike nodes the same bits, and so
  // the same branches.
  [[maybe_unused]] static const bool fixed =
      (Eigen::setCpuCacheSizes(32 << 10, 512 << 10, 4 << 20), true);
  Small result(expression.rows(), expression.cols());
  map(result).noalias() = expression;
  return result;
}

std::vector<double> inverse_deviations(const Small& covariance) {
  std::vector<double> inverses(covariance.rows);
  for (Index j = 0; j < covariance.rows; ++j)
    inverses[j] = covariance(j, j) > 0 ? 1 / std::sqrt(covariance(j, j)) : 0;
  return inverses;
}

}  // namespace

Small Small::slice(Range r) const { return evaluate(map(*this).middleRows(r.begin, r.size())); }
Small Small::columns(Range c) const { return evaluate(map(*this).middleCols(c.begin, c.size())); }
Small operator*(const Small& a, const Small& b) { return evaluate(map(a) * map(b)); }
Small transpose(const Small& a) { return evaluate(map(a).transpose()); }
Small identity(Index n) { return evaluate(RowMajor::Identity(n, n)); }
double trace(const Small& a) { return map(a).trace(); }
double dot(const Small& a, const Small& b) { return map(a).cwiseProduct(map(b)).sum(); }

Small operator*(double factor, Small a) {
  map(a) *= factor;
  return a;
}

Small operator+(Small a, const Small& b) {
  map(a) += map(b);
  return a;
}

Small operator-(Small a, const Small& b) {
  map(a) -= map(b);
  return a;
}

Small side_by_side(const Small& left, const Small& right) {
  Small both(left.rows, left.cols + right.cols);
  map(both).leftCols(left.cols) = map(left);
  map(both).rightCols(right.cols) = map(right);
  return both;
}

Small scale_columns(Small a, const std::vector<double>& factors) {
  for (Index j = 0; j < a.cols; ++j) map(a).col(j) *= factors[j];
  return a;
}

Eigenpairs eigenpairs(const Small& a) {
  if (a.rows == 0) return {};
  const Eigen::MatrixXd symmetric = 0.5 * (map(a) + map(a).transpose());
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(symmetric);
  if (solver.info() != Eigen::Success)
    throw std::runtime_error(
        "the numbers overflowed FP32; are some entries, a start or a penalty far too large?");
  Eigenpairs pairs{{}, evaluate(solver.eigenvectors().rowwise().reverse())};
  for (Index j = 0; j < a.rows; ++j) {
    pairs.values.push_back(solver.eigenvalues()[a.rows - 1 - j]);
    auto vector = map(pairs.vectors).col(j);
    if (vector.maxCoeff() < -vector.minCoeff()) vector *= -1;
  }
  return pairs;
}

Small symmetric_power(const Small& a, double exponent, double floor) {
  if (a.rows == 0) return a;
  Eigenpairs pairs = eigenpairs(a);
  const double least = std::max(floor * pairs.values[0], 0.0);
  for (double& value : pairs.values) value = value > least ? std::pow(value, exponent) : 0;
  return scale_columns(pairs.vectors, pairs.values) * transpose(pairs.vectors);
}

Small correlations_of(const Small& covariance) {
  const std::vector<double> inverses = inverse_deviations(covariance);
  return scale_columns(transpose(scale_columns(covariance, inverses)), inverses);
}

Small inverse_root_of(const Small& g, double floor) {
  return transpose(
      scale_columns(symmetric_power(correlations_of(g), -0.5, floor), inverse_deviations(g)));
}

Small orthonormal_columns(const Small& a) {
  const Eigen::HouseholderQR<Eigen::MatrixXd> qr{Eigen::MatrixXd(map(a))};
  Eigen::MatrixXd q = Eigen::MatrixXd::Identity(a.rows, std::min(a.rows, a.cols));
  q.applyOnTheLeft(qr.householderQ());
  for (Index j = 0; j < q.cols(); ++j) {
    if (qr.matrixQR()(j, j) < 0) q.col(j) *= -1;
  }
  return evaluate(q);
}

// With A = UΣVᵀ, AV = UΣ: its QR gives U, and completes it when A is singular.
Small polar(const Small& a) {
  const Small v = eigenpairs(transpose(a) * a).vectors;
  return orthonormal_columns(a * v) * transpose(v);
}

}  // namespace symnmf
