#pragma once

#include "kernels/solvers/updates.hpp"
#include "src/solvers/subspace.hpp"

namespace symnmf {

/// Minimises over H on the model YQᵀ + QYᵀ − Q(QᵀY)Qᵀ of S, until the projected gradient over ‖SH‖
/// is under `tolerance`. Row-local work and small all-reduces; no pass. Collective.
void minimise_model(Operator& s, const Subspace& space, const Penalty& penalty, double tolerance,
                    Array<float>& h);

}  // namespace symnmf
