#pragma once

// Each limit comes from earlier windows only, so adding windows never changes an earlier alarm.

#include <array>
#include <cmath>

#include "symnmf/analysis/windows.hpp"

namespace symnmf {

enum class Alarm { membership, level, co_crash };
constexpr auto names_of(Alarm) { return std::array{"membership", "level", "co-crash"}; }
inline constexpr std::array all_alarms{Alarm::membership, Alarm::level, Alarm::co_crash};

/// NaN where there are too few earlier windows.
struct Signal {
  double value = NAN;
  double limit = NAN;
  bool fired = false;
};

/// A pair of clusters in one window, beside its own past: the mean of earlier windows that do not
/// overlap it.
struct PairChange {
  Index first = 0;
  Index second = 0;
  double score = 0;                       ///< the rise in joint crashes, in standard deviations
  std::array<double, 2> joint_crashes{};  ///< before, now
  std::array<double, 2> tail_dependence{};
  std::array<double, 2> correlation{};
};

/// Consecutive windows with the same alarm.
struct Episode {
  Alarm kind = Alarm::level;
  Range windows;
  Index peak = 0;                 ///< the window furthest past its limit
  std::vector<PairChange> pairs;  ///< for a co-crash: the leading ones at the peak
};

struct Signals {
  std::array<std::vector<Signal>, 3> by_alarm;
  std::vector<Episode> episodes;  ///< in order of their start

  std::vector<Signal>& operator[](Alarm kind) { return by_alarm[static_cast<int>(kind)]; }
  const std::vector<Signal>& operator[](Alarm kind) const {
    return by_alarm[static_cast<int>(kind)];
  }
};

/// Windows that calibrate the membership and level limits.
constexpr Index calibration_windows = 30;

/// For one measure's windows. Collective.
Signals raise_alarms(const Comm& comm, const std::vector<WindowResult>& windows, Index k, Index lag,
                     Index crash_days);

}  // namespace symnmf
