// The rolling windows of a series. A resumed run locates its stored windows by their dates, and
// adds the ones that follow. A "width" is the length of a window.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "src/clustering/fit.hpp"
#include "src/clustering/labels/closeness.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/core/random.hpp"
#include "src/matrix/source.hpp"
#include "src/monitor/change_statistics.hpp"
#include "src/monitor/ranked_window.hpp"
#include "src/monitor/windows.hpp"
#include "src/series/lead_lag.hpp"
#include "src/series/market.hpp"
#include "src/series/series.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Correlations over a shorter window are meaningless.
constexpr Index narrowest_window = 10;
/// A cluster's crash days are its worst days, at a rate of one in this many.
constexpr Index days_to_a_crash = 20;
/// This many returns are enough to recognise a renamed instrument.
constexpr Index days_of_a_digest = 60;
/// One year reveals only the strongest groups, so k is estimated from up to this many window
/// lengths and days.
constexpr Index widths_to_choose_k = 4;
constexpr Index days_to_choose_k = 1000;
/// A cluster that only a fit with extra columns finds must have this size, or it would not last
/// from window to window.
constexpr Index fewest_lasting = 10;
/// It takes about a year of returns to detect a change of cluster.
constexpr Index days_for_moves = 250;

/// Each window warm-starts from the one before, so only the measures of one window can run in
/// parallel.
int groups_for_windows(const Comm& comm, const Series& series, const WindowOptions& options) {
  if (options.storage == Storage::stream ||
      !has_room_for_returns(comm, 2 * series.rows.n, series.observations))
    return 1;
  return groups_for(comm, series.rows.n, std::ssize(options.measures));
}

class RollingWindows : public WindowSource {
 public:
  RollingWindows(const Comm& comm, const Series& series, const WindowOptions& options,
                 bool may_group);

  Factorization examine(Index window, Index measure, const FitSettings& settings, bool search,
                        WindowResult& result) override;
  double checksum(Index window) const override;
  std::optional<std::vector<int>> truth(Index window) const override;
  Index choose_sums(Index window) override;
  RankChoice choose_rank(Index window, Index sum_days) override;
  bool add_last_day() override;
  std::optional<Range> days_of(Index window) const override;
  void find_changes(Index window, Index measure, const WindowResult* earlier,
                    WindowResult& result) override;
  double mean_dependence(Index window) const override;
  std::vector<Index> continue_from(const std::vector<std::string>& stored_ends) override;
  std::string digest_start(Index window) const override;
  std::optional<std::vector<float>> digest(const std::string& first,
                                           const std::string& last) const override;

 private:
  Range time(Index window) const { return {stops_[window] - options_.width, stops_[window]}; }
  std::string day_name(Index observation) const;
  /// Returns the number of observations up to and including that day.
  Index count_to(const std::string& day) const;
  void add_windows_from(Index stop);
  /// Returns the ranked returns that a window's measures share. They are cached until another
  /// window is requested.
  RankedWindow& ranked(Index window);
  /// Returns whether a measure can be computed from those cached ranks.
  bool shares_ranks(const MeasureOptions& options) const;
  IdleDays idle_days() const;
  const Series& sums_of(Index days);

  const Series& original_;
  WindowOptions options_;
  const Comm& comm_;
  std::unique_ptr<Series> held_;
  const Series* series_;  ///< the original, or its copy in memory
  std::unique_ptr<Series>
      sums_;  ///< sums of a few days, which are clustered if markets close hours apart
  Machine machine_;
  std::vector<Index> stops_;  ///< the observation after each window
  Index ranked_number_ = -1;
  std::optional<RankedWindow> ranked_;
  std::optional<DailyMarket> daily_;
  mutable std::vector<double> day_hashes_;
};

