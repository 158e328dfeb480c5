// The controller: seeds φ from the spectral gap, and doubles it when progress stalls far from a
// stationary point. At φ = 1 the steps are AdaGrad's, and the accumulator carries over.

#include <fmt/core.h>

#include <algorithm>

#include "src/core/log.hpp"
#include "src/solvers/svrg.hpp"

namespace symnmf {
namespace {

class AdaptGrow : public Svrg {
 public:
  using Svrg::Svrg;

  void start(Subspace probe, In initial) override {
    const double gap = spectral_gap(probe.ritz().values, k_);
    const bool whole = gap >= options_.gap_threshold || s_.rows().n <= options_.crossover;
    if (!options_.share && whole) share_ = 1;
    note(fmt::format("adaptgrow: gamma = {:.3g} (threshold {:g}), starting at phi = {:g}", gap,
                     options_.gap_threshold, share_));
    Svrg::start(std::move(probe), initial);
  }

  void expose(Archive& archive) override {
    Svrg::expose(archive);
    archive.numbers("/adaptgrow/drops", drops_);
  }

 private:
  static constexpr std::size_t checks_in_window = 5;

  void after_check(double drop, double excess) override {
    if (share_ >= 1) return;
    drops_.push_back(drop);
    if (drops_.size() < checks_in_window) return;
    std::vector<double> sorted = drops_;
    std::sort(sorted.begin(), sorted.end());
    drops_.erase(drops_.begin());
    if (sorted[checks_in_window / 2] >= 1e-4 || excess <= 10) return;
    share_ = std::min(1.0, 2 * share_);
    drops_.clear();
    note(fmt::format("adaptgrow: phi grows to {:g} at iteration {}{}", share_, iterations,
                     share_ >= 1 ? "; AdaGrad takes over" : ""));
  }

  std::vector<double> drops_;
};

}  // namespace

const SolverTraits adaptgrow_solver{.make = construct<AdaptGrow>, .columns_a_cluster = 8};

}  // namespace symnmf
