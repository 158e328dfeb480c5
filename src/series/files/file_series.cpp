// From a file's values to returns: dates in order, gaps and marks as NaN, prices differenced.

#include "src/series/files/file_series.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/runtime/queue.hpp"
#include "kernels/runtime/runtime.hpp"
#include "kernels/series/prices.hpp"
#include "src/core/call_scope.hpp"
#include "src/core/log.hpp"
#include "src/io/lists/lists.hpp"
#include "src/series/files/calendar_rules.hpp"
#include "src/series/files/repairs.hpp"

namespace symnmf {
namespace {

/// Whether no value could mark a gap, or be too large for FP32.
bool all_ordinary(std::span<const double> values) {
  double odd = 0;
#pragma omp simd reduction(+ : odd)
  for (std::size_t t = 0; t < values.size(); ++t)  // NOLINT(modernize-loop-convert)
    odd += (values[t] <= -66 ? 1.0 : 0.0) + (values[t] >= 1e30 ? 1.0 : 0.0);
  return odd == 0;
}

class FileSeries : public Series {
 public:
  FileSeries(const Comm& comm, std::unique_ptr<Panel> panel, std::string source,
             const ReadOptions& options)
      : source_(std::move(source)),
        panel_(std::move(panel)),
        log_returns_(options.return_type == ReturnType::log),
        unit_(options.values == Values::percent ? 0.01 : 1) {
    horizon = options.horizon;
    rows = comm.partition(panel_->instruments);
    names = std::move(panel_->names);
    warn_of_lookalikes(names);
    has_truth = !panel_->groups.empty();
    if (has_truth)
      groups.assign(panel_->groups.begin() + rows.mine().begin,
                    panel_->groups.begin() + rows.mine().end);
    if (panel_->calendar.dated) restore_swapped_dates(panel_->calendar.stamps, source_);
    std::vector<std::int64_t> stamps = put_in_order();
    if (times_ < panel_->observations)
      note(fmt::format("{}: {} duplicate date(s) counted once", source_,
                       panel_->observations - times_));
    Survey found = survey(comm, stamps);
    if (panel_->calendar.dated && line_up(panel_->calendar.stamps, found, source_)) {
      stamps = put_in_order();
      found = survey(comm, stamps);
    }
    if (options.values == Values::prices) panel_->hint = Values::prices;
    if (options.values <= Values::prices) drop_signs_of_midpoints(comm, stamps, found);
    prices_ = holds_prices(found, options.values);
    if (prices_) warn_of("zero or negative prices are taken as missing", found.not_positive);
    const bool in_fractions = prices_ || unit_ != 1 || found.under_minus_one == 0;
    if (horizon > 1 && !in_fractions && !log_returns_)
      throw InputError(source_ +
                       " has returns under -1, which --horizon cannot compound; give --values "
                       "percent, or --return-type log to add them");
    if (!prices_)
      typical_size = unit_ * found.absolute / std::max(found.positive + found.negative, 1.0);

    kept_ =
        trading_days(panel_->calendar.dated ? stamps : decltype(stamps)(), found, prices_, source_);
    warn_of_strangers(comm, found);
    if (horizon > 1 && panel_->calendar.dated) keep_phase(stamps, options.period_ends);
    map_days();
    std::vector<std::int64_t> kept_stamps;
    observations = (std::ssize(kept_) - (prices_ ? 1 : 0)) / horizon;
    for (Index t = 1; t <= observations && panel_->calendar.dated; ++t)
      kept_stamps.push_back(stamps[kept_[t * horizon - (prices_ ? 0 : 1)]]);
    if (observations < 3) {
      throw InputError(fmt::format("{} gives {} returns for each instrument; at least 3 are needed",
                                   source_, std::max<Index>(observations, 0)));
    }
    dates = iso_dates(kept_stamps);
    const Index span = dates.empty() ? observations
                                     : period_of(kept_stamps.back(), Period::day) -
                                           period_of(kept_stamps[0], Period::day);
    daily = horizon == 1 && 2 * span > observations && span < 3 * observations;
    const bool large = !prices_ && unit_ == 1 &&
                       (found.under_minus_one > 0.02 * found.negative ||
                        typical_size > (daily && !dates.empty() ? 0.06 : 0.12));
    looks_like_percent = large && options.values == Values::automatic;
    // Large values without dates are a simulation's, or scores, and no price stands behind them.
    if (!large || (looks_like_percent && !dates.empty()))
      find_repairs(comm, found, large, options.splits);
    description = fmt::format(
        "{}: {}; {} instruments, {} {}, {}", source_, panel_->description, rows.n, kept_.size(),
        prices_      ? "prices"
        : unit_ != 1 ? "returns in percent"
                     : "returns",
        dates.empty() ? "no dates"
                      : fmt::format("{} to {}", iso_dates({stamps[kept_[0]]})[0], dates.back()));
    if (horizon > 1)
      description += fmt::format("; {} returns over {} days each", observations, horizon);
  }

