#pragma once

#include "src/analysis/landmarks.hpp"

namespace symnmf {

/// The loadings and labels of this rank's instruments, from those of landmarks.
struct Extension {
  Reach reach;
  Clustering clustering;
  /// ‖c − h·Bᵀ‖² for each row's dependences c on the landmarks, whose loadings are B; then that
  /// over ‖c‖², and ‖h‖².
  std::vector<float> misfits;
  std::vector<float> relative_misfits;
  std::vector<float> explained;
};

/// `solver` is what `fit` was found with. With `only_labels`, strengths and outsiders may be left
/// as the loadings give them. Collective.
Extension extend(const Sampler& sampler, const Landmarks& landmarks, const Factorization& fit,
                 const SolverOptions& solver, bool only_labels);
/// The last steps, for an extension that is kept: settled labels, strengths and outsiders.
/// Collective.
void finish_extension(const Landmarks& landmarks, const Factorization& fit, Extension& extension);

}  // namespace symnmf
