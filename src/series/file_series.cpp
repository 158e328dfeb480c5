// From a file's values to returns: dates in order, gaps and marks as NaN, prices differenced.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/io/panel.hpp"
#include "symnmf/series/series.hpp"

namespace symnmf {
namespace {

/// The numbers that data vendors write for a gap.
bool marks_a_gap(double value) {
  if (value > -99) return false;
  const auto single = static_cast<float>(value);
  return single == -99.99F || single == -999.0F || single == -999.99F || single == -9999.0F ||
         single == -99999.0F;
}

/// Whether a price moved overnight by close to a whole factor, as at an unadjusted split.
bool looks_like_split(double before, double after) {
  if (after > 0.55 * before && before > 0.55 * after) return false;
  const double ratio = std::max(before / after, after / before);
  return std::abs(ratio / std::round(ratio) - 1) < 0.05;
}

/// What one sweep over the values finds. Counts are doubles, to be summed over ranks.
struct Survey {
  std::vector<double> present;  ///< values at each time
  double positive = 0;
  double negative = 0;
  double wandering = 0;  ///< instruments whose values stay near the previous one, as prices do
  double jittering = 0;  ///< instruments whose values do not, as with returns
  std::vector<Index> not_positive;
  std::vector<Index> split;

  void add(Index instrument, std::span<const double> values) {
    double count = 0;
    double sum = 0;
    double squares = 0;
    double steps = 0;
    double first = NAN;
    double last = NAN;
    bool nonpositive = false;
    bool jumps = false;
    for (std::size_t t = 0; t < values.size(); ++t) {
      const double value = values[t];
      if (std::isnan(value)) continue;
      ++present[t];
      negative += value < 0 ? 1 : 0;
      positive += value > 0 ? 1 : 0;
      nonpositive = nonpositive || value <= 0;
      if (value == 0) continue;  // often a gap in prices, and says nothing about returns
      if (count++ == 0) first = last = value;
      jumps = jumps || (value > 0 && last > 0 && looks_like_split(last, value));
      sum += value - first;
      squares += (value - first) * (value - first);
      steps += (value - last) * (value - last);
      last = value;
    }
    // Σ(Δx)² / Σ(x − mean)² is about 2 for independent values and 6/T for a random walk.
    const double spread = squares - sum * sum / std::max(count, 1.0);
    if (count >= 12 && spread > 0) ++(steps < spread ? wandering : jittering);
    if (nonpositive) not_positive.push_back(instrument);
    if (jumps) split.push_back(instrument);
  }
};

class FileSeries : public Series {
 public:
  FileSeries(const Comm& comm, std::string source, const ReadOptions& options)
      : source_(std::move(source)),
        panel_(open_panel(comm, source_, options)),
        log_returns_(options.return_type == ReturnType::log) {
    rows = comm.partition(panel_->instruments);
    names = std::move(panel_->names);
    has_truth = !panel_->groups.empty();
    if (has_truth)
      groups.assign(panel_->groups.begin() + rows.mine().begin,
                    panel_->groups.begin() + rows.mine().end);
    const std::vector<std::int64_t> stamps = put_in_order();
    const Survey found = survey(comm);
    prices_ = holds_prices(comm, found, options.values);
    if (prices_) warn_of_prices(comm, found);

    std::vector<std::int64_t> kept_stamps;
    for (Index t = 0; t < times_; ++t) {
      if (found.present[t] == 0) continue;  // a holiday
      if (panel_->calendar.dated && !(prices_ && kept_.empty())) kept_stamps.push_back(stamps[t]);
      kept_.push_back(t);
    }
    observations = std::ssize(kept_) - (prices_ ? 1 : 0);
    if (observations < 3) {
      throw InputError(fmt::format("{} gives {} returns for each instrument; at least 3 are needed",
                                   source_, std::max<Index>(observations, 0)));
    }
    dates = iso_dates(kept_stamps);
    description = fmt::format(
        "{}: {}; {} instruments, {} {}, {}", source_, panel_->description, rows.n, kept_.size(),
        prices_ ? "prices" : "returns",
        dates.empty() ? "no dates"
                      : fmt::format("{} to {}", iso_dates({stamps[kept_[0]]})[0], dates.back()));
  }

  bool in_memory() const { return panel_->in_memory; }