  // The host only fetches the file's values. Kernels put them in order and make the returns.
  void read(Range instruments, Range time, Out out) const override {
    const ReturnRule rule{prices_, log_returns_, unit_};
    // A price is carried over a holiday, so the period before is read too.
    const Index lead = horizon > 1 && time.begin > 0 ? horizon : 0;
    const Range days{time.begin * horizon - lead, time.end * horizon + (prices_ ? 1 : 0)};
    const bool as_stored = in_order_ && !irregular_ && std::ssize(kept_) == times_;
    Array<double> stored;
    Array<double> arranged;
    Array<float> by_day;
    for_pieces(instruments, rows_to_fetch(on_gpu() ? 1 << 20 : 64), [&](Range piece) {
      heed_stop();
      const View<double> raw =
          stored.workspace("stored values", piece.size(), panel_->observations);
      write_from_host(raw, [&](View<double> host) { fetch(piece, host); });
      const View<double> values =
          as_stored ? raw.columns(days)
                    : arranged.workspace("values by day", piece.size(), days.size());
      if (!as_stored) arrange_days(raw, sources_of_days_.slice(days), sources_, values);
      const Out returns = out.slice(piece.shifted(-instruments.begin));
      if (prices_ && horizon > 1) carry_prices(values, horizon - 1);
      const Out each_day = horizon == 1 ? returns
                                        : by_day.workspace("daily returns", piece.size(),
                                                           lead + time.size() * horizon);
      make_returns(values, rule, each_day);
      repairs_.apply(piece.begin, days.begin, each_day);
      if (horizon > 1) compound(each_day.columns({lead, each_day.cols}), log_returns_, returns);
    });
  }

 private:
  Index rows_to_fetch(Index most) const {
    return std::clamp<Index>((1 << 22) / std::max<Index>(panel_->observations, 1), 1, most);
  }

  void fetch(Range instruments, View<double> host) const {
    panel_->read(instruments, host);
    for (Index i = 0; i < host.rows && unsigned_; ++i) {
      for (double& value : std::span(&host(i, 0), host.cols))
        value = marks_a_gap(value) ? NAN : std::abs(value);
    }
  }

  /// CRSP marks a bid/ask midpoint with a minus sign. Such a price goes on from the one before, as
  /// a return, a spread or a code for a gap does not.
  void drop_signs_of_midpoints(const Comm& comm, const std::vector<std::int64_t>& stamps,
                               Survey& found) {
    if (found.negative == 0 || panel_->hint == Values::returns ||
        found.smooth_flips < 0.75 * found.flips ||
        (found.flips == 0 && panel_->hint != Values::prices))
      return;
    unsigned_ = true;
    Survey sizes = survey(comm, stamps);
    unsigned_ = sizes.wandering > sizes.jittering;
    if (!unsigned_) return;
    note(fmt::format("{}: {} negative price(s) are taken as bid/ask midpoints, without their sign",
                     source_, found.negative));
    found = std::move(sizes);
  }

  /// Drops the first few days, so that periods end where those of an earlier run did.
  void keep_phase(const std::vector<std::int64_t>& stamps, const std::vector<std::string>& ends) {
    const std::vector<std::string> days = iso_dates(stamps);
    for (Index t = std::ssize(kept_) - 1; t >= 0; --t) {
      if (!std::ranges::binary_search(ends, days[kept_[t]])) continue;
      kept_.erase(kept_.begin(), kept_.begin() + (t + (prices_ ? 0 : 1)) % horizon);
      return;
    }
  }

