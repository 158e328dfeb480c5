#pragma once

#include <span>

#include "src/io/output/checkpoint.hpp"
#include "src/matrix/operator.hpp"
#include "symnmf/choices.hpp"

namespace symnmf {

/// All that a descent holds between two steps, beside H.
struct Descent {
  int step = 0;
  int age = -2;            ///< of the momentum, in steps
  float stiffness = 1.6F;  ///< c: steps with momentum are stable up to 4/3 of the safe one
  float ridge = 0;         ///< λ
  double best = HUGE_VAL;  ///< objective
  Array<float> previous = {};
  Array<float> safe = {};               ///< the H of the best objective
  std::vector<double> objectives = {};  ///< at each verdict since the momentum began

  void expose(Archive& archive);
};

/// Descends from h for up to 200 passes, or until the projected gradient over ‖SH‖ is under
/// `tolerance`. Returns whether it ended instead because a pass lowers the error by less than that
/// share. `eigenvalues` are estimates of the leading ones. Every few passes it calls `pause`, which
/// may save `state` and h for a later call to go on from. Collective.
bool minimise_directly(Operator& s, std::span<const double> eigenvalues, const Penalty& penalty,
                       double tolerance, const std::function<void()>& pause, Descent& state, Out h);

}  // namespace symnmf
