#include "kernels/series/prices.hpp"

#include "kernels/runtime/loops.hpp"

namespace symnmf {

void widen_values(In from, View<double> to) {
  for_entries(
      "widen values", to.rows, to.cols, KOKKOS_LAMBDA(Index i, Index t) { to(i, t) = from(i, t); });
}

void arrange_days(View<const double> raw, View<const Range> days, View<const Index> columns,
                  bool with_crsp_codes, View<double> out) {
  for_entries(
      "arrange days", out.rows, out.cols, KOKKOS_LAMBDA(Index i, Index t) {
        double value = NAN;
        for (Index at = days[t].begin; at < days[t].end && value != value; ++at)
          value = marks_a_gap(raw(i, columns[at]), with_crsp_codes) ? NAN : raw(i, columns[at]);
        out(i, t) = value;
      });
}

SYMNMF_PORTABLE float if_both_positive(double before, double after, double change) {
  const auto value = static_cast<float>(change);
  return (before > 0 ? after : 0) > 0 ? value : NAN;
}

// Each case has a loop of its own, which then vectorises.
void make_returns(View<const double> values, const ReturnRule& rule, Out returns) {
  if (!rule.from_prices) {
    const double unit = rule.unit;
    return for_entries(
        "returns", returns.rows, returns.cols, KOKKOS_LAMBDA(Index i, Index t) {
          returns(i, t) = static_cast<float>(unit * values(i, t));
        });
  }
  if (rule.type == ReturnType::difference) {
    for_entries(
        "differences", returns.rows, returns.cols, KOKKOS_LAMBDA(Index i, Index t) {
          returns(i, t) = static_cast<float>(values(i, t + 1) - values(i, t));
        });
  } else if (rule.type == ReturnType::log) {
    for_entries(
        "log returns", returns.rows, returns.cols,
        KOKKOS_LAMBDA(Index i, Index t) {
          returns(i, t) = if_both_positive(values(i, t), values(i, t + 1),
                                           log(values(i, t + 1) / values(i, t)));
        },
        16);
  } else {
    for_entries(
        "simple returns", returns.rows, returns.cols, KOKKOS_LAMBDA(Index i, Index t) {
          returns(i, t) = if_both_positive(values(i, t), values(i, t + 1),
                                           smaller(values(i, t + 1) / values(i, t) - 1, 1e30));
        });
  }
}

void replace_entries(View<const Replacement> entries, Index first_row, Index first_column,
                     Out block) {
  for_items(
      "replace entries", entries.rows, 1, KOKKOS_LAMBDA(Index at) {
        const Index t = entries[at].column - first_column;
        if (t >= 0 && t < block.cols) block(entries[at].row - first_row, t) = entries[at].value;
      });
}

// Each day is judged by the days before it alone, so that later data leave the past as it was.
void bridge_gaps(View<const double> prices, const ReturnRule& rule, Out returns) {
  const ReturnType type = rule.type;
  const Index horizon = rule.horizon;
  for_items(
      "bridge gaps", prices.rows, 4 * prices.cols, KOKKOS_LAMBDA(Index i) {
        // Gaps are rare up to so many days, and then up to one day in so many.
        constexpr Index rare_days = 5;
        constexpr Index rare_share = 20;
        constexpr double unusual_deviations = 3;
        Index missed = 0;
        Index steps = 0;
        double squares = 0;
        for (Index t = 0, latest = -1; t < prices.cols; ++t) {
          const double after = prices(i, t);
          if (type == ReturnType::difference ? after != after : !(after > 0)) continue;
          const Index span = latest < 0 ? 0 : t - latest;
          const double before = prices(i, t - span);
          const double move =
              type == ReturnType::difference ? after - before : smaller(after / before - 1, 1e30);
          latest = t;
          steps += span == 1 ? 1 : 0;
          squares += span == 1 ? move * move : 0;
          if (span <= 1) continue;
          missed += span - 1;
          const bool is_unusual =
              steps >= rare_share &&
              square(move) * static_cast<double>(steps) >
                  square(unusual_deviations) * static_cast<double>(span) * squares;
          const Index column = t - (prices.cols - returns.cols);
          if (column >= 0 &&
              (span <= horizon || missed <= rare_days + steps / rare_share || is_unusual))
            returns(i, column) =
                static_cast<float>(type == ReturnType::log ? log(after / before) : move);
        }
      });
}

void compound(In daily, bool logarithmic, Out returns) {
  const Index horizon = daily.cols / returns.cols;
  for_entries(
      "compound", returns.rows, returns.cols, KOKKOS_LAMBDA(Index i, Index t) {
        double total = NAN;
        for (Index day = t * horizon; day < (t + 1) * horizon; ++day) {
          const double change = daily(i, day);
          if (change == change)
            total = total != total ? change : total + change + (logarithmic ? 0 : total * change);
        }
        returns(i, t) = static_cast<float>(total > 1e30 ? 1e30 : total);
      });
}

void trailing_sums(In days, Index count, Out sums) {
  for_entries(
      "trailing sums", sums.rows, sums.cols, KOKKOS_LAMBDA(Index i, Index t) {
        const Index own = t + days.cols - sums.cols;
        float sum = days(i, own);
        for (Index back = 1; back < count && back <= own; ++back)
          sum += or_zero(days(i, own - back));
        sums(i, t) = sum;
      });
}

}  // namespace symnmf
