#include "kernels/series/histories.hpp"

#include "kernels/dense/device_sums.hpp"
#include "kernels/runtime/loops.hpp"
#include "kernels/runtime/workspace.hpp"

namespace symnmf {

/// A row is stale if a fifth of its returns are zero, or this many in a row. Ticks alone make up to
/// a tenth of a cheap stock's returns zero.
constexpr Index longest_idle_run = 20;

/// The end of the run of equal values that starts at `begin`.
SYMNMF_PORTABLE Index run_end(const float* row, Index begin, Index cols) {
  Index end = begin + 1;
  while (end < cols && row[end] == row[begin]) ++end;
  return end;
}

SYMNMF_PORTABLE bool looks_stale(const float* row, Index cols, Index days, Index zeros) {
  Index longest = 0;
  bool rose = false;
  bool fell = false;
  for (Index t = 0, end = 0; t < cols; t = end) {
    end = run_end(row, t, cols);
    if (row[t] == 0) longest = larger(longest, end - t);
    rose = rose || row[t] > 0;
    fell = fell || row[t] < 0;
  }
  // Values of one sign are losses or counts, whose zeros are real.
  return rose && fell && (5 * zeros >= days || longest >= longest_idle_run);
}

SYMNMF_PORTABLE void mend_idle_days(float* row, Index cols, IdleDays treatment) {
  for (Index t = 0; t < cols; ++t) {
    if (row[t] != 0) continue;
    const Index move = run_end(row, t, cols);
    const bool spread = treatment == IdleDays::spread && move < cols && !missing(row[move]);
    if (spread) row[move] /= static_cast<float>(move - t + 1);
    for (; t < move; ++t) row[t] = spread ? row[move] : NAN;
  }
}

void mend_stale_rows(Out x, IdleDays treatment, View<History> histories) {
  for_rows(
      "mend stale rows", x.rows, x.cols, KOKKOS_LAMBDA(const Team& team) {
        const Index i = team.league_rank();
        float* const row = &x(i, 0);
        const int idle = team_count(team, x.cols, [=](Index t) { return !(fabsf(row[t]) > 0); });
        const int gaps =
            idle == 0 ? 0 : team_count(team, x.cols, [=](Index t) { return missing(row[t]); });
        const int days = static_cast<int>(x.cols) - gaps;
        const int zeros = idle - gaps;
        if (team.team_rank() != 0) return;
        // A few zeros in a very short window say nothing.
        const bool stale = zeros >= 8 && looks_stale(row, x.cols, days, zeros);
        if (stale) mend_idle_days(row, x.cols, treatment);
        histories[i] = {days, stale ? days - zeros : days};
      });
}

void copy_histories(View<const History> from, View<History> to) {
  for_items(
      "copy histories", to.rows, 1, KOKKOS_LAMBDA(Index i) { to[i] = from[i]; });
}

void normalise_rows(Out x) {
  for_rows(
      "normalise rows", x.rows, 2 * x.cols, KOKKOS_LAMBDA(const Team& team) {
        const Index i = team.league_rank();
        const double squares =
            team_sum(team, x.cols, [&](Index t) { return square(or_zero(x(i, t))); });
        const double factor = squares > 0 ? 1 / sqrt(squares) : 0;
        team_for(team, x.cols, [&](Index t) { x(i, t) = static_cast<float>(x(i, t) * factor); });
      });
}

/// Calls visit(days, the mean of a, the mean of b) for each stretch in which a stale row has one
/// value.
template <class Visit>
SYMNMF_PORTABLE void for_stretches(const float* row, Index cols, const float* a, const float* b,
                                   const Visit& visit) {
  for (Index t = 0, end = 0; t < cols; t = end) {
    end = run_end(row, t, cols);
    TwoSums sums;
    for (Index day = t; day < end; ++day) sums += {a[day], b[day]};
    const auto days = static_cast<double>(end - t);
    visit(Range{t, end}, sums.first / days, sums.second / days);
  }
}

void project_market(Out x, In market, RowFacts facts, View<Exclusion> reasons, Out correlations) {
  for_rows(
      "remove market", x.rows, 4 * x.cols, KOKKOS_LAMBDA(const Team& team) {
        const Index i = team.league_rank();
        float* const row = &x(i, 0);
        const float* const m = market.data;
        const bool plain = facts.lengths.data == nullptr;
        const bool stale = !plain && facts.histories[i].stale();
        double seen = 0;
        if (stale) {
          for_stretches(row, x.cols, m, m, [&](Range days, double mean, double) {
            if (!missing(row[days.begin])) seen += static_cast<double>(days.size()) * mean * mean;
          });
        } else {
          seen = team_sum(team, x.cols,
                          [&](Index t) { return square(missing(row[t]) ? 0.0F : m[t]); });
        }
        if (seen == 0) return;
        const double along =
            team_sum(team, x.cols, [&](Index t) { return double{or_zero(row[t])} * m[t]; });
        const double correlation = along / (sqrt(seen) * (plain ? 1 : facts.lengths[i]));
        // What is left of a row that is the market itself would be rounding error.
        const bool nothing_left = square(correlation) > 1 - 1e-6;
        const double beta = nothing_left ? NAN : along / seen;
        if (!stale)
          team_for(team, x.cols,
                   [&](Index t) { row[t] = static_cast<float>(row[t] - beta * m[t]); });
        if (team.team_rank() != 0) return;
        if (stale) {
          for_stretches(row, x.cols, m, m, [&](Range days, double mean, double) {
            const auto value = static_cast<float>(row[days.begin] - beta * mean);
            for (Index t = days.begin; t < days.end; ++t) row[t] = value;
          });
        }
        if (nothing_left) reasons[i] = Exclusion::only_market;
        if (correlations.data != nullptr) correlations[i] = static_cast<float>(correlation);
      });
}

void remove_market(Out x, In market, View<Exclusion> reasons) {
  project_market(x, market, {}, reasons, {});
}

/// With a and b the two markets under P, the row with its market in is x = √(1 − ρ²)·z +
/// ρ‖z‖·a/‖a‖. The result is x less its part along b, at the length of z. A finished row has zeros
/// for its gaps, and a whole one may have zeros that are values.
struct MarketChange {
  In z;
  RowFacts facts;
  MarketPart<const float> from;
  MarketPart<float> to;
  float gap;
  Out out;
  View<const double> products;  ///< a·a, a·b and b·b over all days

