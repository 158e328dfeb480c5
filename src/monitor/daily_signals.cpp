#include "src/monitor/daily_signals.hpp"

#include <algorithm>

#include "src/series/market.hpp"

namespace symnmf {

DailyMarket::DailyMarket(const Comm& comm, const Series& series) {
  DayTotals returns(series.observations);
  DayTotals moves(series.observations);
  series.for_blocks(comm, {0, series.observations}, "daily means", [&](Range, Out block) {
    const std::vector<float> weights(block.rows, 1);
    returns.add(block, weights);
    mark_moves(block);
    moves.add(block, weights);
  });
  returns.finish(comm);
  moves.finish(comm);
  means_ = returns.means();
  for (Index t = 0; t < series.observations; ++t)
    moving_.push_back(moves.sums[t] / std::max(returns.counts[t], 1.0));
}

NewestDays DailyMarket::newest(Range window, Index days) const {
  constexpr double frozen_under =
      0.75;  // of the usual share that moves, so that one feed of several shows
  days = std::min(days, window.size() / 2);
  std::vector<double> shares(moving_.begin() + window.begin, moving_.begin() + window.end);
  const auto usual = shares.begin() + window.size() / 2;
  std::ranges::nth_element(shares, usual);
  NewestDays found{0, 0, static_cast<double>(days) / static_cast<double>(window.size()), 0, 0};
  double run = 0;
  for (Index t = window.begin; t < window.end; ++t) {
    const bool is_frozen = moving_[t] < frozen_under * *usual;
    if (t >= window.end - days) {
      found.loss = std::max(found.loss, -means_[t]);
      found.frozen_run = std::max(found.frozen_run, is_frozen ? run + 1 : 0);
    } else {
      found.largest_move = std::max(found.largest_move, std::abs(means_[t]));
    }
    if (!is_frozen && t <= window.end - days) found.longest_run = std::max(found.longest_run, run);
    run = is_frozen ? run + 1 : 0;
  }
  return found;
}

}  // namespace symnmf
