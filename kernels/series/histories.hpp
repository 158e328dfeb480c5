#pragma once

// Rows that do not see every day: late listings, gaps and stale prices.
//
// Such a row is its instrument's true daily returns under a projection P, which zeroes the days
// that it lacks and averages over each stretch in which its price stood still. Whatever is compared
// with the row must go through the same P.

#include "kernels/series/rows.hpp"

namespace symnmf {

/// What becomes of the zero returns of a stale row.
enum class IdleDays {
  spread,  ///< the move that ends them is shared out over them, or they are missing if none does
  missing
};

/// Counts each row's returns, and mends the rows whose prices are stale.
void mend_stale_rows(Out x, IdleDays treatment, View<History> histories);

void copy_histories(View<const History> from, View<History> to);

/// Scales each row to unit length, and leaves its gaps as they are.
void normalise_rows(Out x);

/// What some rows have beside their values. With none of it, they are fresh and of unit length.
struct RowFacts {
  View<const History> histories;
  In lengths;
  View<const int> seen;  ///< the rank of P

  RowFacts slice(Range rows) const {
    return {histories.slice(rows), lengths.slice(rows), seen.slice(rows)};
  }
};

/// Takes P·market out of each row, and notes their correlation if `correlations` is given.
void project_market(Out x, In market, RowFacts facts, View<Exclusion> reasons, Out correlations);

/// A market as one row, or none, and the correlations of some rows with it.
template <class Value>
struct MarketPart {
  In row;
  View<Value> correlations;
};

/// Finished rows of Z, which lack the market `from`, as they would be if they lacked `to` instead.
/// Sets their correlations with `to`, and writes `gap` where they have no value.
void change_market(In z, RowFacts facts, MarketPart<const float> from, MarketPart<float> to,
                   float gap, Out out);

/// Row t of `totals` adds up the rows of x before t, or their squares.
void add_up_rows(In x, bool squared, View<double> totals);

/// out(i, c) = ‖Pᵢ·centre c‖² for the finished rows z. Row t of `sums` and `squares` totals the
/// centres' values, and their squares, over the days before t.
void own_day_squares(In z, RowFacts facts, View<const double> sums, View<const double> squares,
                     Out out);

}  // namespace symnmf
