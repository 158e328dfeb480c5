#pragma once

// From a file's values to returns.

#include <cmath>

#include "src/core/view.hpp"

namespace symnmf {

/// The numbers that data vendors write for a gap.
SYMNMF_PORTABLE bool marks_a_gap(double value) {
  const auto x = static_cast<float>(value);
  return x <= -66 && (x == -66 || x == -77 || x == -88 || x == -99 || x == -99.99F || x == -999 ||
                      x == -999.99F || x == -9999 || x == -99999);
}

SYMNMF_PORTABLE bool leaps_from(double before, double after) {
  return after <= 0.7 * before || before <= 0.55 * after;
}

/// Whether a price moved by close to a whole factor, or fell as at a split of three for two.
SYMNMF_PORTABLE bool looks_like_split(double before, double after) {
  if (!(before > 0 && after > 0) || !leaps_from(before, after)) return false;
  const double ratio = before > after ? before / after : after / before;
  // Falls of a third also happen for other reasons, so three for two must be nearer.
  return ratio < 1.8 ? fabs(ratio / 1.5 - 1) < 0.025 : fabs(ratio / round(ratio) - 1) < 0.05;
}

/// out(i, t) is the first value, if any, in the columns from `columns[days[t].begin]` to before
/// `columns[days[t].end]`. A day has several if its date is repeated.
void arrange_days(View<const double> raw, View<const Range> days, View<const Index> columns,
                  View<double> out);

struct ReturnRule {
  bool from_prices = false;  ///< which are one more than the returns
  bool logarithmic = false;
  bool mask_splits = false;
  double unit = 1;  ///< of values that are returns already
};
void make_returns(View<const double> values, const ReturnRule& rule, Out returns);

/// A missing price becomes the one before, for at most so many days.
void carry_prices(View<double> prices, Index longest);
/// Each return is that over its share of the days. It is missing if all of those are.
void compound(In daily, bool logarithmic, Out returns);

}  // namespace symnmf