RollingWindows::RollingWindows(const Comm& comm, const Series& series, const WindowOptions& options,
                               bool may_group)
    : WindowSource(comm, may_group ? groups_for_windows(comm, series, options) : 1, options),
      original_(series),
      options_(options),
      comm_(groups.own()),
      series_(&series) {
  if (options_.width < narrowest_window || options_.width > series.observations) {
    throw InputError(phrase("<--window {}> must be from 10 to the {} returns of the series",
                            options_.width, series.observations));
  }
  rows = comm_.partition(series.rows.n);
  names = series.names.all(comm);
  of_returns = true;
  crash_days = std::max<Index>(options_.width / days_to_a_crash, 2);
  add_windows_from(options_.width);
  if (groups.count() > 1 || has_room_for_returns(comm, rows.block(), series.observations)) {
    held_ = hold_in_groups(groups, series);
    series_ = held_.get();
  }
  machine_ = this_machine(comm);
  machine_.ranks = comm_.size();
  groups.agree([&] {
    for (const MeasureOptions& measure : options_.measures) {
      measures.push_back(name_of(measure.measure));
      const Workload work{.n = rows.n,
                          .observations = options_.width,
                          .measure = measure,
                          .k = options_.k,
                          .landmarks = options_.landmarks};
      // With several measures, those without a Gram form use automatic storage.
      const bool skip = options_.storage == Storage::gram && !has_gram_form(measure) &&
                        options_.measures.size() > 1;
      storage.push_back(
          choose_storage(skip ? Storage::automatic : options_.storage, work, machine_).storage);
    }
  });
}

std::string RollingWindows::day_name(Index observation) const {
  return series_->dates.empty() ? std::to_string(observation + 1) : series_->dates[observation];
}

Index RollingWindows::count_to(const std::string& day) const {
  const std::vector<std::string>& dates = series_->dates;
  if (dates.empty()) return std::strtol(day.c_str(), nullptr, 10);
  return std::upper_bound(dates.begin(), dates.end(), day) - dates.begin();
}

void RollingWindows::add_windows_from(Index stop) {
  for (; stop <= series_->observations; stop += options_.stride) {
    stops_.push_back(stop);
    ends.push_back(day_name(stop - 1));
  }
}

std::vector<Index> RollingWindows::continue_from(const std::vector<std::string>& stored_ends) {
  const std::string& last = stored_ends.back();
  const std::string final_day = day_name(series_->observations - 1);
  if (series_->dates.empty() ? count_to(last) > series_->observations : final_day < last) {
    throw InputError(
        fmt::format("cannot resume: the folder holds more windows than this input has. They end at "
                    "{}, and it ends at {}",
                    last, final_day));
  }
  if (count_to(last) + options_.stride < options_.width) {
    throw InputError(fmt::format(
        "cannot resume: the next window needs {} returns up to {}, and this input has {}",
        options_.width - options_.stride, last, count_to(last)));
  }
  std::vector<Index> numbers;
  ends.clear();
  stops_.clear();
  for (Index number = std::ssize(stored_ends) - 1, stop = 0; number >= 0; --number) {
    const std::string& end = stored_ends[number];
    stop = end.empty() ? stop - options_.stride : count_to(end);
    if (end.empty() && stop < options_.width) continue;
    numbers.push_back(number);
    stops_.push_back(stop);
    ends.push_back(end.empty() ? day_name(stop - 1) : end);
  }
  std::ranges::reverse(numbers);
  std::ranges::reverse(stops_);
  std::ranges::reverse(ends);
  add_windows_from(stops_.back() + options_.stride);
  while (numbers.size() < ends.size()) numbers.push_back(numbers.back() + 1);
  return numbers;
}

std::string RollingWindows::digest_start(Index window) const {
  const Index days = window == 0 ? options_.width
                                 : std::max(options_.stride,
                                            std::min<Index>(options_.width / 2, days_of_a_digest));
  return day_name(std::max<Index>(stops_[window] - days, 0));
}

// Each day has its own weights in the digest, so adding or dropping a day changes only that day's
// term.
std::optional<std::vector<float>> RollingWindows::digest(const std::string& first,
                                                         const std::string& last) const {
  const Range days{count_to(first) - 1, count_to(last)};
  if (days.begin < 0 || days.end > series_->observations) return {};
  Small weights(days.size(), digest_length);
  for (Index t = 0; t < weights.rows; ++t) {
    const Random random{key_of(day_name(days.begin + t)), Stream::fingerprint};
    for (Index j = 0; j < digest_length; ++j) weights(t, j) = random(j).sign(0);
  }
  const Array<float> sums("digests", rows.local(), digest_length, Contents::unset);
  series_->for_blocks(comm_, days, "checking returns", [&](Range local, Out block) {
    finish_rows(block, false);
    mix(block, weights, sums.slice(local));
  });
  return download(sums);
}

