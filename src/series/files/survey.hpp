#pragma once

// What one sweep over a file's values finds.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "src/comm/comm.hpp"

namespace symnmf {

constexpr std::int64_t a_day = 86'400'000'000;  ///< in microseconds

enum class Period { day, week, month };
/// Its number from 1970. Weeks start on Monday.
std::int64_t period_of(std::int64_t stamp, Period period);

struct Extremes {
  Index instrument = 0;
  double largest = 0;  ///< of its absolute values
  bool leaps = false;  ///< a value is far enough from the one before to be judged, were they prices
};

class Survey {
 public:
  /// `stamps` are those of the times, or none if the file has no dates.
  Survey(Range instruments = {}, Index times = 0, const std::vector<std::int64_t>& stamps = {});
  void add(Index instrument, std::span<const double> values);
  /// Adds up all ranks' findings. Collective.
  void finish(const Comm& comm);

  /// Whether some instrument has two values in one such period.
  bool repeats_within(Period period) const { return repeats_[static_cast<int>(period)] > 0; }

  std::vector<double> present;  ///< values at each time
  std::vector<double> listed;   ///< instruments between their first and last value, at each time
  double positive = 0;
  double negative = 0;
  double under_minus_one = 0;
  double near_one = 0;      ///< or near 100, as gross returns are
  double leaps = 0;         ///< steps that are large enough for a split
  double absolute = 0;      ///< the sum of all absolute values
  double wandering = 0;     ///< instruments whose values stay near the previous one, as prices do
  double jittering = 0;     ///< instruments whose values do not, as with returns
  double flips = 0;         ///< changes of sign from one value to the next, up to a few dozen each
  double smooth_flips = 0;  ///< those across which the size moves as little as a price's does
  // The lists are of this rank's instruments.
  std::vector<Index> not_positive;    ///< with some value of zero or less
  std::vector<Index> never_positive;  ///< with negative values, and none above zero
  std::vector<Index>
      crossing;  ///< with different negative values, which are then no code for a gap
  std::vector<Index> like_volumes;
  std::vector<Index> still_at_an_end;  ///< whose first two values are the same, or whose last two
  std::vector<double> last_values;     ///< the last positive one of each, or NaN
  bool has_gaps = false;  ///< within the history of any of them, were the values prices
  std::vector<Extremes> extremes;
  std::vector<Index> scattered;  ///< whose values mostly lack a neighbour in time
  std::vector<Index> apart;      ///< whose histories barely meet those of nearly half the others

 private:
  void note_times(Index instrument, std::span<const double> values, double count);
  void note_levels(Index instrument, std::span<const double> values, bool signs, double own_leaps);
  void count_flips(std::span<const double> values);
  void find_apart(const Comm& comm);

  Index first_instrument_;
  std::array<std::vector<std::int64_t>, 3> periods_;  ///< of each time
  std::array<double, 3> repeats_{};
  std::vector<std::array<Index, 3>>
      spans_;  ///< this rank's instruments, with their first and last times
  std::vector<double> telling_;
};

}  // namespace symnmf
