// Coordinate descent on 32 rows side by side: the lanes of a CPU's vectors, or the threads of a
// warp. A sweep takes k² multiply-adds a row, less those of the entries that stay at zero.

#include "kernels/least_squares.hpp"

#include "kernels/kokkos.hpp"
#include "kernels/workspace.hpp"

namespace symnmf {

struct NonnegativeRows {
  static constexpr Index side = 32;
  static constexpr int lanes = device_is_gpu ? 1 : side;

  In gram;
  In products;
  float l1, l2, upper, tolerance;
  int most_sweeps;
  Out h;
  Out scratch;  ///< for each 32 rows: their k values, then their k slopes, each as a row of 32

  /// slopes −= G(j, ·)·changes
  SYMNMF_PORTABLE void spread(Index j, const float (&changes)[lanes], float* slopes) const {
    for (Index c = 0; c < gram.cols; ++c) {
      const float entry = gram(j, c);
      for (int lane = 0; lane < lanes; ++lane) slopes[c * side + lane] -= entry * changes[lane];
    }
  }

  /// Returns whether the rows are at rest.
  SYMNMF_PORTABLE bool sweep(float* values, float* slopes) const {
    float moved[lanes] = {};
    float largest[lanes] = {};
    for (Index j = 0; j < gram.cols; ++j) {
      const float bend = gram(j, j) + l2;
      const float reach = bend > 0 ? 1 / bend : 0;
      float changes[lanes];
      int changed = 0;
      for (int lane = 0; lane < lanes; ++lane) {
        const float before = values[j * side + lane];
        const float pull = slopes[j * side + lane] + gram(j, j) * before - l1;
        const float after = smaller(larger(pull * reach, 0.0F), upper);
        changes[lane] = after - before;
        changed += after != before ? 1 : 0;
        moved[lane] = larger(moved[lane], fabsf(after - before) * bend);
        largest[lane] = larger(largest[lane], after * bend);
        values[j * side + lane] = after;
      }
      if (changed > 0) spread(j, changes, slopes);
    }
    int restless = 0;
    for (int lane = 0; lane < lanes; ++lane)
      restless += moved[lane] > tolerance * largest[lane] ? 1 : 0;
    return restless == 0;
  }

  SYMNMF_PORTABLE void operator()(Index task) const {
    const Index k = gram.cols;
    const Index first = task * lanes;
    float* const values = &scratch(first / side, first % side);
    float* const slopes = values + k * side;
    for (int lane = 0; lane < lanes; ++lane) {
      const bool real = first + lane < h.rows;
      for (Index j = 0; j < k; ++j) {
        values[j * side + lane] = real ? h(first + lane, j) : 0;
        slopes[j * side + lane] = real ? products(first + lane, j) : 0;
      }
    }
    for (Index j = 0; j < k; ++j) {
      float start[lanes];
      for (int lane = 0; lane < lanes; ++lane) start[lane] = values[j * side + lane];
      spread(j, start, slopes);
    }
    for (int done = 0; done < most_sweeps && !sweep(values, slopes);) ++done;
    for (int lane = 0; lane < lanes && first + lane < h.rows; ++lane) {
      for (Index j = 0; j < k; ++j) h(first + lane, j) = values[j * side + lane];
    }
  }
};

void nonnegative_rows(In gram, In products, const Penalty& penalty, float tolerance,
                      int most_sweeps, Out h) {
  constexpr Index side = NonnegativeRows::side;
  const Index height = side * ceil_div(device_is_gpu ? 1 << 21 : 1 << 12, gram.cols);
  for_pieces({0, h.rows}, height, [&](Range rows) {
    const Out scratch = workspace().panels.workspace("least squares", ceil_div(rows.size(), side),
                                                     2 * gram.cols * side);
    for_tasks(
        "non-negative rows", ceil_div(rows.size(), NonnegativeRows::lanes),
        NonnegativeRows{gram, products.slice(rows), static_cast<float>(penalty.l1),
                        static_cast<float>(penalty.l2), static_cast<float>(penalty.upper_bound),
                        tolerance, most_sweeps, h.slice(rows), scratch});
  });
}

}  // namespace symnmf
