#include "kernels/solvers/nmf_sums.hpp"

#include "kernels/runtime/loops.hpp"

namespace symnmf {

SYMNMF_PORTABLE double inverse_length(View<const double> moments, Index c) {
  return moments(c, c) > 1e-30 ? 1 / sqrt(moments(c, c)) : 0;
}

/// Over some rows of both.
SYMNMF_PORTABLE double team_dot(const Team& team, View<const double> a, View<const double> b,
                                Range rows) {
  const Index first = rows.begin * a.cols;
  return team_sum(team, rows.size() * a.cols,
                  [&](Index at) { return a.data[first + at] * b.data[first + at]; });
}

// A column's length lies under (‖x‖²/‖x₀‖ + ‖x₀‖)/2.
//
// The slope of Σ cos(x_c, x_d) in x_c is Σ x_d/(‖x_c‖‖x_d‖) − x_c·Σ cos/‖x_c‖², over d ≠ c. With
// d = c in both sums, the first part is convex, and the second is held at its value.
void model_penalty(const FactorPenalty& penalty, View<const double> moments,
                   View<const double> graph_sums, View<double> value, View<double> curvature,
                   Out pulls) {
  const Index k = moments.cols;
  for_rows(
      "model penalty", 1, k * k, KOKKOS_LAMBDA(const Team& team) {
        const double total = team_sum(team, k, [&](Index c) {
          const double length = sqrt(moments(c, c));
          double own =
              penalty.l1 * moments(k, c) + penalty.l2 * moments(c, c) / 2 + penalty.l21 * length;
          double held = 0;
          for (Index d = 0; d < k; ++d) {
            const double weight =
                penalty.angular == 0
                    ? 0
                    : penalty.angular * inverse_length(moments, c) * inverse_length(moments, d);
            curvature(c, d) = weight;
            held += weight * moments(c, d);
            if (d < c) own += weight * moments(c, d);
          }
          if (penalty.l21 > 0) curvature(c, c) += smaller(penalty.l21 / length, 1e30);
          pulls[c] = static_cast<float>(held * square(inverse_length(moments, c)));
          return own;
        });
        if (team.team_rank() == 0)
          value[0] = total + graph_sums[0] / 4 - penalty.graph_weight * graph_sums[1] / 2;
      });
}

void share_moments(View<const double> curvature, View<const double> other, bool with_gram, Out gram,
                   Out shifts) {
  for_entries(
      "share moments", gram.rows, gram.cols, KOKKOS_LAMBDA(Index c, Index d) {
        gram(c, d) = static_cast<float>(curvature(c, d) + (with_gram ? other(c, d) : 0));
        if (c == 0 && shifts.cols > 0) shifts(0, d) = static_cast<float>(other(gram.rows, d));
      });
}

void add_implied_zeros(Loss loss, View<const double> w, View<const double> h, View<double> sums) {
  for_rows(
      "add implied zeros", 1, w.size(), KOKKOS_LAMBDA(const Team& team) {
        const double squares = team_dot(team, w, h, {0, w.cols});
        const double total = team_dot(team, w, h, {w.cols, w.rows});
        if (team.team_rank() != 0) return;
        sums[0] = larger(sums[0] + (loss == Loss::kl ? total : squares / 2), 0.0);
        sums[1] = larger(sums[1] + squares, 0.0);
      });
}

// ‖A‖² − 2⟨AᵀW, H⟩ + ⟨WᵀW, HᵀH⟩
void misfit_from_overlap(double squares, View<const double> w, View<const double> h,
                         View<double> sums) {
  for_rows(
      "misfit from overlap", 1, w.size(), KOKKOS_LAMBDA(const Team& team) {
        const double fitted = team_dot(team, w, h, {0, w.cols});
        if (team.team_rank() != 0) return;
        sums[1] = larger(squares - 2 * sums[0] + fitted, 0.0);
        sums[0] = sums[1] / 2;
      });
}

/// Momentum can grow W and shrink H without end, since that leaves the objective as it is. Once
/// their balance has moved fourfold, the momentum is treated as if it had failed.
SYMNMF_PORTABLE bool has_drifted(Course& course, View<const double> w, View<const double> h) {
  constexpr double most_drift = 16;  // of the squares
  double of_w = 0;
  double of_h = 0;
  for (Index c = 0; c < h.cols; ++c) {
    of_w += w(c, c);
    of_h += h(c, c);
  }
  const double balance = of_w / larger(of_h, 1e-300);
  const bool drifted = course.balance > 0 && (balance > most_drift * course.balance ||
                                              most_drift * balance < course.balance);
  if (drifted || course.balance == 0) course.balance = balance;
  return drifted;
}

void judge_iteration(View<const double> loss, View<const double> w_penalty,
                     View<const double> h_penalty, View<const double> h_steps, View<const double> w,
                     View<const double> h, bool first, bool may_undo, Tolerance tolerance,
                     View<Course> course, View<double> record) {
  for_items(
      "judge iteration", 1, 1, KOKKOS_LAMBDA(Index) {
        Course& now = course[0];
        const double objective = loss[0] + w_penalty[0] + h_penalty[0];
        const double fall = first ? 0 : now.objective - objective;
        bool still = !first && tolerance.relative > 0 &&
                     fabs(fall) <= tolerance.relative * objective + tolerance.absolute;
        for (Index c = 0; c < h.cols; ++c)
          still = still && (h_steps[c] <= (tolerance.relative + 1e-11) * h(c, c) ||
                            h_steps[c] * w(c, c) <= tolerance.negligible);
        now.calm = still ? now.calm + 1 : 0;
        now.undone = may_undo && now.fell && fall < 0;
        now.fell = fall > 0 && !(may_undo && has_drifted(now, w, h));
        if (now.fell) {
          now.momentum = smaller(1.05 * now.momentum, now.ceiling);
          now.ceiling = smaller(1.01 * now.ceiling, 1.0);
        } else if (!first) {
          now.ceiling = now.momentum;
          now.momentum = larger(now.momentum / 1.5, 0.01);
        }
        if (!now.undone) now.objective = objective;
        record[0] = now.objective;
      });
}

void extrapolate(View<const Course> course, Momentum when, float floor, float upper, Out x,
                 Out before) {
  for_entries(
      "extrapolate", x.rows, x.cols, KOKKOS_LAMBDA(Index i, Index j) {
        const bool moves =
            when == Momentum::after_a_fall ? course[0].fell : when == Momentum::always;
        const float momentum = moves ? static_cast<float>(course[0].momentum) : 0;
        const float now = x(i, j);
        x(i, j) = smaller(larger(now + momentum * (now - before(i, j)), floor * now), upper);
        before(i, j) = now;
      });
}

void undo_if_asked(View<const Course> course, In before, Out x) {
  for_entries(
      "undo if asked", x.rows, x.cols, KOKKOS_LAMBDA(Index i, Index j) {
        if (course[0].undone) x(i, j) = before(i, j);
      });
}

}  // namespace symnmf
