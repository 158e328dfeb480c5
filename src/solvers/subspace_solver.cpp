// Minimises on a low-rank model that equals S on span(Q), then spends one pass to add H's new
// directions to Q. S·H, the error and the gradient are then exact.

#include <algorithm>
#include <cmath>

#include "src/solvers/methods.hpp"
#include "symnmf/kernels/elementwise.hpp"
#include "symnmf/solvers/tall.hpp"

namespace symnmf {
namespace {

class SubspaceSolver : public Method {
 public:
  SubspaceSolver(Operator& s, Index k, const SolverOptions& options)
      : s_(s), comm_(s.comm()), k_(k), options_(options), space_(s) {}

  void start(Subspace probe, In initial) override {
    space_ = std::move(probe);
    space_.keep_leading(k_ + oversampling);
    space_.reserve(4 * k_ + oversampling);
    loadings = Array<float>("H", s_.rows().local(), k_);
    if (initial.cols == 0) return spectral_start(comm_, space_, loadings);
    copy(initial, loadings);
    space_.expand(loadings);
  }

  Step advance(Index) override {
    ++iterations;
    minimise_model(std::max(options_.tolerance / 3, residual_ / 30));
    space_.expand(loadings);
    if (space_.width() > 3 * k_ + oversampling) {
      const Small leading = space_.ritz().vectors.columns({0, k_ + oversampling});
      space_.compress(
          orthonormal_columns(side_by_side(gram(comm_, space_.q(), loadings), leading)));
    }
    const Out sh = block(extrapolated_);
    const Small c = gram(comm_, space_.q(), loadings);
    mix(space_.y(), c, sh);
    const Fit fit = measure_fit(s_, loadings, sh, options_.penalty, 0, block(gradient_));
    // With H ≈ QC, this form of tr(HᵀSH) is off only by the square of the difference.
    const double overlap = 2 * dot(comm_, loadings, sh) - dot(c, space_.projected() * c);
    error = std::max(0.0, 1 + (fit.model_squares - 2 * overlap) / s_.squared_norm());
    residual_ = fit.residual;
    converged = residual_ < options_.tolerance;
    return {.error = error, .residual = residual_};
  }

  void expose(Archive& archive) override {
    space_.expose(archive);
    archive.tall("/H", loadings);
    archive.scalars("/state", residual_, iterations);
  }

  std::vector<double> eigenvalues() const override {
    std::vector<double> values = space_.ritz().values;
    values.resize(std::min(std::ssize(values), k_ + oversampling));
    return values;
  }

 private:
  Out block(Array<float>& space) const {
    return space.workspace("solver block", loadings.rows, k_);
  }

  /// Accelerated projected gradient on the model YQᵀ + QYᵀ − Q(QᵀY)Qᵀ, restarted whenever a step
  /// turns against the momentum. Row-local work and two small all-reduces a step; no pass.
  void minimise_model(double tolerance) {
    const Index width = space_.width();
    const double negative_curvature = std::max(0.0, -space_.ritz().values.back());
    const Out z = block(extrapolated_);
    const Out gradient = block(gradient_);
    Array<float> previous = clone(loadings);
    const Array<float> curvature("curvature", k_);
    double t = 1;
    for (int step = 0; step < 300; ++step) {
      const double t_next = (1 + std::sqrt(1 + 4 * t * t)) / 2;
      const auto momentum = static_cast<float>((t - 1) / t_next);
      combine(1 + momentum, loadings, -momentum, previous, z);
      const Small sums = transpose(comm_.sum(side_by_side(
          side_by_side(transpose(local_gram(space_.q(), z)), transpose(local_gram(space_.y(), z))),
          local_gram(z, z))));
      const Small qz = sums.slice({0, width});
      const Small g = sums.slice({2 * width, 2 * width + k_});
      mix(z, g, gradient);
      mix(space_.y(), -1 * qz, gradient, true);
      mix(space_.q(), space_.projected() * qz - sums.slice({width, 2 * width}), gradient, true);
      s_.discount_hidden(z, gradient);

      set_curvature(g, negative_curvature, curvature);
      const StepSums local =
          projected_step(z, gradient, curvature, options_.penalty, loadings, previous);
      std::swap(previous, loadings);
      const std::vector<double> totals = comm_.sum({local.squared_size, local.against_momentum});
      t = totals[1] > 0 ? 1 : t_next;
      if (totals[0] <= tolerance * tolerance * dot(g * g, g)) return;  // ‖Z·ZᵀZ‖² = tr G³
    }
  }

  /// A bound on the curvature along each column, from the sums of |ZᵀZ|.
  void set_curvature(const Small& g, double negative_curvature, Out curvature) const {
    std::vector<float> bounds(
        k_, static_cast<float>(negative_curvature + options_.penalty.l2 + 1e-6 * trace(g) + 1e-20));
    for (Index i = 0; i < k_; ++i) {
      for (Index j = 0; j < k_; ++j) bounds[j] += static_cast<float>(2 * std::abs(g(i, j)));
    }
    detail::to_device(curvature.data, bounds.data(), k_ * Index{sizeof(float)});
  }

  Operator& s_;
  const Comm& comm_;
  Index k_;
  SolverOptions options_;
  Subspace space_;
  double residual_ = 3e-2;
  Array<float> extrapolated_;
  Array<float> gradient_;
};

}  // namespace

std::unique_ptr<Method> subspace_method(Operator& s, Index k, const SolverOptions& options) {
  return std::make_unique<SubspaceSolver>(s, k, options);
}

}  // namespace symnmf
