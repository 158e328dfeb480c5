#include "src/solvers/svrg.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dense/elementwise.hpp"
#include "src/core/random.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {

ColumnSample draw_columns(Index n, double share, std::uint64_t seed, Index step) {
  const Index blocks = std::min(n, std::max<Index>(32, std::llround(1 / share)));
  Index wanted = std::clamp<Index>(std::llround(share * static_cast<double>(blocks)), 1, blocks);
  ColumnSample sample{{}, static_cast<double>(wanted) / static_cast<double>(blocks)};
  for (Index b = 0; b < blocks; ++b) {  // selection sampling: every set of blocks is as likely
    if (Random{seed, Stream::sample}(step, b).below(0, blocks - b) >= wanted) continue;
    --wanted;
    const Range block{b * n / blocks, (b + 1) * n / blocks};
    if (!sample.ranges.empty() && sample.ranges.back().end == block.begin) {
      sample.ranges.back().end = block.end;
    } else {
      sample.ranges.push_back(block);
    }
  }
  return sample;
}

void estimate_product(Operator& s, const ColumnSample& sample, In h, In snapshot,
                      In snapshot_product, Out change, Out estimate) {
  const Range mine = s.rows().mine();
  fill(change, 0);
  for (const Range global : sample.within(mine)) {
    const Range local = global.shifted(-mine.begin);
    combine(1, h.slice(local), -1, snapshot.slice(local), change.slice(local));
  }
  s.apply(change, estimate, sample);
  combine(static_cast<float>(1 / sample.share), estimate, 1, snapshot_product, estimate);
}

void Svrg::sampled_steps(Index most) {
  if (share_ >= 1) return;
  const Index between_snapshots =
      std::max<Index>(check_interval, std::llround(std::ceil(1 / share_))) - 1;
  for (Index step = 0; step < std::min(most, between_snapshots); ++step) {
    estimate_product(s_, draw_columns(s_.rows().n, share_, options_.seed, iterations), h_, exact_h_,
                     sh_, change_.workspace("change since the snapshot", h_.rows, k_), gradient_);
    scale(-1, gradient_, gradient_);
    mix(h_, gram(s_.comm(), h_, h_), gradient_, true);
    s_.discount_hidden(h_, gradient_);
    update();
  }
}

const SolverTraits svrg_solver{.make = construct<Svrg>, .columns_a_cluster = 8};

}  // namespace symnmf
