#pragma once

// Steps that turn rows of returns into rows of Z. NaN marks a missing value throughout.

#include <functional>

#include "src/core/view.hpp"

namespace symnmf {

/// Why an instrument is left out.
enum class Exclusion : int {
  none,
  nearly_empty,
  constant,
  only_market,
  no_tail_days,
  zero_row,
  in_no_window,
  doubtful
};

/// How much a row has to tell.
struct History {
  int days = 0;   ///< with a return
  int moves = 0;  ///< the same, but without the zero returns if its prices are stale

  SYMNMF_PORTABLE bool stale() const { return moves < days; }
};

/// Calls steps(rows) on pieces of a block. On a CPU each is a few rows, which one thread takes
/// through all the steps while they are in its cache. The steps must be kernels that need no
/// workspace.
void fuse_row_steps(const char* label, In block, const std::function<void(Range)>& steps);

/// Counts each row's values. A row that is constant, or has fewer than `fewest`, gets its reason
/// and becomes all missing; other rows' reasons stay as they are.
void screen_rows(Out x, Index fewest, View<int> counts, View<Exclusion> reasons);

/// Ranks from 1 within each row, ties averaged.
void rank_rows(Out x);

/// Subtracts each row's mean in FP64 and, if asked, scales the row to unit length.
void centre_rows(Out x, bool unit_length);

/// Projects `market`, one row, out of each unit row over the row's own observations.
void remove_market(Out x, In market, View<Exclusion> reasons);

/// Missing values become zero and, if asked, rows get unit length. Zero rows stay zero.
void finish_rows(Out x, bool unit_length);

/// Ranks r of returns become Fréchet quantiles of losses: (−1/ln u)^(1/α), u = 1 − r/(count + 1).
/// `table` is from frechet_table(), and spares the rows with no gaps a logarithm and a power.
void frechet_rows(Out x, View<const int> counts, float alpha, In table);
/// Entry 2r is the quantile of rank r out of (table.rows − 1) / 2, and entry 0 is NaN.
void frechet_table(float alpha, Out table);

/// Ranks of returns become the excess of their losses' normal scores over the upper quartile, or 0.
void excess_losses(Out x);

/// Over the rows that have a value in column t: sums[t] += Σ weights[i]·x(i, t), and
/// counts[t] += Σ |weights[i]|. They are summed in runs.
void add_day_totals(In x, In weights, View<double> sums, View<double> counts);

/// Cuts x(i, j) off at a size of of_rows[i]·of_columns[j].
void limit_sizes(In of_rows, In of_columns, Out x);

/// Missing values of x become those of `fallback`.
void fill_gaps(In fallback, Out x);

/// out = 1 where x has a value, else 0.
void mark_present(In x, Out out);
/// Each entry becomes 1 if it is a return other than zero, and else 0.
void mark_moves(Out x);

}  // namespace symnmf
