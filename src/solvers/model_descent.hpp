#pragma once

#include "kernels/solvers/updates.hpp"
#include "src/solvers/subspace.hpp"

namespace symnmf {

/// Minimises over H on the model YQᵀ + QYᵀ − Q(QᵀY)Qᵀ of S, until the projected gradient over ‖SH‖
/// is under `tolerance`. Row-local work and small all-reduces; no pass. Collective.
void minimise_model(Operator& s, const Subspace& space, const Penalty& penalty, double tolerance,
                    Array<float>& h);
/// The same on S itself, at a pass a step.
void minimise_directly(Operator& s, double lowest_eigenvalue, const Penalty& penalty,
                       double tolerance, Array<float>& h);
/// Whether steps on S cost less in all than steps on a model of it.
bool model_is_dear(const Operator& s, Index k);

}  // namespace symnmf