  /// Tells the device which of the file's columns hold each trading day.
  void map_days() {
    std::vector<Index> columns(slots_.size());
    std::iota(columns.begin(), columns.end(), 0);
    const auto slot_of = [&](Index column) { return slots_[column]; };
    std::stable_sort(columns.begin(), columns.end(),
                     [&](Index a, Index b) { return slot_of(a) < slot_of(b); });
    std::vector<Range> days;
    Index at = 0;
    for (const Index slot : kept_) {
      while (slot_of(columns[at]) < slot) ++at;
      days.push_back({at, at});
      while (at < std::ssize(columns) && slot_of(columns[at]) == slot) days.back().end = ++at;
    }
    sources_ = upload("columns by day", columns);
    sources_of_days_ = upload("days", days);
  }

  std::string name(Index instrument) const {
    return names.empty() ? std::to_string(instrument) : names[instrument];
  }

  std::string when(Index column) const {
    return panel_->calendar.dated ? iso_dates({panel_->calendar.stamps[column]})[0]
                                  : fmt::format("observation {}", column + 1);
  }

  /// Gives each of the file's times a slot, in order; a repeated date shares its slot.
  std::vector<std::int64_t> put_in_order() {
    const std::vector<std::int64_t>& stamps = panel_->calendar.stamps;
    std::vector<std::int64_t> distinct = stamps;
    std::sort(distinct.begin(), distinct.end());
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    slots_.resize(panel_->observations);
    std::iota(slots_.begin(), slots_.end(), 0);
    for (std::size_t t = 0; t < stamps.size(); ++t) {
      slots_[t] = std::lower_bound(distinct.begin(), distinct.end(), stamps[t]) - distinct.begin();
    }
    times_ = stamps.empty() ? panel_->observations : std::ssize(distinct);
    in_order_ = distinct == stamps;
    return distinct;
  }

  /// Of instruments that share almost no dates with many others.
  void warn_of_strangers(const Comm& comm, const Survey& found) {
    std::vector<Index> scattered;
    const auto look_at = [&](Index instrument, std::span<const double> values) {
      const auto there = [&](Index slot) { return !std::isnan(values[slot]); };
      Index pairs = 0;
      for (std::size_t at = 1; at < kept_.size(); ++at)
        pairs += there(kept_[at - 1]) && there(kept_[at]) ? 1 : 0;
      if (4 * pairs < std::count_if(
                          values.begin(), values.end(), [](double x) { return !std::isnan(x); }))
        scattered.push_back(instrument);
    };
    comm.agree([&] {
      for (const Index instrument : found.scattered)
        for_rows({instrument, instrument + 1}, look_at);
    });
    warn_of(
        "these have their values on other dates than the rest, or less often, and cannot be "
        "compared with them day by day",
        comm.join(scattered));
    warn_of(fmt::format("{} instrument(s) share almost no dates with half of the others or more, "
                        "so their dependence on those is unknown",
                        found.apart.size()),
            found.apart);
  }

  /// Calls visit(instrument, its values by slot).
  template <class Visit>
  void for_rows(Range instruments, const Visit& visit) {
    const Index width = std::max<Index>(panel_->observations, 1);
    const Index height = rows_to_fetch(64);
    std::vector<double> raw(std::min(height, instruments.size()) * width);
    std::vector<double> ordered;
    for_pieces(instruments, height, [&](Range piece) {
      const View<double> block{raw.data(), piece.size(), panel_->observations, width};
      heed_stop();
      fetch(piece, block);
      for (Index i = 0; i < block.rows; ++i) {
        const std::span<const double> row(&block(i, 0), block.cols);
        if (in_order_ && all_ordinary(row)) {
          visit(piece.begin + i, row);
          continue;
        }
        irregular_ = true;
        ordered.assign(times_, NAN);
        for (Index t = 0; t < block.cols; ++t) {
          const double value = block(i, t);
          double& slot = ordered[slots_[t]];
          if (value > -1 && value < 1e30 && std::isnan(slot))
            slot = value;
          else
            place(value, piece.begin + i, t, slot);
        }
        visit(piece.begin + i, std::span<const double>(ordered));
      }
    });
  }

  void place(double value, Index instrument, Index column, double& slot) const {
    if (std::isnan(value) || marks_a_gap(value)) return;
    if (std::abs(value) > std::numeric_limits<float>::max()) {
      throw InputError(
          fmt::format("{}: {} has the value {} at {}, which is infinite or beyond FP32's range",
                      source_, name(instrument), value, when(column)));
    }
    if (!std::isnan(slot) && slot != value) {
      throw InputError(
          fmt::format("{}: duplicate date {}, with different values for {} ({} and {}); if a "
                      "column names instruments, give --ticker-column and --value-column",
                      source_, when(column), name(instrument), slot, value));
    }
    slot = value;
  }

