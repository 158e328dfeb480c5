#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kernels/series/histories.hpp"
#include "src/comm/names.hpp"
#include "src/comm/rank_groups.hpp"
#include "symnmf/choices.hpp"
#include "symnmf/input.hpp"

namespace symnmf {

/// A move that was judged to be an unadjusted split or a bad print.
struct Artefact {
  Index instrument = 0;
  Index day = 0;  ///< of the daily return
  double log_return = 0;
  double split = 0;        ///< new shares for one old, or 0 for a bad print
  bool is_recent = false;  ///< too few days follow it to tell it from a real move
  Index back = -1;         ///< the day that takes a bad print back, if any
  double price = NAN;      ///< after the move
};

/// Why the size of an instrument's returns cannot be trusted. Its ranks can.
struct Doubt {
  Index instrument = 0;
  std::string cause;  ///< with the option that settles it
};

/// Returns of instruments over time, oldest first, produced a block at a time.
class Series {
 public:
  virtual ~Series() = default;
  /// Some of this rank's instruments (by global index) into device memory; NaN marks a gap.
  virtual void read(Range instruments, Range time, Out out) const = 0;
  /// The same for local rows. A series that holds them gives them where they are, and others use
  /// `space`.
  virtual In view(Range local, Range time, Out space) const {
    read(local.shifted(rows.mine().begin), time, space);
    return space;
  }
  /// The known group of each of this rank's instruments at an observation, if `has_truth`.
  virtual std::vector<int> truth(Index /*time*/) const { return groups; }

  /// Calls visit(local rows) on blocks of this rank's instruments that suit so many days.
  void for_block_rows(Index days, const std::string& task,
                      const std::function<void(Range)>& visit) const;
  /// Calls visit(local rows, block) on blocks of this rank's instruments, which it may overwrite.
  void for_blocks(Range time, const std::string& task,
                  const std::function<void(Range, Out)>& visit) const;
  /// The same, where a failure on one rank is thrown on all. Collective.
  void for_blocks(const Comm& comm, Range time, const std::string& task,
                  const std::function<void(Range, Out)>& visit) const {
    comm.agree([&] { for_blocks(time, task, visit); });
  }

  Partition rows;
  Index observations = 0;
  Names names;
  std::vector<std::string> dates;  ///< ISO, one an observation, or empty
  /// Whether the returns are too large for fractions, and no option says what they are.
  bool looks_like_percent = false;
  double typical_size = 0;  ///< the mean absolute return in a file of returns, else 0
  Index horizon = 1;        ///< days that one observation compounds
  Index overlap = 1;    ///< each observation is the sum of so many, and shares some with the next
  bool daily = false;   ///< read from a file, in which each observation is a day or may be one
  bool ranked = false;  ///< it holds ranks over all its observations, and is only read whole
  /// Of this rank's instruments, if they were ranked after their stale prices were spread.
  View<const History> spread_histories;
  bool has_truth = false;
  std::vector<int> groups;
  /// How the input was read, in one line.
  std::string description;
  /// Why the sizes of all the returns cannot be trusted, or nothing.
  std::string doubt;
  // These are of this rank's instruments.
  std::vector<Artefact> artefacts;  ///< in their order
  std::vector<Doubt> doubts;
  std::vector<double> last_prices;  ///< none, unless the file has the prices of shares
};

/// Reads a file, puts its dates in order, and turns prices into returns. Collective.
std::unique_ptr<Series> open_series(const Comm& comm, const std::string& source,
                                    const ReadOptions& options);

/// The same series with this rank's returns held on the device. Does not communicate.
std::unique_ptr<Series> hold_in_memory(const Series& series);

/// Returns that are on the device, a row an instrument, as the series of a single rank.
std::unique_ptr<Series> series_of_rows(Array<float> returns);

// Other arrangements of the same returns.

/// The returns held in memory, whole in each group of ranks. It has no known groups. Collective.
std::unique_ptr<Series> hold_in_groups(const RankGroups& groups, const Series& series);
/// Whether so many returns take little of a rank's memory. Collective.
bool has_room_for_returns(const Comm& comm, Index instruments, Index observations);
/// Some observations of a series, which must outlive the result, in that order.
std::unique_ptr<Series> chosen_days(const Series& series, const std::vector<int>& days);
/// Some of this rank's instruments, as the series of a single rank. `series` must outlive it.
std::unique_ptr<Series> own_instruments(const Series& series, Range local);
/// The same series, in which the instruments that are in doubt have no returns.
std::unique_ptr<Series> without_doubtful(std::unique_ptr<Series> series);
/// Throws at the first doubt, for a command whose result it would change. Collective.
void require_no_doubt(const Comm& comm, const Series& series);
/// Consecutive observations, with their dates. `series` must outlive the result.
std::unique_ptr<Series> stretch_of(const Series& series, Range time);
/// A stretch of these instruments, in rising order, whole on every rank. Collective.
Array<float> gather_returns(const Comm& comm, const Series& series, Range time,
                            const std::vector<Index>& instruments);
/// A stretch of these instruments, in rising order, held as a series of all ranks. Collective.
std::unique_ptr<Series> chosen_instruments(const Comm& comm, const Series& series, Range time,
                                           const std::vector<Index>& instruments);
/// Those of them that this rank owns, held as a series of this rank alone.
std::unique_ptr<Series> own_chosen_instruments(const Series& series, Range time,
                                               const std::vector<Index>& instruments);

/// The sectors model's whole stream, which holds a reclassification and a crisis.
constexpr Index stream_observations = 11'960;

/// Returns that are generated on the device whenever they are read.
std::unique_ptr<Series> planted_series(const Comm& comm, const PlantedOptions& options);

}  // namespace symnmf
