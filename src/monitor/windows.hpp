#pragma once

// What the monitor watches: rolling windows of a series, or a folder of matrices.

#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "src/clustering/fit.hpp"
#include "src/comm/rank_groups.hpp"
#include "src/matrix/plan.hpp"
#include "src/monitor/change_statistics.hpp"

namespace symnmf {

/// One measure in one window. The k × k tables are in the numbering of `labels`.
struct WindowResult {
  Index k = 0;              ///< as the days up to this window called for
  Index sum_days = 1;       ///< that were summed, where markets close hours apart
  std::vector<int> labels;  ///< this rank's
  double error = 0;
  double passes = 0;
  bool converged = true;
  double mean_dependence = 0;
  Small dependence;  ///< the mean between members of two clusters
  /// For a measure of losses: the mean rank correlation, and on how many days both were in their
  /// worst 5%.
  Small correlation;
  Small joint_crashes;
  Small overlap;                   ///< the contingency of `labels` with those a width earlier
  std::optional<Changes> changes;  ///< for a window of a series
};

/// The tables, by the names that files give them.
constexpr std::array<std::pair<const char*, Small WindowResult::*>, 3> window_tables{
    {{"/dependence", &WindowResult::dependence},
     {"/correlation", &WindowResult::correlation},
     {"/joint_crashes", &WindowResult::joint_crashes}}};

/// One description of a window's result serves to store it, to load it and to send it. `of_rows`
/// gets what has an entry for each of this rank's instruments, and `numbers` all else. Either may
/// change what it is given; a table that is absent has no numbers.
template <class OfRows, class Numbers>
void visit_parts(WindowResult& result, const OfRows& of_rows, const Numbers& numbers) {
  const Index k = result.k;
  const auto scalars = [&](const char* name, auto&... fields) {
    std::vector<double> values{static_cast<double>(fields)...};
    numbers(name, values, 0);
    std::size_t at = 0;

    ((fields = static_cast<std::decay_t<decltype(fields)>>(values.at(at++))), ...);
  };
  const auto square = [&](const char* name, Small& table) {
    numbers(name, table.values, k);
    table.rows = table.cols = table.values.empty() ? 0 : k;
  };
  of_rows("/labels", result.labels);
  scalars("/state", result.error, result.passes, result.converged, result.mean_dependence);
  for (const auto& [name, table] : window_tables) square(name, result.*table);
  square("/overlap", result.overlap);
  if (!result.changes) return;
  Changes& changes = *result.changes;
  of_rows("/firm", changes.firm);
  of_rows("/moved_to", changes.moved_to);
  scalars("/moves", changes.tested, changes.moved);
  auto& [weeks, week] = changes.levels;
  scalars("/levels", weeks.recent, weeks.usual, weeks.variance, week.recent, week.usual,
          week.variance);
  NewestDays& days = changes.newest;
  scalars("/newest_days", days.loss, days.largest_move, days.share_of_days, days.frozen_run,
          days.longest_run);
  square("/shocks", changes.shocks);
  square("/expected_shocks", changes.expected_shocks);
}

struct WindowOptions {
  Index width = 0;
  Index stride = 0;
  std::vector<MeasureOptions> measures;
  Storage storage = Storage::automatic;
  Index k = typical_rank;  ///< for planning memory
  std::filesystem::path scratch;
  Index landmarks = 0;
};

/// Where windows are small, each group of ranks holds all the data and takes some measures. `rows`
/// are then those of this rank's group, over which the calls are collective.
class WindowSource {
 public:
  WindowSource(const Comm& comm, int group_count, const WindowOptions& options)
      : groups(comm, group_count), lag(ceil_div(options.width, options.stride)) {}
  virtual ~WindowSource() = default;

  /// Fits a measure's matrix, and fills in the result's labels and dependences. A series goes on
  /// from the labels in `settings.inertia`, and can `search` afresh too.
  virtual Factorization examine(Index window, Index measure, const FitSettings& settings,
                                bool search, WindowResult& result) = 0;
  /// Changes with any value in the window, but not with the rank count or the order of named
  /// instruments.
  virtual double checksum(Index window) const = 0;
  /// The known groups of this rank's instruments at the window's end, if any.
  virtual std::optional<std::vector<int>> truth(Index window) const = 0;

  // The rest needs returns, and does nothing for matrices.

  /// The days to sum, from those up to the window's end.
  virtual Index choose_sums(Index /*window*/) { return 1; }
  /// Chooses k on a long stretch up to the window's end. Without it, the first window chooses.
  virtual RankChoice choose_rank(Index /*window*/, Index /*sum_days*/) { return {}; }
  /// Adds a window that ends on the last day, if none does, and returns whether it did.
  virtual bool add_last_day() { return false; }
  /// The window's observations, if the series still has them.
  virtual std::optional<Range> days_of(Index /*window*/) const { return {}; }
  /// Sets result.changes, after examine(). `earlier` is the window a width before, or null.
  virtual void find_changes(Index /*window*/, Index /*measure*/, const WindowResult* /*earlier*/,
                            WindowResult& /*result*/) {}
  /// Of the first measure.
  virtual double mean_dependence(Index /*window*/) const { return NAN; }
  /// Makes these the first windows, wherever the series now starts, and the rest follow from there.
  /// An empty end is a missing window, which is kept if the series has its days. Returns the number
  /// of each window that there now is.
  virtual std::vector<Index> continue_from(const std::vector<std::string>& /*stored_ends*/) {
    return {};
  }
  /// Where a window's digest starts: it covers the days that are new to it, and some more.
  virtual std::string digest_start(Index /*window*/) const { return {}; }
  /// For each of this rank's instruments, a few random sums of its returns between two days. The
  /// distance between digests is about that between the returns. None if the series lacks those
  /// days.
  virtual std::optional<std::vector<float>> digest(const std::string& /*first*/,
                                                   const std::string& /*last*/) const {
    return {};
  }
  static constexpr Index digest_length = 8;

  const RankGroups groups;
  const Index lag;  ///< windows between one and the first that does not overlap it
  bool of_returns = false;
  Partition rows;
  std::vector<std::string> names;
  std::vector<std::string> measures;
  std::vector<std::string> ends;  ///< of each window: a date, or a count of observations
  Index crash_days = 0;           ///< the worst 5% of a window
  std::vector<Storage> storage;   ///< of each measure

 protected:
  /// Without messages, which every window would repeat.
  Factorization fit_quietly(Source& source, const std::function<Factorization()>& fit);
};

/// The series must outlive the result. Collective.
std::unique_ptr<WindowSource> windows_of_series(const Comm& comm, const Series& series,
                                                const WindowOptions& options, bool may_group);
/// Matrices in the natural order of their names; width and stride are counted in matrices.
std::unique_ptr<WindowSource> windows_of_matrices(const Comm& comm,
                                                  const std::filesystem::path& folder,
                                                  const WindowOptions& options);

// Stored checksums depend on these hashes.

/// FNV-1a
std::uint64_t key_of(const std::string& text);
/// Of each of this rank's names.
Array<std::uint64_t> row_keys(const Partition& rows, const std::vector<std::string>& names);
/// Adds a block's hashes to the sums of its columns.
void add_hashes(In block, View<const std::uint64_t> keys, std::vector<double>& sums);
double fold_hashes(std::span<const double> sums);

}  // namespace symnmf
