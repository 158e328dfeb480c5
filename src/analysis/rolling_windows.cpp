#include "src/analysis/rolling_windows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "src/analysis/changes.hpp"
#include "src/analysis/search.hpp"
#include "src/analysis/space.hpp"
#include "src/analysis/window_sums.hpp"
#include "src/core/random.hpp"
#include "src/series/market.hpp"
#include "src/series/regroup.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/matrix/dependence.hpp"
#include "symnmf/solvers/tall.hpp"

namespace symnmf {
namespace {

/// For each pair of rows, on how many days both are among their own lowest `days`.
Small count_joint_lows(const Small& series, Index days) {
  Small low(series.rows, series.cols);
  for (Index c = 0; c < series.rows; ++c) {
    std::vector<double> sorted = series.slice({c, c + 1}).values;
    std::nth_element(sorted.begin(), sorted.begin() + days, sorted.end());
    for (Index t = 0; t < series.cols; ++t) low(c, t) = series(c, t) < sorted[days] ? 1 : 0;
  }
  return low * transpose(low);
}

/// The labels of the members that are at least as close to their cluster's centre as its mean
/// member is; the others get -1. Members that changed cluster within the window would otherwise
/// thin out one part of it, and crowd every cluster's worst days into the other.
std::vector<int> core_members(In z, const Small& centres, std::vector<int> labels) {
  const Array<float> closeness("closeness", z.rows, centres.rows, Contents::unset);
  mix(z, transpose(centres), closeness);
  const std::vector<float> values = own_entries(labels, closeness);
  const Small means = centres * transpose(centres);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] >= 0 && values[i] < 0.99 * means(labels[i], labels[i])) labels[i] = -1;
  }
  return labels;
}

/// A window needs the one a width before it, so no more than a width of them run at once.
int groups_for_windows(const Comm& comm, const Series& series, const WindowOptions& options) {
  if (options.storage == Storage::stream ||
      !has_room_for_returns(comm, 2 * series.rows.n, series.observations))
    return 1;
  return groups_for(comm, series.rows.n, lag_of(options));
}

}  // namespace

