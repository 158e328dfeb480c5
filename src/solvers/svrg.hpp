#pragma once

#include "src/solvers/adagrad.hpp"

namespace symnmf {

/// The share φ of 32 equal column blocks, drawn without replacement for one step.
ColumnSample draw_columns(Index n, double share, std::uint64_t seed, Index step);

/// estimate = S·H̃ + S[:, J]·(H − H̃)[J] / φ, whose mean over samples J is S·H. It reads only the
/// sampled columns of S. `change` is workspace.
void estimate_product(Operator& s, const ColumnSample& sample, In h, In snapshot,
                      In snapshot_product, Out change, Out estimate);

/// Block SVRG: AdaGrad whose steps between snapshots use that estimate.
class Svrg : public AdaGrad {
 public:
  Svrg(Operator& s, Index k, const SolverOptions& options) : AdaGrad(s, k, options) {
    share_ = options.share.value_or(0.5);
  }

 private:
  void sampled_steps(Index most) override;

  Array<float> change_;
};

}  // namespace symnmf
