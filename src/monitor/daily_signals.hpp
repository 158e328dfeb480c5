#pragma once

// What ranks cannot show: how large one day's loss was, and whether prices moved at all.

#include "src/series/series.hpp"

namespace symnmf {

/// Of a window's newest days, each beside the most that its other days had. Windows that an earlier
/// release stored have none.
struct NewestDays {
  double loss = NAN;           ///< the largest mean loss of all instruments
  double largest_move = NAN;   ///< of that mean, either way
  double share_of_days = NAN;  ///< that are the newest
  double frozen_run = NAN;     ///< the most days in a row on which many prices stood still
  double longest_run = NAN;
};

class DailyMarket {
 public:
  /// Reads the whole series once. Collective.
  DailyMarket(const Comm& comm, const Series& series);
  NewestDays newest(Range window, Index days) const;

 private:
  std::vector<double> means_;
  std::vector<double> moving_;  ///< the share of the day's returns that are not zero
};

}  // namespace symnmf
