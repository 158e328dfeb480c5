#include <fmt/core.h>

#include <cmath>

#include "kernels/dense/device_sums.hpp"
#include "kernels/dense/elementwise.hpp"
#include "src/comm/comm.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/solvers/joint_sums.hpp"
#include "src/solvers/methods.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {

const SolverTraits& traits_of(Solver solver) {
#define SYMNMF_ADDRESS(name) &name##_solver,
  static constexpr std::array all{SYMNMF_SOLVERS(SYMNMF_ADDRESS)};
#undef SYMNMF_ADDRESS
  return *all.at(static_cast<std::size_t>(solver));
}

// H is √unit times its true size, so S·H and the gradient are unit^1.5 times theirs.
Penalty in_units_of(const Operator& s, const Penalty& penalty) {
  const double root = std::sqrt(s.unit());
  return {penalty.l1 * s.unit() * root, penalty.l2 * s.unit(), penalty.upper_bound * root};
}

std::unique_ptr<Method> make_method(Operator& s, Index k, const SolverOptions& options) {
  SolverOptions scaled = options;
  scaled.penalty = in_units_of(s, options.penalty);
  if (scaled.learning_rate) *scaled.learning_rate *= std::sqrt(s.unit());
  return traits_of(options.solver).make(s, k, scaled);
}

void drive(Method& method, const Operator& s, const SolverOptions& options, double first_pass,
           std::vector<Step>& history, const std::function<void()>& between) {
  const double max_passes = options.max_passes
                                ? static_cast<double>(*options.max_passes)
                                : traits_of(options.solver).default_passes * method.patience();
  Progress progress(name_of(options.solver));
  method.pause = [&s, between] {
    if (between) between();
    heed_stop(s.comm());
  };
  while (true) {
    Step step = method.advance(options.max_iterations - method.iterations);
    step.iterations = static_cast<double>(method.iterations);
    step.passes = s.passes;
    if (!std::isfinite(step.error))
      throw InputError(phrase("the solver overflowed; is <--lr> or the start far too large?"));
    history.push_back(step);
    progress.update(fmt::format("pass {:.0f}, error {:.6f}, residual {:.1e}", step.passes,
                                step.error, step.residual));
    if (method.converged || method.iterations >= options.max_iterations ||
        s.passes - first_pass >= max_passes)
      return;
    method.pause();
  }
}

double spectral_gap(const std::vector<double>& eigenvalues, Index k) {
  if (std::ssize(eigenvalues) < k + 2) return 0;
  return eigenvalues[k] / std::max(std::abs(eigenvalues[k + 1]), 1e-7 * std::abs(eigenvalues[0]));
}

double penalty_of(const Comm& comm, const Penalty& penalty, In h) {
  if (penalty.l1 == 0 && penalty.l2 == 0) return 0;
  double sum = 0;
  for (const double column : comm.sum(column_sums(h))) sum += column;
  return penalty.l1 * sum + penalty.l2 * dot(comm, h, h) / 2;
}

Optimality measure_optimality(Operator& s, In h, In sh, const Penalty& penalty, float floor,
                              Out gradient) {
  const Small g = exact_gram(s.comm(), h, h);
  scale(-1, sh, gradient);
  mix(h, g, gradient, true);
  const double hidden = s.discount_hidden(h, gradient);
  const Term unblocked{.write = [&](View<double> into) {
    projected_gradient_squares(h, gradient, penalty, floor, into);
  }};
  const auto [left_out, moving, whole] =
      sum_together(s.comm(), known_term({hidden}), unblocked, dot_term(sh, sh));
  return {dot(g, g) - left_out(0, 0), std::sqrt(moving(0, 0)),
          whole(0, 0) > 0 ? std::sqrt(moving(0, 0) / whole(0, 0)) : 0};
}

}  // namespace symnmf
