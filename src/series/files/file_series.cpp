// From a file's values to returns. The host only fetches the values, and kernels put them in order
// and make the returns.

#include "src/series/files/file_series.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "kernels/dense/elementwise.hpp"
#include "kernels/runtime/runtime.hpp"
#include "src/comm/lists.hpp"
#include "src/core/call_scope.hpp"
#include "src/series/files/reading.hpp"

namespace symnmf {
namespace {

class FileSeries : public Series {
 public:
  FileSeries(const Comm& comm, std::unique_ptr<Panel> panel, const std::string& source,
             const ReadOptions& options)
      : file_(comm, std::move(panel), source, options, *this) {
    for (const auto pass : reading_passes) pass(file_);
    replacements_ = upload("repairs", file_.replacements);
    map_days();
    const bool prices = file_.rule.from_prices;
    const std::vector<std::int64_t>& stamps = file_.values.dates();
    std::vector<std::int64_t> ends;
    for (Index t = 1; t <= observations && !stamps.empty(); ++t)
      ends.push_back(stamps[file_.kept[t * horizon - (prices ? 0 : 1)]]);
    dates = iso_dates(ends);
    const Index span = ends.empty()
                           ? observations
                           : period_of(ends.back(), Period::day) - period_of(ends[0], Period::day);
    daily = horizon == 1 && 2 * span > observations && span < 3 * observations;
    description = fmt::format(
        "{}: {}; {} instruments, {} {}, {}", source, file_.panel->description, rows.n,
        file_.kept.size(),
        prices                 ? "prices"
        : file_.rule.unit != 1 ? "returns in percent"
                               : "returns",
        ends.empty()
            ? "no dates"
            : fmt::format("{} to {}", iso_dates({stamps[file_.kept[0]]})[0], dates.back()));
    if (horizon > 1)
      description += fmt::format("; {} returns over {} days each", observations, horizon);
  }

  void read(Range instruments, Range time, Out out) const override {
    const ReturnRule& rule = file_.rule;
    const DatedValues& values = file_.values;
    const Range wanted{time.begin * horizon, time.end * horizon};
    // A move across a gap may start on any day before.
    const bool bridges = rule.from_prices && file_.survey.has_gaps && file_.options.spans_gaps;
    const Range days{bridges ? 0 : wanted.begin, wanted.end + (rule.from_prices ? 1 : 0)};
    const bool as_stored = values.as_stored() && std::ssize(file_.kept) == values.times();
    Array<double> stored;
    Array<double> arranged;
    Array<float> narrow;
    Array<float> by_day;
    for_pieces(instruments, values.rows_to_fetch(on_gpu() ? 1 << 20 : 64), [&](Range piece) {
      heed_stop();
      const View<double> raw =
          stored.workspace("stored values", piece.size(), file_.panel->observations);
      values.send(piece, raw, narrow);
      const View<double> ordered =
          as_stored ? raw.columns(days)
                    : arranged.workspace("values by day", piece.size(), days.size());
      if (!as_stored)
        arrange_days(raw, sources_of_days_.slice(days), sources_, values.has_crsp_codes, ordered);
      const Out returns = out.slice(piece.shifted(-instruments.begin));
      const Out each_day =
          horizon == 1 ? returns : by_day.workspace("daily returns", piece.size(), wanted.size());
      make_returns(ordered.columns({wanted.begin - days.begin, ordered.cols}), rule, each_day);
      if (bridges) bridge_gaps(ordered, rule, each_day);
      for (const Index day : file_.holes) {
        if (wanted.contains(day))
          fill(each_day.columns(Range{day, day + 1}.shifted(-wanted.begin)), NAN);
      }
      const auto place_of = [&](Index instrument) -> Index {
        return std::ranges::lower_bound(file_.replacements, instrument, {}, &Replacement::row) -
               file_.replacements.begin();
      };
      if (const Range some{place_of(piece.begin), place_of(piece.end)}; !some.empty())
        replace_entries(replacements_.slice(some), piece.begin, wanted.begin, each_day);
      if (horizon > 1) compound(each_day, rule.type != ReturnType::simple, returns);
    });
  }

 private:
  /// Tells the device which of the file's columns hold each trading day.
  void map_days() {
    std::vector<Index> columns(file_.values.slots().size());
    std::iota(columns.begin(), columns.end(), 0);
    const auto slot_of = [&](Index column) { return file_.values.slots()[column]; };
    std::ranges::stable_sort(columns, {}, slot_of);
    std::vector<Range> days;
    for (const Index slot : file_.kept) {
      days.push_back({std::ranges::lower_bound(columns, slot, {}, slot_of) - columns.begin(),
                      std::ranges::upper_bound(columns, slot, {}, slot_of) - columns.begin()});
    }
    sources_ = upload("columns by day", columns);
    sources_of_days_ = upload("days", days);
  }

  Reading file_;
  Array<Index> sources_;
  Array<Range> sources_of_days_;
  Array<Replacement> replacements_;
};

}  // namespace

Reading::Reading(const Comm& communicator, std::unique_ptr<Panel> file, std::string name,
                 ReadOptions given, Series& result)
    : comm(communicator),
      panel(std::move(file)),
      source(std::move(name)),
      options(std::move(given)),
      series(result),
      values(*panel, series.names, source) {
  values.has_crsp_codes = options.return_type != ReturnType::difference;
  series.horizon = options.horizon;
  series.rows = comm.partition(panel->instruments);
  series.names = panel->take_names(comm, source);
  series.has_truth = panel->labels.size > 0;
  if (series.has_truth) series.groups = panel->own_groups(comm);
}

std::string Reading::date_of(Index day) const {
  return values.dates().empty()
             ? std::to_string(day + 1)
             : iso_dates({values.dates()[kept[day + (rule.from_prices ? 1 : 0)]]})[0];
}

Change Reading::change_of(std::string text, const std::vector<Index>& own) const {
  Change change{std::move(text), std::llround(comm.sum(static_cast<double>(own.size())))};
  if (change.count > 0)
    change.instruments = series.names.of(comm, least_over_ranks(comm, own, most_named_changes));
  return change;
}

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
