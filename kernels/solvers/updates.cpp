#include "kernels/solvers/updates.hpp"

#include "kernels/dense/device_sums.hpp"
#include "kernels/runtime/kokkos.hpp"
#include "kernels/runtime/runtime.hpp"
#include "kernels/runtime/workspace.hpp"
#include "kernels/simd/simd.hpp"

namespace symnmf {

struct SinglePenalty {
  float l1;
  float l2;
  float upper;

  explicit SinglePenalty(const Penalty& p)
      : l1(static_cast<float>(p.l1)),
        l2(static_cast<float>(p.l2)),
        upper(static_cast<float>(p.upper_bound)) {}
  SYMNMF_PORTABLE float slope(float gradient, float h) const { return gradient + l1 + l2 * h; }
};

namespace {

void simd_step(In z, In gradient, In curvature, const Penalty& penalty, In h, Out next,
               View<double> sums) {
  const auto add_piece = [=](Index piece, double& size, double& against) {
    const Range rows =
        Range{0, simd::step_rows}.shifted(piece * simd::step_rows).within({0, z.rows});
    const StepSums own = simd::projected_step(z.slice(rows), gradient.slice(rows), curvature.data,
                                              penalty, h.slice(rows), next.slice(rows));
    size += own.squared_size;
    against += own.against_momentum;
  };
  Kokkos::parallel_reduce("projected step", HostLoop(0, ceil_div(z.rows, simd::step_rows)),
                          add_piece, sums.data[0], sums.data[1]);
}

}  // namespace

void projected_step(In z, In gradient, In curvature, const Penalty& penalty, In h, Out next,
                    View<double> sums) {
  if (engine() == Engine::simd) return simd_step(z, gradient, curvature, penalty, h, next, sums);
  const SinglePenalty p(penalty);
  sum_entries(
      "projected step", z.rows, z.cols, sums, KOKKOS_LAMBDA(Index i, Index j) {
        const float moved = z(i, j) - p.slope(gradient(i, j), z(i, j)) / curvature[j];
        const float value = smaller(0.5F * (moved + fabsf(moved)), p.upper);
        const float step = (z(i, j) - value) * curvature[j];
        const TwoSums own{step * step, step * (value - h(i, j))};
        next(i, j) = value;
        return own;
      });
}

void projected_gradient_squares(In h, In gradient, const Penalty& penalty, float floor,
                                View<double> result) {
  const SinglePenalty p(penalty);
  sum_entries(
      "projected gradient", h.rows, h.cols, result, KOKKOS_LAMBDA(Index i, Index j) {
        const float g = p.slope(gradient(i, j), h(i, j));
        const bool blocked = g > 0 ? h(i, j) <= floor : h(i, j) >= p.upper;
        return TwoSums{blocked ? 0 : square(g), 0};
      });
}

double projected_gradient_squares(In h, In gradient, const Penalty& penalty, float floor) {
  return fetch_sums(1, 1, [&](View<double> sum) {
    projected_gradient_squares(h, gradient, penalty, floor, sum);
  })[0];
}

void adagrad_step(In gradient, float rate, const Penalty& penalty, Out squares, Out h) {
  const SinglePenalty p(penalty);
  const float floor = adagrad_floor;
  for_entries(
      "AdaGrad step", h.rows, h.cols, KOKKOS_LAMBDA(Index i, Index j) {
        const float g = 4 * p.slope(gradient(i, j), h(i, j));
        squares(i, j) += g * g;
        const float moved = h(i, j) - rate * g / (sqrtf(squares(i, j)) + 1e-8F);
        h(i, j) = smaller(larger(moved, floor), p.upper);
      });
}

}  // namespace symnmf
