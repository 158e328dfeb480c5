#pragma once

#include <span>

#include "src/matrix/operator.hpp"
#include "symnmf/choices.hpp"

namespace symnmf {

/// Descends from h for up to 200 passes, or until the projected gradient over ‖SH‖ is under
/// `tolerance`. Returns whether it ended instead because a pass lowers the error by less than that
/// share. `eigenvalues` are estimates of the leading ones. Collective.
bool minimise_directly(Operator& s, std::span<const double> eigenvalues, const Penalty& penalty,
                       double tolerance, Out h);

}  // namespace symnmf