  Survey survey(const Comm& comm, const std::vector<std::int64_t>& stamps) {
    Survey found(times_, panel_->calendar.dated ? stamps : std::vector<std::int64_t>());
    comm.agree([&] {
      for_rows(rows.mine(), [&](Index instrument, auto values) { found.add(instrument, values); });
    });
    found.finish(comm);
    return found;
  }

  bool holds_prices(const Survey& found, Values asked) const {
    const double negative_share = found.negative / std::max(found.negative + found.positive, 1.0);
    const bool drift = found.wandering >= found.jittering;
    if (asked == Values::prices && negative_share > 0.25) {
      throw InputError(fmt::format(
          "{}: {:.0f}% of its values are negative, so they are not prices; give --values returns",
          source_, 100 * negative_share));
    }
    if (asked != Values::automatic) return asked == Values::prices;
    if (panel_->hint == Values::returns) return false;
    if (negative_share < 0.05 && (drift || panel_->hint == Values::prices)) return true;
    if (negative_share > 0.15 && found.jittering >= found.wandering) return false;
    throw InputError(
        fmt::format("{}: cannot tell prices from returns: {:.0f}% of the values are negative, and "
                    "they {} from day to day. "
                    "Give --values prices or --values returns",
                    source_, 100 * negative_share, drift ? "drift" : "jump about"));
  }

  void warn_of(const std::string& what, const std::vector<Index>& instruments) const {
    std::vector<std::string> named;
    named.reserve(instruments.size());
    for (const Index instrument : instruments) named.push_back(name(instrument));
    if (!named.empty()) warn(fmt::format("{}: {}", what, format_list(named, 5)));
  }

  /// Returns that are `large` are judged as percent, and stay in their own unit.
  void find_repairs(const Comm& comm, const Survey& found, bool large, Splits treatment) {
    const Index days = observations * horizon;
    const auto on_trading_days = [&](Index instrument) {
      std::vector<double> values(days + (prices_ ? 1 : 0));
      for_rows({instrument, instrument + 1}, [&](Index, std::span<const double> by_slot) {
        for (std::size_t t = 0; t < values.size(); ++t) values[t] = by_slot[kept_[t]];
      });
      return values;
    };
    repairs_ = Repairs(comm, rows, days, found,
                       {prices_, log_returns_, large ? 0.01 : unit_, large ? 100.0 : 1.0,
                        horizon - 1, on_trading_days},
                       treatment);
    artefacts = repairs_.found;
    for (const bool splits : {true, false}) {
      std::vector<std::string> named;
      for (const Artefact& each : artefacts) {
        if ((each.split > 0) == splits) named.push_back(name(each.instrument));
      }
      if (named.empty()) continue;
      const char* const fate = treatment == Splits::warn ? "count as returns under --splits warn"
                               : treatment == Splits::repair && splits ? "are divided out"
                                                                       : "are taken as missing";
      (treatment == Splits::warn ? warn : note)(
          fmt::format("{} {} {}: {}", named.size(), splits ? "unadjusted split(s)" : "bad print(s)",
                      fate, format_list(named, 5)));
    }
  }

  std::string source_;
  std::unique_ptr<Panel> panel_;
  bool log_returns_;
  double unit_;  ///< of the file's returns
  bool prices_ = false;
  bool unsigned_ = false;  ///< a minus sign is only a mark
  Index times_ = 0;
  bool in_order_ = false;   ///< each time is its own slot
  bool irregular_ = false;  ///< some row of this rank is out of order, or may have marks for gaps
  std::vector<Index> slots_;
  std::vector<Index> kept_;  ///< the slots of trading days
  Array<Index> sources_;
  Array<Range> sources_of_days_;
  Repairs repairs_;
};

}  // namespace

std::unique_ptr<Series> series_of(const Comm& comm, std::unique_ptr<Panel> panel,
                                  const std::string& source, const ReadOptions& options) {
  const bool held = panel->in_memory;
  std::unique_ptr<Series> series =
      std::make_unique<FileSeries>(comm, std::move(panel), source, options);
  // FP32 returns, in place of the FP64 table.
  if (held) comm.agree([&] { series = hold_in_memory(*series); });
  return series;
}

std::unique_ptr<Series> open_series(const Comm& comm, const std::string& source,
                                    const ReadOptions& options) {
  return series_of(comm, open_panel(comm, source, options), source, options);
}

}  // namespace symnmf
