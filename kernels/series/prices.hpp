#pragma once

// From a file's values to returns.

#include <cmath>

#include "src/core/view.hpp"
#include "symnmf/choices.hpp"

namespace symnmf {

/// The numbers that data vendors write for a gap. CRSP's could also be a spread in basis points.
SYMNMF_PORTABLE bool marks_a_gap(double value, bool with_crsp_codes) {
  const auto x = static_cast<float>(value);
  return x <= -66 && ((with_crsp_codes && (x == -66 || x == -77 || x == -88 || x == -99)) ||
                      x == -99.99F || x == -999 || x == -999.99F || x == -9999 || x == -99999);
}

void widen_values(In from, View<double> to);

/// out(i, t) is the first value, if any, in the columns from `columns[days[t].begin]` to before
/// `columns[days[t].end]`. A day has several if its date is repeated.
void arrange_days(View<const double> raw, View<const Range> days, View<const Index> columns,
                  bool with_crsp_codes, View<double> out);

struct ReturnRule {
  bool from_prices = false;  ///< which are one more than the returns
  ReturnType type = ReturnType::simple;
  double unit = 1;  ///< of values that are returns already
  Index horizon = 1;
};
void make_returns(View<const double> values, const ReturnRule& rule, Out returns);

struct Replacement {
  Index row = 0;
  Index column = 0;
  float value = 0;
};
/// Sets those entries that lie in a block which starts at this row and column.
void replace_entries(View<const Replacement> entries, Index first_row, Index first_column,
                     Out block);

/// Gives the first day after a gap the whole move across it. The returns are those of the last
/// days. Where gaps are common, such moves would overstate the variance, so only unusual ones are
/// kept.
void bridge_gaps(View<const double> prices, const ReturnRule& rule, Out returns);
/// Each return is that over its share of the days. It is missing if all of those are.
void compound(In daily, bool logarithmic, Out returns);

/// The last columns of `days`, each with up to `count` − 1 before it added. A gap stays a gap, and
/// adds nothing to the days after it.
void trailing_sums(In days, Index count, Out sums);

}  // namespace symnmf
