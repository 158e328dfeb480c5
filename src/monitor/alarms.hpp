#pragma once

// Each limit comes from earlier windows only, so adding windows never changes an earlier alarm.

#include <array>
#include <cmath>

#include "src/monitor/windows.hpp"

namespace symnmf {

enum class Alarm { membership, level, co_crash, crash, frozen };
constexpr auto names_of(Alarm) {
  return std::array{"membership", "level", "co-crash", "crash", "frozen"};
}
inline constexpr std::array all_alarms{Alarm::membership, Alarm::level, Alarm::co_crash,
                                       Alarm::crash, Alarm::frozen};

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
  std::array<std::vector<Signal>, all_alarms.size()> by_alarm;
  std::vector<Episode> episodes;  ///< in order of their start

  std::vector<Signal>& operator[](Alarm kind) { return by_alarm[static_cast<int>(kind)]; }
  const std::vector<Signal>& operator[](Alarm kind) const {
    return by_alarm[static_cast<int>(kind)];
  }
};

/// Windows that calibrate the membership and level limits.
constexpr Index calibration_windows = 30;

/// From one measure's whole windows.
Signals raise_alarms(const std::vector<WindowResult>& windows, Index lag, Index crash_days);

/// The mean and deviation of the values so far.
class Moments {
 public:
  void add(double value) {
    if (std::isnan(value)) return;
    const double step = value - mean;
    mean += step / ++count;
    squares_ += step * (value - mean);
  }
  double variance() const { return count > 0 ? squares_ / count : 0; }

  double count = 0;
  double mean = 0;

 private:
  double squares_ = 0;
};

constexpr std::size_t leading_pairs = 10;

/// How many times its limit a signal is, where stability counts by what it lacks of 1.
inline double severity(const Signal& signal) {
  const bool falls = signal.fired && signal.value < signal.limit;
  return falls ? (1 - signal.value) / (1 - signal.limit) : signal.value / signal.limit;
}

/// The runs of windows that fired, in order of their start, without their pairs.
std::vector<Episode> episodes_of(const Signals& signals);
/// A pair's tables in a window, beside their means over up to three earlier widths.
PairChange compare_pair(const std::vector<WindowResult>& windows, Index window, Index lag, Index a,
                        Index b);
/// The leading pairs by the rise in their count of joint crashes.
std::vector<PairChange> rising_pairs(const std::vector<WindowResult>& windows, Index window,
                                     Index lag, Index crash_days);

/// With fewer firm instruments, a share of them says nothing.
constexpr double fewest_tested = 10;

struct AlarmRules {
  double false_alarm_rate = 0;
  bool by_stability = false;
};

/// A statistic of each window's Changes, and its limit at the stated rate of false alarms.
struct Detector {
  Alarm kind;
  const char* signal;  ///< its name in result.h5
  std::vector<Signal> (*watch)(const std::vector<WindowResult>& windows, Index lag, double rate);
};
extern const std::array<Detector, all_alarms.size()> detectors;

/// One measure's signals. A limit is NaN where its alarm has no power.
struct Alarms {
  Signals of_windows;  ///< from whole windows: stability, mean dependence and the count of crashes
  Signals of_changes;  ///< from the detectors; empty for matrices
  Signals in_force;    ///< with the episodes
  bool by_moves = false;

  /// Whether a co-crash in that window is one of shocks, and so among the clusters of a width
  /// before.
  bool by_shocks(Index window) const;
  /// The leading pairs of a co-crash in that window.
  std::vector<PairChange> crashed_pairs(const WindowSource& source,
                                        const std::vector<WindowResult>& windows,
                                        Index window) const;
};

/// Sets limits for the windows' Changes, at the stated rate of false alarms.
Alarms judge_windows(const WindowSource& source, const std::vector<WindowResult>& windows,
                     const AlarmRules& rules);

}  // namespace symnmf