RollingWindows::RollingWindows(const Comm& comm, const Series& series, WindowOptions options,
                               bool may_group)
    : original_(series),
      options_(std::move(options)),
      groups_(comm, may_group ? groups_for_windows(comm, series, options_) : 1),
      comm_(groups_.own()),
      series_(&series) {
  if (options_.width < 10 || options_.width > series.observations) {
    throw InputError(fmt::format("--window {} must be from 10 to the {} returns of the series",
                                 options_.width, series.observations));
  }
  rows = comm_.partition(series.rows.n);
  names = series.names;
  lag = lag_of(options_);
  crash_days = std::max<Index>(options_.width / 20, 2);
  add_windows_from(options_.width);
  if (groups_.count() > 1 || has_room_for_returns(comm, rows.block(), series.observations)) {
    held_ = hold_in_groups(groups_, series);
    series_ = held_.get();
  }
  machine_ = this_machine(comm);
  machine_.ranks = comm_.size();
  groups_.agree([&] {
    for (const MeasureOptions& measure : options_.measures) {
      measures.push_back(name_of(measure.measure));
      const Workload work{.n = rows.n,
                          .observations = options_.width,
                          .measure = measure,
                          .k = options_.k,
                          .landmarks = options_.landmarks};
      // With several measures, `gram` means for those that have that form.
      const bool skip =
          options_.storage == Storage::gram && !measure.gram_form() && options_.measures.size() > 1;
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

void RollingWindows::continue_from(const std::vector<std::string>& stored_ends) {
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
  ends = stored_ends;
  stops_.clear();
  for (const std::string& end : ends) stops_.push_back(count_to(end));
  add_windows_from(stops_.back() + options_.stride);
}

std::string RollingWindows::digest_start(Index window) const {
  const Index days = window == 0
                         ? options_.width
                         : std::max(options_.stride, std::min<Index>(options_.width / 2, 60));
  return day_name(std::max<Index>(stops_[window] - days, 0));
}

// Each day has its own weights, so a day more or less changes only its own term.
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

double RollingWindows::mean_dependence(Index window, Index measure) const {
  return standardise(comm_, *series_, time(window), options_.measures[measure]).mean_dependence;
}

// A year of days shows only the strongest groups, so k is chosen on up to four years.
Range RollingWindows::stretch_for_rank() const {
  const Index all = series_->observations;
  const Index length =
      std::min(all, std::max(options_.width, std::min<Index>(4 * options_.width, 1000)));
  std::vector<double> present(all);
  series_->for_blocks(comm_, {0, all}, "counting returns", [&](Range, Out block) {
    mark_present(block, block);
    const std::vector<double> part = column_sums(block);
    std::transform(part.begin(), part.end(), present.begin(), present.begin(), std::plus<>());
  });
  present = comm_.sum(present);
  const double enough = 0.7 * *std::max_element(present.begin(), present.end());
  const Index first =
      std::find_if(present.begin(), present.end(), [&](double count) { return count >= enough; }) -
      present.begin();
  return Range{0, length}.shifted(std::min(first, all - length));
}

std::vector<int> RollingWindows::labels_of(const Standardised& z, Range days,
                                           const MeasureOptions& options, Storage mode,
                                           const Labeller& label) const {
  if (mode == Storage::sampled)
    return cluster_sample(sampler_of(comm_, *series_, days, options, z)).labels;
  const auto dependence = dependence_of(comm_, z);
  return label(*dependence->make_operator(mode, options_.scratch),
               series_context(comm_, *series_, days, options, z));
}

std::string RollingWindows::examine_for_rank(const Labeller& label) {
  const Range days = stretch_for_rank();
  // Tails are too few to count groups by, where there is a correlation to ask.
  const auto first_correlation =
      std::find_if(options_.measures.begin(), options_.measures.end(),
                   [](const MeasureOptions& m) { return m.measure != Measure::tpdm; });
  const MeasureOptions& options =
      first_correlation == options_.measures.end() ? options_.measures[0] : *first_correlation;
  const Storage mode =
      options_.storage == Storage::sampled
          ? Storage::sampled
          : choose_storage(Storage::automatic, {rows.n, days.size(), options, options_.k}, machine_)
                .storage;
  const Standardised z = standardise(comm_, *series_, days, options);
  if (z.active < 2)
    throw InputError("there are fewer than 2 usable instruments to choose the rank by; give --k");
  labels_of(z, days, options, mode, label);
  return fmt::format("{} to {}", day_name(days.begin), day_name(days.end - 1));
}

// A TPDM window needs the ranks three times, so they are kept where there is room.
RollingWindows::Shared& RollingWindows::shared(Index window) {
  if (shared_.window == window) return shared_;
  shared_ = {window};
  const bool ranks_tails =
      std::any_of(options_.measures.begin(), options_.measures.end(), [](const MeasureOptions& m) {
        return m.measure == Measure::tpdm && m.tail_margins == TailMargins::ranks;
      });
  if (held_ && ranks_tails)
    comm_.agree([&] { shared_.held_ranks = hold_ranks(*series_, time(window)); });
  return shared_;
}

const Standardised& RollingWindows::plain_ranks(Index window) {
  const Series* const kept = shared(window).held_ranks.get();
  if (!shared_.plain) {
    shared_.plain = standardise(comm_, kept != nullptr ? *kept : *series_,
                                kept != nullptr ? Range{0, options_.width} : time(window),
                                {Measure::spearman, Market::keep, Transform::identity});
  }
  return *shared_.plain;
}

void RollingWindows::examine(Index window, Index measure, const Labeller& label, const Index& k,
                             WindowResult& result) {
  const MeasureOptions& options = options_.measures[measure];
  const Series* const kept =
      options.measure == Measure::tpdm ? shared(window).held_ranks.get() : nullptr;
  {
    const Standardised z = kept != nullptr ? standardise(comm_, *kept, {0, options_.width}, options)
                                           : standardise(comm_, *series_, time(window), options);
    result.mean_dependence = z.active < 2 ? NAN : z.mean_dependence;
    result.labels.assign(rows.local(), -1);
    if (z.active >= 2) result.labels = labels_of(z, time(window), options, storage[measure], label);
    const Small centres = day_means(comm_, z, result.labels, k);
    result.dependence = centres * transpose(centres);
  }
  if (options.measure != Measure::tpdm) return;
  const Standardised& ranks = plain_ranks(window);
  const Small centres = day_means(comm_, ranks, result.labels, k);
  result.correlation = centres * transpose(centres);
  result.joint_crashes = count_joint_lows(
      day_means(comm_, ranks, core_members(ranks.z, centres, result.labels), k), crash_days);
}

void RollingWindows::find_changes(Index window, Index measure, const WindowResult* earlier, Index k,
                                  WindowResult& result) {
  const Standardised& ranks = plain_ranks(window);
  const std::vector<int> none(rows.local(), -1);
  result.changes = std::make_shared<Changes>(Changes{none, none});
  Changes& changes = *result.changes;
  changes.levels = recent_levels(comm_, ranks, options_.stride);
  if (k == 1 || ranks.active < 2) return;
  changes.firm = firm_members(comm_, ranks, result.labels, k);
  if (earlier == nullptr) return;
  find_moves(comm_, ranks, earlier->changes->firm, k, changes);
  if (options_.measures[measure].measure == Measure::tpdm)
    find_shocks(comm_, ranks, earlier->changes->firm, k, changes);
}

std::unique_ptr<WindowSource> rolling_windows(const Comm& comm, const Series& series,
                                              const WindowOptions& options) {
  return std::make_unique<RollingWindows>(comm, series, options, false);
}

}  // namespace symnmf
