#include "kernels/series/rows.hpp"

#include "kernels/cuda/ordering.hpp"
#include "kernels/dense/device_sums.hpp"
#include "kernels/runtime/loops.hpp"
#include "kernels/runtime/runtime.hpp"
#include "kernels/runtime/workspace.hpp"
#include "kernels/simd/simd.hpp"
#include "src/core/partition.hpp"

namespace symnmf {

SYMNMF_PORTABLE float frechet_quantile(float rank, Index count, float alpha) {
  return powf(-log1pf(-rank / static_cast<float>(count + 1)), -1 / alpha);
}

void fuse_row_steps(const char* label, In block, const std::function<void(Range)>& steps) {
  if (device_is_gpu) return steps({0, block.rows});
  constexpr Index values_in_cache = 1 << 12;  // half of L1
  for_host_pieces(label, block.rows, simd::rank_cost * block.cols, [&](Range rows) {
    for_pieces(rows, ceil_div(values_in_cache, block.cols), steps);
  });
}

void screen_rows(Out x, Index fewest, View<int> counts, View<Exclusion> reasons) {
  for_rows(
      "screen rows", x.rows, x.cols, KOKKOS_LAMBDA(const Team& team) {
        const Index i = team.league_rank();
        Index start = 0;
        while (start + 1 < x.cols && missing(x(i, start))) ++start;
        const float first = x(i, start);
        const float* const row = &x(i, 0);
        const int count = team_count(team, x.cols, [=](Index j) { return !missing(row[j]); });
        const auto varies = [&](Index days) {
          return team_count(team, days, [=](Index j) { return fabsf(row[j] - first) > 0; }) > 0;
        };
        constexpr Index first_days = 32;  // in which nearly every row has moved
        const bool usable =
            count >= fewest && (varies(smaller(x.cols, Index{first_days})) || varies(x.cols));
        team.team_barrier();
        if (!usable) team_for(team, x.cols, [&](Index j) { x(i, j) = NAN; });
        if (team.team_rank() == 0) {
          counts[i] = count;
          if (!usable) reasons[i] = count < fewest ? Exclusion::nearly_empty : Exclusion::constant;
        }
      });
}

void rank_rows(Out x) {
  if constexpr (device_is_gpu) {
    cuda::rank_rows(x);
  } else {
    for_host_rows("rank rows", x.rows, simd::rank_cost * x.cols,
                  [=](Index i) { simd::rank(&x(i, 0), x.cols); });
  }
}

void centre_rows(Out x, bool unit_length) {
  if (engine() == Engine::simd) {
    return for_host_rows("centre rows", x.rows, 4 * x.cols,
                         [=](Index i) { simd::centre(&x(i, 0), x.cols, unit_length); });
  }
  for_rows(
      "centre rows", x.rows, 4 * x.cols, KOKKOS_LAMBDA(const Team& team) {
        const Index i = team.league_rank();
        const float* const row = &x(i, 0);
        const int count = team_count(team, x.cols, [=](Index j) { return !missing(row[j]); });
        if (count == 0) return;
        const double mean =
            team_sum(team, x.cols, [&](Index j) { return or_zero(x(i, j)); }) / count;
        double factor = 1;
        if (unit_length) {
          const double squares = team_sum(
              team, x.cols, [&](Index j) { return missing(x(i, j)) ? 0 : square(x(i, j) - mean); });
          factor = squares > 0 ? 1 / sqrt(squares) : 0;
        }
        team_for(team, x.cols,
                 [&](Index j) { x(i, j) = static_cast<float>((x(i, j) - mean) * factor); });
      });
}

void finish_rows(Out x, bool unit_length) {
  if (!unit_length) {
    return for_many_entries(
        "close gaps", x.rows, x.cols,
        KOKKOS_LAMBDA(Index i, Index j) { x(i, j) = or_zero(x(i, j)); });
  }
  for_rows(
      "finish rows", x.rows, 2 * x.cols, KOKKOS_LAMBDA(const Team& team) {
        float* const row = &x(team.league_rank(), 0);
        const double squares =
            team_sum(team, x.cols, [=](Index j) { return square(or_zero(row[j])); });
        const double factor = squares > 0 ? 1 / sqrt(squares) : 0;
        team_for(team, x.cols,
                 [=](Index j) { row[j] = static_cast<float>(or_zero(row[j]) * factor); });
      });
}

void frechet_table(float alpha, Out table) {
  for_items(
      "Frechet table", table.rows, 64, KOKKOS_LAMBDA(Index twice) {
        table[twice] =
            twice == 0 ? NAN
                       : frechet_quantile(0.5F * static_cast<float>(twice), table.rows / 2, alpha);
      });
}

void frechet_rows(Out x, View<const int> counts, float alpha, In table) {
  for_rows(
      "Frechet rows", x.rows, 4 * x.cols, KOKKOS_LAMBDA(const Team& team) {
        float* const row = &x(team.league_rank(), 0);
        const int count = counts[team.league_rank()];
        const float* const quantiles = table.data;
        if (count == table.rows / 2) {
          team_for(team, x.cols,
                   [=](Index j) { row[j] = quantiles[static_cast<int>(2 * or_zero(row[j]))]; });
        } else {
          team_for(team, x.cols, [=](Index j) {
            if (!missing(row[j])) row[j] = frechet_quantile(row[j], count, alpha);
          });
        }
      });
}

// The normal quantile is Tukey's λ distribution at λ = 1/8, which needs only square roots.
void excess_losses(Out x) {
  for_rows(
      "excess losses", x.rows, 8 * x.cols, KOKKOS_LAMBDA(const Team& team) {
        float* const row = &x(team.league_rank(), 0);
        const int count = team_count(team, x.cols, [=](Index j) { return !missing(row[j]); });
        const float step = 1 / static_cast<float>(count + 1);
        team.team_barrier();
        team_for(team, x.cols, [=](Index j) {
          const float share = smaller(row[j] * step, 0.25F);
          constexpr float at_quartile = 0.1237822F;
          row[j] = sqrtf(sqrtf(sqrtf(1 - share))) - sqrtf(sqrtf(sqrtf(share))) - at_quartile;
        });
      });
}

void add_day_totals(In x, In weights, View<double> sums, View<double> counts) {
  constexpr Index strip = 512;
  const Index strips = ceil_div(x.cols, strip);
  const Index runs = ceil_div(x.rows, sum_run);
  const Out parts = workspace().panels.workspace("totals of runs", runs, 2 * x.cols);
  for_rows(
      "totals of days", runs * strips, sum_run * smaller(strip, x.cols),
      KOKKOS_LAMBDA(const Team& team) {
        const Index run = team.league_rank() / strips;
        const Index first = team.league_rank() % strips * strip;
        const Index width = smaller(Index{strip}, x.cols - first);
        float* const sum = &parts(run, first);
        float* const count = sum + x.cols;
        team_for(team, width, [=](Index j) { sum[j] = count[j] = 0; });
        const Index end = smaller((run + 1) * sum_run, x.rows);
        constexpr int together = 4;  // rows, for which a sum stays in a register
        for (Index top = run * sum_run; top < end; top += together) {
          const float* rows[together];
          float shares[together];
          for (int r = 0; r < together; ++r) {
            rows[r] = &x(smaller(top + r, end - 1), first);
            shares[r] = top + r < end ? weights[top + r] : 0;
          }
          team_for(team, width, [=](Index j) {
            float own_sum = sum[j];
            float own_count = count[j];
            for (int r = 0; r < together; ++r) {
              own_sum += shares[r] * or_zero(rows[r][j]);
              own_count += missing(rows[r][j]) ? 0 : fabsf(shares[r]);
            }
            sum[j] = own_sum;
            count[j] = own_count;
          });
        }
      });
  sum_rows<float>(parts.columns({0, x.cols}), sums, true);
  sum_rows<float>(parts.columns({x.cols, parts.cols}), counts, true);
}

void limit_sizes(In of_rows, In of_columns, Out x) {
  for_entries(
      "limit sizes", x.rows, x.cols, KOKKOS_LAMBDA(Index i, Index j) {
        const float most = of_rows[i] * of_columns[j];
        x(i, j) = smaller(larger(x(i, j), -most), most);
      });
}

void fill_gaps(In fallback, Out x) {
  for_entries(
      "fill gaps", x.rows, x.cols,
      KOKKOS_LAMBDA(Index i, Index j) { x(i, j) = missing(x(i, j)) ? fallback(i, j) : x(i, j); });
}

void mark_moves(Out x) {
  for_entries(
      "mark moves", x.rows, x.cols,
      KOKKOS_LAMBDA(Index i, Index t) { x(i, t) = fabsf(x(i, t)) > 0 ? 1 : 0; });
}

void mark_present(In x, Out out) {
  for_entries(
      "mark present", x.rows, x.cols,
      KOKKOS_LAMBDA(Index i, Index j) { out(i, j) = missing(x(i, j)) ? 0.0F : 1.0F; });
}

}  // namespace symnmf