  SYMNMF_PORTABLE void operator()(const Team& team) const {
    const Index i = team.league_rank();
    const Index cols = z.cols;
    const float* const row = &z(i, 0);
    const float* const a = from.row.data != nullptr ? from.row.data : row;
    const float* const b = to.row.data != nullptr ? to.row.data : row;
    const float length = facts.lengths[i];
    const bool whole = facts.seen[i] == cols;
    const bool stale = facts.histories[i].stale();
    auto aa = static_cast<float>(products[0]);
    auto ab = static_cast<float>(products[1]);
    auto bb = static_cast<float>(products[2]);
    if (stale) {
      aa = ab = bb = 0;
      for_stretches(row, cols, a, b, [&](Range days, double mean_a, double mean_b) {
        const double count = row[days.begin] == 0 ? 0 : static_cast<double>(days.size());
        aa += static_cast<float>(count * mean_a * mean_a);
        ab += static_cast<float>(count * mean_a * mean_b);
        bb += static_cast<float>(count * mean_b * mean_b);
      });
    } else if (!whole) {
      const auto seen = [&](const float* u, const float* v) {
        return quick_sum(team, cols,
                         [=](Index t) { return (row[t] == 0 ? 0.0F : 1.0F) * u[t] * v[t]; });
      };
      aa = seen(a, a);
      ab = seen(a, b);
      bb = seen(b, b);
    }
    const float before = from.row.data != nullptr && aa > 0 ? from.correlations[i] : 0;
    float of_z = sqrtf(larger(1 - before * before, 0.0F));
    float of_a = before == 0 ? 0 : before * length / sqrtf(aa);
    float of_b = 0;
    float after = 0;
    if (to.row.data != nullptr && bb > 0 && length > 0) {
      const float along =
          of_z * quick_sum(team, cols, [=](Index t) { return row[t] * b[t]; }) + of_a * ab;
      after = along / (length * sqrtf(bb));
      const float stretch = after * after < 1 - 1e-5F ? 1 / sqrtf(1 - after * after) : 0;
      of_z *= stretch;
      of_a *= stretch;
      of_b = -stretch * along / bb;
    }
    float* const result = &out(i, 0);
    if (!stale) {
      const float hole = gap;
      team_for(team, cols, [=](Index t) {
        const float value = of_z * row[t] + of_a * a[t] + of_b * b[t];
        result[t] = row[t] == 0 && !whole ? hole : value;
      });
    }
    if (team.team_rank() != 0) return;
    if (stale) {
      for_stretches(row, cols, a, b, [&](Range days, double mean_a, double mean_b) {
        const float own = row[days.begin];
        const auto value = static_cast<float>(of_z * own + of_a * mean_a + of_b * mean_b);
        for (Index t = days.begin; t < days.end; ++t) result[t] = own == 0 ? gap : value;
      });
    }
    if (to.correlations.data != nullptr) to.correlations[i] = after;
  }
};

void change_market(In z, RowFacts facts, MarketPart<const float> from, MarketPart<float> to,
                   float gap, Out out) {
  const View<double> products = workspace().sums.workspace("products of markets", 3, 1);
  const auto set_product = [&](Index at, In a, In b) {
    const View<double> sum = products.slice({at, at + 1});
    a.data == nullptr || b.data == nullptr ? set_to_zero(sum) : local_dot(a, b, sum);
  };
  set_product(0, from.row, from.row);
  set_product(1, from.row, to.row);
  set_product(2, to.row, to.row);
  for_rows("change market", z.rows, 2 * z.cols,
           MarketChange{z, facts, from, to, gap, out, products});
}

void add_up_rows(In x, bool squared, View<double> totals) {
  const Index width = device_is_gpu ? 1 : 64;  // columns of a thread, which a CPU takes as vectors
  for_items(
      "running totals", ceil_div(x.cols, width), x.rows * width, KOKKOS_LAMBDA(Index part) {
        const Index end = smaller((part + 1) * width, x.cols);
        for (Index c = part * width; c < end; ++c) totals(0, c) = 0;
        for (Index t = 0; t < x.rows; ++t) {
          for (Index c = part * width; c < end; ++c)
            totals(t + 1, c) =
                totals(t, c) + static_cast<double>(x(t, c)) * (squared ? x(t, c) : 1);
        }
      });
}

void own_day_squares(In z, RowFacts facts, View<const double> sums, View<const double> squares,
                     Out out) {
  for_items(
      "squares over own days", z.rows, out.cols + 8, KOKKOS_LAMBDA(Index i) {
        const float* const row = &z(i, 0);
        const bool stale = facts.histories[i].stale();
        const bool whole = facts.seen[i] == z.cols;
        for (Index c = 0; c < out.cols; ++c)
          out(i, c) = whole ? static_cast<float>(squares(z.cols, c)) : 0;
        for (Index t = 0, end = 0; t < z.cols && !whole; t = end) {
          end = run_end(row, t, z.cols);
          if (row[t] == 0) continue;
          while (!stale && end < z.cols && row[end] != 0) ++end;
          const double share = 1 / static_cast<double>(end - t);
          for (Index c = 0; c < out.cols; ++c) {
            out(i, c) += static_cast<float>(stale ? share * square(sums(end, c) - sums(t, c))
                                                  : squares(end, c) - squares(t, c));
          }
        }
      });
}

}  // namespace symnmf
