#include "kernels/kokkos.hpp"
#include "kernels/simd/simd.hpp"
#include "kernels/workspace.hpp"
#include "symnmf/kernels/rows.hpp"
#include "symnmf/kernels/runtime.hpp"

namespace symnmf {

/// A team sorts a copy of its row with a bitonic network, then looks each value up in it.
struct TeamRanks {
  Out x;
  Index length;  ///< of the copy: a power of two
  Out spill;     ///< holds the copies when they do not fit in scratch

  /// How many of the first `count` sorted values are under `value` or, with `equal`, not over it.
  SYMNMF_PORTABLE Index count_below(const float* sorted, Index count, float value,
                                    bool equal) const {
    Index low = 0;
    for (Index high = count; low < high;) {
      const Index middle = (low + high) / 2;
      const bool below = equal ? sorted[middle] <= value : sorted[middle] < value;
      low = below ? middle + 1 : low;
      high = below ? high : middle;
    }
    return low;
  }

  SYMNMF_PORTABLE void operator()(const Team& team) const {
    const Index i = team.league_rank();
    float* const sorted =
        spill.data != nullptr
            ? &spill(i, 0)
            : static_cast<float*>(team.team_scratch(0).get_shmem(length * sizeof(float)));
    const int count = team_count(team, x.cols, [&](Index j) { return !missing(x(i, j)); });
    team_for(team, length,
             [&](Index j) { sorted[j] = j < x.cols && !missing(x(i, j)) ? x(i, j) : INFINITY; });
    team.team_barrier();
    for (Index run = 2; run <= length; run *= 2) {
      for (Index gap = run / 2; gap > 0; gap /= 2) {
        team_for(team, length / 2, [&](Index pair) {
          const Index at = 2 * pair - (pair & (gap - 1));
          const float low = smaller(sorted[at], sorted[at + gap]);
          const float high = larger(sorted[at], sorted[at + gap]);
          sorted[at] = (at & run) == 0 ? low : high;
          sorted[at + gap] = (at & run) == 0 ? high : low;
        });
        team.team_barrier();
      }
    }
    team_for(team, x.cols, [&](Index j) {
      const float value = x(i, j);
      if (missing(value)) return;
      const Index twice =
          count_below(sorted, count, value, false) + count_below(sorted, count, value, true) + 1;
      x(i, j) = 0.5F * static_cast<float>(twice);
    });
  }
};

void rank_rows(Out x) {
  if (engine() == Engine::simd) {
    Kokkos::parallel_for("rank rows", HostLoop(0, x.rows),
                         [=](Index i) { simd::rank(&x(i, 0), x.cols); });
    return;
  }
  constexpr Index scratch_floats = 8192;
  TeamRanks kernel{x, 2, {}};
  while (kernel.length < x.cols) kernel.length *= 2;
  Teams teams = row_teams(x.rows);
  if (kernel.length <= scratch_floats) {
    teams.set_scratch_size(0,
                           Kokkos::PerTeam(static_cast<int>(kernel.length * sizeof(float) + 16)));
  } else {
    kernel.spill = workspace().panels.workspace("sorted rows", x.rows, kernel.length);
  }
  Kokkos::parallel_for("team ranks", teams, kernel);
}

}  // namespace symnmf
