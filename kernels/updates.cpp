#include "symnmf/kernels/updates.hpp"

#include "kernels/kokkos.hpp"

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

StepSums projected_step(In z, In gradient, In curvature, const Penalty& penalty, In h, Out next) {
  const SinglePenalty p(penalty);
  // Two sweeps, since the first vectorises on a CPU and an FP64 sum does not.
  for_entries(
      "projected step", z.rows, z.cols, KOKKOS_LAMBDA(Index i, Index j) {
        const float moved = z(i, j) - p.slope(gradient(i, j), z(i, j)) / curvature.data[j];
        next(i, j) = smaller(0.5F * (moved + fabsf(moved)), p.upper);
      });
  const TwoSums sums = sum_entries(
      "step sums", z.rows, z.cols, KOKKOS_LAMBDA(Index i, Index j) {
        const double step = (z(i, j) - next(i, j)) * curvature.data[j];
        return TwoSums{step * step, step * (next(i, j) - h(i, j))};
      });
  return {sums.first, sums.second};
}

double projected_gradient_squares(In h, In gradient, const Penalty& penalty, float floor) {
  const SinglePenalty p(penalty);
  return sum_entries(
             "projected gradient", h.rows, h.cols,
             KOKKOS_LAMBDA(Index i, Index j) {
               const float g = p.slope(gradient(i, j), h(i, j));
               const bool blocked = g > 0 ? h(i, j) <= floor : h(i, j) >= p.upper;
               return TwoSums{blocked ? 0 : square(g), 0};
             })
      .first;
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
