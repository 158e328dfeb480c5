#pragma once

// Other arrangements of the same returns.

#include "src/comm/rank_groups.hpp"
#include "symnmf/series/series.hpp"

namespace symnmf {

/// The returns held in memory, whole in each group of ranks. It has no known groups. Collective.
std::unique_ptr<Series> hold_in_groups(const RankGroups& groups, const Series& series);
/// Whether so many returns take little of a rank's memory. Collective.
bool has_room_for_returns(const Comm& comm, Index instruments, Index observations);
/// Some observations of a series, which must outlive the result, in that order.
std::unique_ptr<Series> chosen_days(const Series& series, const std::vector<int>& days);
/// Some of this rank's instruments, as the series of a single rank. `series` must outlive it.
std::unique_ptr<Series> own_instruments(const Series& series, Range local);
/// A stretch of these instruments, in rising order, held as a series of all ranks. Collective.
std::unique_ptr<Series> chosen_instruments(const Comm& comm, const Series& series, Range time,
                                           const std::vector<Index>& instruments);

}  // namespace symnmf