double RollingWindows::checksum(Index window) const {
  if (day_hashes_.empty()) {
    const Array<std::uint64_t> keys = row_keys(rows, names);
    std::vector<double> sums(series_->observations);
    series_->for_blocks(
        comm_, {0, series_->observations}, "checking returns",
        [&](Range local, Out block) { add_hashes(block, keys.slice(local), sums); });
    day_hashes_ = comm_.sum(sums);
  }
  return fold_hashes(std::span(day_hashes_).subspan(time(window).begin, options_.width));
}

std::optional<std::vector<int>> RollingWindows::truth(Index window) const {
  if (!original_.has_truth || time(window).begin < 0) return {};
  return original_.truth(time(window).end - 1);
}

double RollingWindows::mean_dependence(Index window) const {
  return standardise(comm_, *series_, time(window), options_.measures[0]).mean_dependence;
}

bool RollingWindows::add_last_day() {
  if (stops_.back() >= series_->observations) return false;
  add_windows_from(series_->observations);
  return true;
}

std::optional<Range> RollingWindows::days_of(Index window) const {
  return time(window).begin < 0 ? std::nullopt : std::optional(time(window));
}

Index RollingWindows::choose_sums(Index window) {
  const auto sums =
      sums_if_hours_apart(comm_, *stretch_of(*series_, {0, stops_[window]}), options_.width);
  return sums ? sums->overlap : 1;
}

const Series& RollingWindows::sums_of(Index days) {
  if (days == 1) return *series_;
  if (!sums_ || sums_->overlap != days) sums_ = overlapping_sums(*series_, days);
  return *sums_;
}

// k is estimated with the default solver and seed, so that it depends only on the data.
RankChoice RollingWindows::choose_rank(Index window, Index sum_days) {
  const Index length =
      std::max(options_.width, std::min(widths_to_choose_k * options_.width, days_to_choose_k));
  const Range days{std::max<Index>(stops_[window] - length, 0), stops_[window]};
  // A tail measure has too few days to estimate k, so a correlation is used if the run has one.
  const auto first_correlation =
      std::find_if(options_.measures.begin(), options_.measures.end(),
                   [](const MeasureOptions& m) { return !of_losses(m.measure); });
  const MeasureOptions& options =
      first_correlation == options_.measures.end() ? options_.measures[0] : *first_correlation;
  const Storage mode =
      options_.storage == Storage::sampled
          ? Storage::sampled
          : choose_storage(Storage::automatic, {rows.n, days.size(), options, options_.k}, machine_)
                .storage;
  SeriesSource source(comm_, sums_of(sum_days), days, options, mode, options_.scratch);
  source.market_is_fixed = true;
  if (source.z().active < 2) return {.k = 1, .rule = RankRule::one_factor};
  FitSettings settings{.landmarks = options_.landmarks, .only_labels = true};
  RankChoice rank = fit_quietly(source, [&] { return fit(source, settings); }).rank;
  if (rank.k == 1 || 2 * days.size() > length) return rank;
  // With so few days, some clusters' eigenvalues lie within the noise. A fit with extra columns
  // finds them, and keeps those that are distinct.
  settings.k = std::min(2 * rank.k + 2, source.z().active / fewest_lasting);
  settings.k_is_a_ceiling = true;
  if (settings.k <= rank.k) return rank;
  const std::vector<Index> sizes =
      fit_quietly(source, [&] { return fit(source, settings); }).clustering.sizes;
  rank.k = std::max(
      rank.k, std::ranges::count_if(sizes, [](Index size) { return size >= fewest_lasting; }));
  return rank;
}

IdleDays RollingWindows::idle_days() const {
  const bool ranks_tails = std::ranges::any_of(options_.measures, [](const MeasureOptions& m) {
    return of_tails(m.measure) && m.tail_margins == TailMargins::ranks;
  });
  return ranks_tails ? IdleDays::missing : IdleDays::spread;
}

