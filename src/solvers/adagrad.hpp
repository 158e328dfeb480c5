#pragma once

#include "src/solvers/methods.hpp"

namespace symnmf {

/// Projected AdaGrad with the published stopping rule, tightened. It keeps its best iterate.
class AdaGrad : public Method {
 public:
  AdaGrad(Operator& s, Index k, const SolverOptions& options) : s_(s), k_(k), options_(options) {}
  void start(Subspace probe, In initial) override;
  Step advance(Index iterations_left) override;
  void expose(Archive& archive) override;

 protected:
  static constexpr Index warm_up = 50;
  static constexpr Index check_interval = 10;

  /// Moves H once, by the gradient in gradient_.
  void update();
  /// Called at each check after the warm-up that does not stop the solve. `drop` is the error's
  /// fall since the last check, over its first value; `excess` is the gradient over its tolerance.
  virtual void after_check(double /*drop*/, double /*excess*/) {}
  /// Steps between the exact one that opens advance() and the pass that closes it.
  virtual void sampled_steps(Index /*most*/) {}

  Operator& s_;
  Index k_;
  SolverOptions options_;
  double share_ = 1;
  Array<float> h_;
  Array<float> exact_h_;  ///< where sh_ was formed: SVRG's snapshot
  Array<float> sh_;
  Array<float> gradient_;

 private:
  void draw_start();
  /// One pass at h_; returns the error there.
  double evaluate();
  /// The largest ratio of a column's projected gradient to its column of SH.
  double largest_unrest() const;
  void recover_from_long_steps();

  static constexpr double stalled_drop = 1e-3;
  static constexpr double far_from_rest = 0.1;

  Array<float> squares_;
  bool start_is_given_ = false;
  Optimality fit_;
  double step_size_ = 0;
  double first_error_ = 1;
  double checked_error_ = 1;
  Index checked_at_ = 0;
};

}  // namespace symnmf
