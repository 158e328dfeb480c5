// Minimises on a low-rank model that equals S on span(Q), then spends one pass to add H's new
// directions to Q. S·H, the error and the gradient are then exact. Where that would take about as
// many passes as steps on S itself, or the model costs more than they do, it takes those.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/dense/elementwise.hpp"
#include "src/solvers/direct_descent.hpp"
#include "src/solvers/joint_sums.hpp"
#include "src/solvers/methods.hpp"
#include "src/solvers/model_descent.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

class SubspaceSolver : public Method {
 public:
  SubspaceSolver(Operator& s, Index k, const SolverOptions& options)
      : s_(s), comm_(s.comm()), k_(k), options_(options), space_(s) {}

  void start(Subspace probe, In initial) override {
    space_ = std::move(probe);
    if (!start_is_probed) space_.keep_leading(k_ + oversampling);
    direct_ = !options_.max_passes && suits_direct_steps();
    if (!direct_) space_.reserve(4 * k_ + oversampling);
    loadings = Array<float>("H", s_.rows().local(), k_);
    if (initial.cols == 0) return spectral_start(s_, space_, loadings);
    copy(initial, loadings);
    if (start_is_probed) {
      residual_ = options_.tolerance;
      return;
    }
    if (!direct_) {
      space_.expand(loadings);
      return;
    }
    // A first step from far too large a start would empty columns.
    const Small g = exact_gram(comm_, loadings, loadings);
    if (const double excess = dot(g, g) / s_.squared_norm(); excess > 2)
      scale(static_cast<float>(std::pow(excess, -0.25)), loadings, loadings);
  }

  Step advance(Index) override {
    if (direct_) return advance_directly();
    ++iterations;
    minimise_model(s_, space_, options_.penalty, std::max(options_.tolerance / 3, residual_ / 30),
                   loadings);
    // The pass that would only confirm the answer is spared where a bound does as well.
    const auto [qh, yh, y_squares] =
        sum_together(comm_, gram_term(space_.q(), loadings), gram_term(space_.y(), loadings),
                     dot_term(space_.y(), space_.y()));
    const double error_bound = bound_model_error(qh, y_squares(0, 0));
    if (error_bound < options_.tolerance / 2)
      measure(qh, yh - space_.projected() * qh, error_bound);
    if (converged) return {.error = error, .residual = residual_};
    space_.expand(loadings);
    if (space_.width() > 3 * k_ + oversampling) {
      const Small leading = space_.ritz().vectors.columns({0, k_ + oversampling});
      space_.compress(
          orthonormal_columns(side_by_side(gram(comm_, space_.q(), loadings), leading)));
    }
    measure(gram(comm_, space_.q(), loadings), {}, 0);
    return {.error = error, .residual = residual_};
  }

  void expose(Archive& archive) override {
    space_.expose(archive);
    archive.tall("/H", loadings);
    archive.scalars("/state", residual_, iterations);
    std::vector<double> direct(direct_ ? 1 : 0);
    archive.numbers("/direct", direct);
    direct_ = !direct.empty();
    if (direct_) descent_.expose(archive);
  }

  std::vector<double> eigenvalues() const override {
    std::vector<double> values = space_.ritz().values;
    values.resize(std::min(std::ssize(values), k_ + oversampling));
    return values;
  }

  double patience() const override { return direct_ ? 10 : 1; }

 private:
  /// The model pays where it holds nearly all of S. Otherwise it needs nearly as many passes if no
  /// gap follows k, and ten times the steps, each of about 16k multiply-adds for an entry of H.
  bool suits_direct_steps() const {
    if (k_ < many_clusters && !(near_the_end && s_.pass_cost() <= 2000)) return false;
    const std::vector<double> values = space_.ritz().values;
    const double held = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
    const bool flat = std::ssize(values) > k_ && values[k_] > 0.7 * values[k_ - 1];
    return held < 0.98 * s_.squared_norm() &&
           (flat || near_the_end || s_.pass_cost() <= 30 * static_cast<double>(k_));
  }

  Step advance_directly() {
    const bool stalled = minimise_directly(s_, space_.ritz().values, options_.penalty,
                                           options_.tolerance, pause, descent_, loadings);
    ++iterations;
    const Array<float> sh("S H", loadings.rows, k_, Contents::unset);
    s_.apply(loadings, sh);
    judge(sh, dot(comm_, loadings, sh), 0);
    converged = converged || stalled;
    return {.error = error, .residual = residual_};
  }

  /// The most by which the model's S·H can be off, over its size. S is the model plus R, which acts
  /// only on the part D of H outside Q, and ‖RD‖ ≤ ‖R‖·‖D‖₂ with ‖R‖² = ‖S‖² − ‖model‖². c = QᵀH.
  double bound_model_error(const Small& c, double y_squares) const {
    const Array<float> outside = clone(loadings);
    mix(space_.q(), -1 * c, outside, true);
    const double d_squared = eigenpairs(gram(comm_, outside, outside)).values[0];
    const Small& core = space_.projected();
    const double model_squares = 2 * y_squares - dot(core, core);
    const double rounding = 1e-5 * s_.squared_norm();
    const double r_squared = std::max(0.0, s_.squared_norm() - model_squares) + rounding;
    return std::sqrt(r_squared * d_squared / dot(core * c, core * c));
  }

  /// The error and the residual on the model, which is exact if `error_bound` is 0. Otherwise
  /// `rest` is YᵀD.
  void measure(const Small& c, const Small& rest, double error_bound) {
    const Array<float> sh("S H", loadings.rows, k_, Contents::unset);
    mix(space_.y(), c, sh);
    // With H ≈ QC, this form of tr(HᵀSH) is off only by the square of the difference.
    const double overlap = 2 * dot(comm_, loadings, sh) - dot(c, space_.projected() * c);
    if (error_bound > 0) mix(space_.q(), rest, sh, true);
    judge(sh, overlap, error_bound);
  }

  /// `overlap` is tr(HᵀSH).
  void judge(In sh, double overlap, double error_bound) {
    const Array<float> gradient("gradient", loadings.rows, k_, Contents::unset);
    const Optimality fit = measure_optimality(s_, loadings, sh, options_.penalty, 0, gradient);
    error = std::max(0.0, 1 + (fit.model_squares - 2 * overlap) / s_.squared_norm());
    residual_ = fit.residual + error_bound;
    converged = residual_ < options_.tolerance;
  }

  Operator& s_;
  const Comm& comm_;
  Index k_;
  SolverOptions options_;
  Subspace space_;
  bool direct_ = false;  ///< steps are taken on S itself
  Descent descent_;
  double residual_ = 3e-2;
};

}  // namespace

const SolverTraits subspace_solver{
    .make = construct<SubspaceSolver>, .default_passes = 100, .refines_probe = true};

}  // namespace symnmf
