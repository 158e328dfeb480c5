#pragma once

// The small steps of an NMF iteration. As kernels, they let the host queue iterations without a
// wait. `moments` of a factor X with k columns are XᵀX, and then a row of its column sums.

#include "kernels/solvers/losses.hpp"

namespace symnmf {

/// The penalties of X: their `value`, and their part of the next least-squares problem. That is
/// `curvature`, k × k, and a pull of X·diag(`pulls`). `graph_sums` are ⟨X, ridges·X⟩ and ⟨X, A·X⟩.
void model_penalty(const FactorPenalty& penalty, View<const double> moments,
                   View<const double> graph_sums, View<double> value, View<double> curvature,
                   Out pulls);

/// gram = curvature, plus the other factor's XᵀX if `with_gram`; shifts = its column sums.
void share_moments(View<const double> curvature, View<const double> other, bool with_gram, Out gram,
                   Out shifts);

/// `sums` come as the two of sum_losses(), and leave as the whole loss and squared error.
void add_implied_zeros(Loss loss, View<const double> w, View<const double> h, View<double> sums);
/// The same from ⟨AᵀW, H⟩ as the first of the sums, for the squared loss and `squares` = ‖A‖².
void misfit_from_overlap(double squares, View<const double> w, View<const double> h,
                         View<double> sums);

/// How the alternation stands.
struct Course {
  double momentum = 0.5;
  double ceiling = 1;    ///< of the momentum
  double objective = 0;  ///< of the last iteration
  double balance = 0;    ///< ‖W‖² over ‖H‖², when momentum was last checked for drift
  int calm = 0;          ///< iterations in a row within the tolerance
  bool fell = false;
  bool undone = false;  ///< the last iteration's momentum raised the objective
};

struct Tolerance {
  double relative = 0;  ///< 0 for none
  double absolute = 0;
  double negligible = 0;  ///< a squared change in the fit
};

/// Adds up the objective, notes it in `record`, and lets the momentum grow while it falls. A large
/// entry can hide all change in the objective, so to be calm, no factor of H may have moved either:
/// `h_steps` has the squares of their last steps, and `w` and `h` are moments. With `may_undo`,
/// an iteration whose momentum raised the objective does not count, and the caller must undo it.
void judge_iteration(View<const double> loss, View<const double> w_penalty,
                     View<const double> h_penalty, View<const double> h_steps, View<const double> w,
                     View<const double> h, bool first, bool may_undo, Tolerance tolerance,
                     View<Course> course, View<double> record);

enum class Momentum { none, always, after_a_fall };
/// x moves on by the momentum times its last step, within [floor·x, upper], and `before` becomes x.
void extrapolate(View<const Course> course, Momentum when, float floor, float upper, Out x,
                 Out before);
/// x becomes `before` again, if the last iteration is to be undone.
void undo_if_asked(View<const Course> course, In before, Out x);

}  // namespace symnmf