bool RollingWindows::shares_ranks(const MeasureOptions& options) const {
  if (!held_ || options.measure == Measure::pearson) return false;
  return of_tails(options.measure) ? options.tail_margins == TailMargins::ranks
                                   : idle_days() == IdleDays::spread;
}

RankedWindow& RollingWindows::ranked(Index window) {
  if (std::exchange(ranked_number_, window) == window) return ranked_.value();
  WindowNeeds needs{idle_days(), options_.stride};
  // A change of cluster shows only once it covers half of the days, so a long window is judged on
  // its later half to detect it sooner.
  const Index recent =
      std::max(options_.width / 2, std::min<Index>(options_.width, days_for_moves));
  if (window >= lag && recent < options_.width) needs.recent_days = recent;
  for (Index m = 0; m < std::ssize(options_.measures); ++m) {
    if (!groups.takes(m) || !shares_ranks(options_.measures[m])) continue;
    needs.holds_ranks = true;
    if (of_tails(options_.measures[m].measure)) needs.tails[m] = options_.measures[m];
  }
  return ranked_.emplace(comm_, *series_, time(window), needs);
}

Factorization RollingWindows::examine(Index window, Index measure, const FitSettings& settings,
                                      bool search, WindowResult& result) {
  const MeasureOptions& options = options_.measures[measure];
  const Index k = settings.k;
  if (ranked_number_ != window) {  // this window reuses the last one's arrays
    ranked_.reset();
    ranked_number_ = -1;
  }
  Factorization found;
  {
    SeriesSource source(comm_, sums_of(result.sum_days), time(window), options, storage[measure],
                        options_.scratch);
    source.market_is_fixed = true;
    if (shares_ranks(options) && result.sum_days == 1) {
      RankedWindow& shared = ranked(window);
      source.hold(of_tails(options.measure)
                      ? std::move(shared.tails.at(measure))
                      : standardise(comm_, shared.ranks(), {0, options_.width}, options));
    }
    const Standardised& z = source.z();
    found = fit_quietly(source, [&] { return follow(source, settings, search); });
    result.mean_dependence = z.active < 2 ? NAN : z.mean_dependence;
    result.labels = found.clustering.labels;
    const Small centres = day_means(comm_, z, result.labels, k);
    result.dependence = centres * transpose(centres);
  }
  if (!of_losses(options.measure)) return found;
  const Standardised& ranks = ranked(window).plain;
  const Small centres = day_means(comm_, ranks, result.labels, k);
  result.correlation = centres * transpose(centres);
  result.joint_crashes = count_joint_crashes(comm_, ranks, centres, result.labels, crash_days);
  return found;
}

void RollingWindows::find_changes(Index window, Index measure, const WindowResult* earlier,
                                  WindowResult& result) {
  const RankedWindow& shared = ranked(window);
  const Standardised& ranks = shared.plain;
  const Index k = result.k;
  const std::vector<int> none(rows.local(), -1);
  Changes& changes = result.changes.emplace(Changes{none, none});
  changes.levels = shared.levels;
  if (!daily_) daily_.emplace(comm_, *series_);
  changes.newest = daily_->newest(time(window), options_.stride);
  if (k == 1 || ranks.active < 2) return;
  // A measure that uses fewer days has noisier labels.
  const Measure own = options_.measures[measure].measure;
  changes.firm = firm_members(comm_, ranks, result.labels, k,
                              of_tails(own)    ? 4
                              : of_losses(own) ? 2
                                               : 1);
  if (earlier == nullptr) return;
  find_moves(comm_, shared.recent ? *shared.recent : ranks, earlier->changes->firm, k, changes);
  if (of_losses(own)) find_shocks(comm_, ranks, earlier->changes->firm, k, changes);
}

}  // namespace

std::unique_ptr<WindowSource> windows_of_series(const Comm& comm, const Series& series,
                                                const WindowOptions& options, bool may_group) {
  return std::make_unique<RollingWindows>(comm, series, options, may_group);
}

}  // namespace symnmf
