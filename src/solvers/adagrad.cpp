#include "src/solvers/adagrad.hpp"

#include <algorithm>
#include <cmath>

#include "symnmf/kernels/elementwise.hpp"
#include "symnmf/solvers/tall.hpp"

namespace symnmf {

void AdaGrad::start(Subspace, In initial) {
  const Comm& comm = s_.comm();
  for (Array<float>* block : {&h_, &exact_h_, &sh_, &gradient_, &squares_})
    *block = Array<float>("AdaGrad", s_.rows().local(), k_);
  if (initial.cols > 0) {
    copy(initial, h_);
  } else {  // uniform, scaled so that ‖HHᵀ‖ = ‖S‖
    fill_uniform(h_, options_.seed, s_.rows().mine().begin);
    const Small g = gram(comm, h_, h_);
    scale(static_cast<float>(std::pow(s_.squared_norm() / dot(g, g), 0.25)), h_, h_);
  }
  clamp(h_, adagrad_floor, static_cast<float>(options_.penalty.upper_bound));
  if (options_.learning_rate == 0) {
    const std::vector<double> sums = comm.sum(column_sums(h_));
    for (const double sum : sums)
      options_.learning_rate += 0.5 * sum / static_cast<double>(s_.rows().n * k_);
  }
  error = first_error_ = checked_error_ = evaluate();
  loadings = clone(h_);
}

void AdaGrad::update() {
  adagrad_step(gradient_, static_cast<float>(options_.learning_rate), options_.penalty, squares_,
               h_);
  ++iterations;
}

double AdaGrad::evaluate() {
  s_.apply(h_, sh_);
  copy(h_, exact_h_);
  fit_ = measure_fit(s_, h_, sh_, options_.penalty, adagrad_floor, gradient_);
  return std::max(0.0, 1 + (fit_.model_squares - 2 * dot(s_.comm(), h_, sh_)) / s_.squared_norm());
}

Step AdaGrad::advance(Index iterations_left) {
  const double share = share_;
  update();
  sampled_steps(iterations_left - 1);
  const double current = evaluate();
  // A penalty trades error for something else, so then the last iterate is the answer.
  const bool penalised = options_.penalty.l1 > 0 || options_.penalty.l2 > 0;
  if (current < error || penalised) {
    error = current;
    copy(h_, loadings);
  }
  if (iterations >= checked_at_ + check_interval) {
    const auto n = static_cast<double>(s_.rows().n);
    const double excess = 4 * fit_.projected / (n * static_cast<double>(k_)) /
                          (options_.tolerance * std::max(1.0, 1e4 / n));
    const double drop = (checked_error_ - current) / std::max(first_error_, 1e-12);
    checked_at_ = iterations;
    checked_error_ = current;
    converged = iterations >= warm_up && excess < 1 && std::abs(drop) < options_.tolerance / 10;
    if (iterations >= warm_up && !converged) after_check(drop, excess);
  }
  return {.error = current, .residual = fit_.residual, .share = share};
}

void AdaGrad::expose(Archive& archive) {
  archive.tall("/H", loadings);
  archive.tall("/adagrad/H", h_);
  archive.tall("/adagrad/snapshot", exact_h_);
  archive.tall("/adagrad/SH", sh_);
  archive.tall("/adagrad/gradient", gradient_);
  archive.tall("/adagrad/G", squares_);
  archive.scalars("/state", error, iterations, share_, options_.learning_rate, first_error_,
                  checked_error_, checked_at_);
}

std::unique_ptr<Method> adagrad_method(Operator& s, Index k, const SolverOptions& options) {
  return std::make_unique<AdaGrad>(s, k, options);
}

}  // namespace symnmf
