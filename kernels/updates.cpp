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
  constexpr Index run = device_is_gpu ? 1 : 256;  // summed in FP32
  const TwoSums sums = sum_entries(
      "projected step", z.rows, ceil_div(z.cols, run), KOKKOS_LAMBDA(Index i, Index piece) {
        const Index first = piece * run;
        const int count = static_cast<int>(smaller(z.cols, first + run) - first);
        const SinglePenalty local = p;
        const float* const from = &z(i, first);
        const float* const slopes = &gradient(i, first);
        const float* const bends = curvature.data + first;
        const float* const last = &h(i, first);
        float* const to = &next(i, first);
        float size = 0;
        float against = 0;
        SYMNMF_VECTOR_SUM(size, against)
        for (int j = 0; j < count; ++j) {
          const float moved = from[j] - local.slope(slopes[j], from[j]) / bends[j];
          const float value = smaller(0.5F * (moved + fabsf(moved)), local.upper);
          const float step = (from[j] - value) * bends[j];
          size += step * step;
          against += step * (value - last[j]);
          to[j] = value;
        }
        return TwoSums{size, against};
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
