#pragma once

#include "src/tasks/inputs/books.hpp"
#include "src/tasks/results/findings.hpp"

namespace symnmf {

/// All that `risk` and `portfolio` report of some holdings. `level` is as it was asked for, or 0.
/// Returns the summary's `portfolio`, or for several funds `portfolios`. Collective.
Json add_portfolios(const Comm& comm, const Books& books, const HeldModel& model,
                    const PortfolioOptions& options, double level, const Partition& rows,
                    const Names& names, const ReadOptions& read, Findings& findings);

constexpr double usual_level = 0.99;

}  // namespace symnmf
