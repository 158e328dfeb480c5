#include "src/solvers/adagrad.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/dense/device_sums.hpp"
#include "kernels/dense/elementwise.hpp"
#include "src/core/log.hpp"
#include "src/solvers/joint_sums.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {

// Uniform, scaled so that ‖HHᵀ‖ = ‖S‖.
void AdaGrad::draw_start() {
  fill_uniform(h_, options_.seed, s_.rows().mine().begin);
  const Small g = gram(s_.comm(), h_, h_);
  scale(static_cast<float>(std::pow(s_.squared_norm() / dot(g, g), 0.25)), h_, h_);
  clamp(h_, adagrad_floor, static_cast<float>(options_.penalty.upper_bound));
}

void AdaGrad::start(Subspace, In initial) {
  const Comm& comm = s_.comm();
  for (Array<float>* block : {&h_, &exact_h_, &sh_, &gradient_, &squares_})
    *block = Array<float>("AdaGrad", s_.rows().local(), k_);
  if (initial.cols > 0) {
    copy(initial, h_);
    clamp(h_, adagrad_floor, static_cast<float>(options_.penalty.upper_bound));
  } else {
    draw_start();
  }
  start_is_given_ = initial.cols > 0;
  step_size_ = options_.learning_rate.value_or(0);
  if (!options_.learning_rate) {
    const std::vector<double> sums = comm.sum(column_sums(h_));
    for (const double sum : sums) step_size_ += 0.5 * sum / static_cast<double>(s_.rows().n * k_);
  }
  error = first_error_ = checked_error_ = evaluate();
  loadings = clone(h_);
}

void AdaGrad::update() {
  adagrad_step(gradient_, static_cast<float>(step_size_), options_.penalty, squares_, h_);
  ++iterations;
}

double AdaGrad::evaluate() {
  s_.apply(h_, sh_);
  copy(h_, exact_h_);
  fit_ = measure_optimality(s_, h_, sh_, options_.penalty, adagrad_floor, gradient_);
  return std::max(0.0, 1 + (fit_.model_squares - 2 * dot(s_.comm(), h_, sh_)) / s_.squared_norm());
}

// A column near zero has a tiny gradient even while it grows, which the published test takes for
// rest. Beside its own column of SH that gradient is large.
double AdaGrad::largest_unrest() const {
  const Term unblocked{k_, 1, [&](View<double> into) {
                         for_pieces({0, k_}, 1, [&](Range c) {
                           projected_gradient_squares(h_.columns(c), gradient_.columns(c),
                                                      options_.penalty, adagrad_floor,
                                                      into.slice(c));
                         });
                       }};
  const auto [moving, sizes] = sum_together(s_.comm(), unblocked, column_term(sh_, true));
  double largest = 0;
  for (Index c = 0; c < k_; ++c) {
    if (sizes(c, 0) > 0) largest = std::max(largest, std::sqrt(moving(c, 0) / sizes(c, 0)));
  }
  return largest;
}

// A step many times the size of H's entries overshoots. The gradients there fill the accumulator,
// and the entries that then fell to the floor can never climb back. What is left of H is an
// accident of rounding, and can lead to a poor local minimum, so a random start is taken again.
void AdaGrad::recover_from_long_steps() {
  const double typical_entry =
      std::sqrt(std::sqrt(s_.squared_norm()) / static_cast<double>(s_.rows().n * k_));
  if (step_size_ <= 2 * typical_entry) return;
  step_size_ = typical_entry / 2;
  fill(squares_, 0);
  if (!start_is_given_) {
    draw_start();
    checked_error_ = evaluate();
  }
  note(fmt::format("stalled far from a solution at iteration {}; the step size is now {:.3g}",
                   iterations, step_size_ / std::sqrt(s_.unit())));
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
    if (iterations >= warm_up) {
      const double unrest = largest_unrest();
      converged = excess < 1 && std::abs(drop) < options_.tolerance / 10 &&
                  unrest * unrest < options_.tolerance &&
                  (penalised || current <= error + options_.tolerance);
      if (std::abs(drop) < stalled_drop && unrest > far_from_rest) recover_from_long_steps();
      if (!converged) after_check(drop, excess);
    }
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
  archive.scalars("/state", error, iterations, share_, step_size_, first_error_, checked_error_,
                  checked_at_);
  std::vector<double> drawn(start_is_given_ ? 0 : 1);  // an earlier release's file has none
  archive.numbers("/adagrad/drawn_start", drawn);
  start_is_given_ = drawn.empty();
}

const SolverTraits adagrad_solver{.make = construct<AdaGrad>, .columns_a_cluster = 8};

}  // namespace symnmf