  void read(Range instruments, Range time, Out out) const override {
    write_from_host(out, [&](Out host) {
      for_rows(instruments, [&](Index instrument, std::span<const double> values) {
        float* const row = &host(instrument - instruments.begin, 0);
        for (Index t = time.begin; t < time.end; ++t) {
          row[t - time.begin] = static_cast<float>(
              prices_ ? change(values[kept_[t]], values[kept_[t + 1]]) : values[kept_[t]]);
        }
      });
    });
  }

 private:
  double change(double before, double after) const {
    if (!(before > 0 && after > 0)) return NAN;
    return log_returns_ ? std::log(after / before) : std::min(after / before - 1, 1e30);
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
    if (times_ < panel_->observations)
      note(fmt::format("{}: {} duplicate date(s) counted once", source_,
                       panel_->observations - times_));
    return distinct;
  }

  /// Calls visit(instrument, its values by slot).
  template <class Visit>
  void for_rows(Range instruments, const Visit& visit) const {
    const Index width = std::max<Index>(panel_->observations, 1);
    const Index height = std::clamp<Index>((1 << 22) / width, 1, 64);
    std::vector<double> raw(std::min(height, instruments.size()) * width);
    std::vector<double> ordered;
    for_pieces(instruments, height, [&](Range piece) {
      const View<double> block{raw.data(), piece.size(), panel_->observations, width};
      panel_->read(piece, block);
      for (Index i = 0; i < block.rows; ++i) {
        ordered.assign(times_, NAN);
        for (Index t = 0; t < block.cols; ++t)
          place(block(i, t), piece.begin + i, t, ordered[slots_[t]]);
        visit(piece.begin + i, ordered);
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
          fmt::format("{}: duplicate date {}, with different values for {} ({} and {})", source_,
                      when(column), name(instrument), slot, value));
    }
    slot = value;
  }

  Survey survey(const Comm& comm) const {
    Survey found;
    found.present.resize(times_);
    comm.agree([&] {
      for_rows(rows.mine(), [&](Index instrument, auto values) { found.add(instrument, values); });
    });
    found.present = comm.sum(found.present);
    return found;
  }

  bool holds_prices(const Comm& comm, const Survey& found, Values asked) const {
    const std::vector<double> sums =
        comm.sum({found.negative, found.positive, found.wandering, found.jittering});
    const double negative_share = sums[0] / std::max(sums[0] + sums[1], 1.0);
    if (asked == Values::prices && negative_share > 0.25) {
      throw InputError(fmt::format(
          "{}: {:.0f}% of its values are negative, so they are not prices; give --values returns",
          source_, 100 * negative_share));
    }
    if (asked != Values::automatic) return asked == Values::prices;
    if (panel_->hint == Values::returns) return false;
    if (negative_share < 0.05 && (sums[2] >= sums[3] || panel_->hint == Values::prices))
      return true;
    if (negative_share > 0.15 && sums[3] >= sums[2]) return false;
    throw InputError(
        fmt::format("{}: cannot tell prices from returns: {:.0f}% of the values are negative, and "
                    "they {} from day to day. "
                    "Give --values prices or --values returns",
                    source_, 100 * negative_share, sums[2] >= sums[3] ? "drift" : "jump about"));
  }

  void warn_of_prices(const Comm& comm, const Survey& found) const {
    const auto tell = [&](const std::vector<Index>& local, const char* what) {
      std::vector<std::string> named;
      for (const Index instrument : comm.join(local)) named.push_back(name(instrument));
      if (!named.empty()) warn(fmt::format("{}: {}", what, format_list(named, 5)));
    };
    tell(found.not_positive, "zero or negative prices are taken as missing");
    tell(found.split,
         "prices jump as at an unadjusted split, which distorts Pearson more than Spearman");
  }

  std::string source_;
  std::unique_ptr<Panel> panel_;
  bool log_returns_;
  bool prices_ = false;
  Index times_ = 0;
  std::vector<Index> slots_;
  std::vector<Index> kept_;  ///< the slots in which some instrument has a value
};

}  // namespace

std::unique_ptr<Series> open_series(const Comm& comm, const std::string& source,
                                    const ReadOptions& options) {
  auto series = std::make_unique<FileSeries>(comm, source, options);
  if (series->in_memory())
    return hold_in_memory(*series);  // FP32 returns, in place of the FP64 table
  return series;
}

}  // namespace symnmf
