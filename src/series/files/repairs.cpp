#include <fmt/core.h>

#include <algorithm>

#include "src/comm/lists.hpp"
#include "src/core/phrase.hpp"
#include "src/series/files/reading.hpp"
#include "src/series/files/splits.hpp"

namespace symnmf {
namespace {

/// One of this rank's instruments, on each trading day.
std::vector<double> on_trading_days(Reading& file, Index instrument) {
  std::vector<double> values(file.kept.size());
  file.values.for_rows({instrument, instrument + 1}, [&](Index, std::span<const double> by_slot) {
    for (std::size_t t = 0; t < values.size(); ++t) values[t] = by_slot[file.kept[t]];
  });
  return values;
}

/// `to_fraction` is the unit of a file of returns, which may be `logarithms`.
std::vector<double> log_returns(Reading& file, Index instrument, double to_fraction,
                                bool logarithms) {
  std::vector<double> values = on_trading_days(file, instrument);
  if (!file.rule.from_prices) {
    for (double& value : values)
      value = logarithms ? value * to_fraction : std::log1p(value * to_fraction);
    return values;
  }
  std::vector<double> returns(file.days(), NAN);
  for (Index t = 1, latest = 0; t < std::ssize(values); ++t) {
    if (values[t] > 0) returns[t - 1] = std::log(values[t] / values[std::exchange(latest, t)]);
  }
  for (const Index day : file.holes) returns[day] = NAN;
  return returns;
}

void tell_of(const Reading& file, const std::vector<Suspect>& all, bool splits) {
  const Splits treatment = file.options.splits;
  Change change{fmt::format("{} {}", splits ? "unadjusted splits" : "bad prints",
                            treatment == Splits::warn
                                ? phrase("count as returns under <--splits warn>")
                            : treatment != Splits::mask && splits ? "are divided out"
                                                                  : "are taken as missing")};
  std::vector<Index> first;
  for (const Suspect& each : all) {
    if ((each.split > 0) != splits || ++change.count > most_named_changes) continue;
    first.push_back(each.instrument);
    change.dates.push_back(file.date_of(each.day));
  }
  if (change.count > 0) change.instruments = file.series.names.of(file.comm, first);
  (treatment == Splits::warn ? warn_of_change : note_change)(file.source, change);
}

}  // namespace

void repair_jumps(Reading& file) {
  // Large values without dates are a simulation's, or scores, and no price stands behind them.
  const bool in_percent = file.series.looks_like_percent && !file.values.dates().empty();
  if (file.rule.type == ReturnType::difference || (file.has_large_returns && !in_percent)) return;
  const double to_fraction = in_percent ? 0.01 : file.rule.unit;
  const Splits treatment = file.options.splits;
  std::vector<Index> jumping;
  for (const Extremes& each : file.survey.extremes) {
    if (file.rule.from_prices ? each.leaps : each.largest * to_fraction >= 1 - least_jump)
      jumping.push_back(each.instrument);
  }
  const auto judge = [&](bool logarithms) {
    return judge_jumps(
        file.comm, file.series.rows, file.days(), jumping,
        [&](Index i) { return log_returns(file, i, to_fraction, logarithms); },
        file.panel->adjusted);
  };
  bool logarithms = file.rule.type == ReturnType::log;
  Judgement found = judge(logarithms);
  // A file of returns does not say whether they are logarithms, but its splits do.
  if (!file.rule.from_prices && !logarithms) {
    Judgement other = judge(true);
    logarithms = other.evidence > found.evidence + 1;
    if (logarithms) found = std::move(other);
  }
  const Range mine = file.series.rows.mine();
  for (const Suspect& each : found.suspects) {
    if (treatment != Splits::automatic || each.support != Support::doubtful ||
        !mine.contains(each.instrument))
      continue;
    file.series.doubts.push_back(
        {each.instrument, phrase("the move of {} by {:+.0f}% at {} could be a split, a bad print "
                                 "or a real one; give <--splits repair> or <--splits mask> if the "
                                 "prices are unadjusted, or <--splits warn> to count such moves",
                                 file.series.names[each.instrument],
                                 100 * std::expm1(each.log_return), file.date_of(each.day))});
  }
  std::erase_if(found.suspects, [&](const Suspect& each) {
    return treatment == Splits::automatic ? each.support != Support::firm : each.seems_real;
  });
  for (const bool splits : {true, false}) tell_of(file, found.suspects, splits);
  const auto as_read = [&](double log_return) {
    return static_cast<float>((in_percent ? 100 : 1) *
                              (logarithms ? log_return : std::expm1(log_return)));
  };
  file.comm.agree([&] {
    for (Suspect& each : found.suspects) {
      if (!mine.contains(each.instrument)) continue;
      if (file.rule.from_prices) each.price = on_trading_days(file, each.instrument)[each.day + 1];
      file.series.artefacts.push_back(each);
      if (treatment == Splits::warn) continue;
      const bool keeps_day = treatment != Splits::mask && each.split > 0;
      file.replacements.push_back(
          {each.instrument, each.day,
           keeps_day ? as_read(each.log_return + std::log(each.split)) : NAN});
      // A bad print is as good as a blank, and the move across it is kept.
      if (each.split == 0 && each.back >= 0)
        file.replacements.push_back(
            {each.instrument, each.back,
             file.options.spans_gaps ? as_read(each.log_return + each.back_return) : NAN});
    }
  });
}

// Clustering knows such days by itself, as those of a stale price.
void drop_fills(Reading& file) {
  constexpr Index shortest_fill = 21;
  if (!file.options.spans_gaps || file.rule.type == ReturnType::difference) return;
  std::vector<Index> filled;
  file.comm.agree([&] {
    for (const Index instrument : file.survey.still_at_an_end) {
      std::vector<Index> moves;
      std::vector<Index> still;
      const std::vector<double> returns = log_returns(file, instrument, 1, true);
      for (Index t = 0; t < std::ssize(returns); ++t) {
        if (!std::isnan(returns[t])) (returns[t] == 0 ? still : moves).push_back(t);
      }
      // Of a price that often stands still, a long rest says nothing.
      if (std::ssize(moves) < shortest_fill || 2 * std::ssize(moves) < moves.back() - moves.front())
        continue;
      const auto first = std::ranges::lower_bound(still, moves.front());
      const auto last = std::ranges::lower_bound(still, moves.back());
      for (const std::span run : {std::span(still.begin(), first), std::span(last, still.end())}) {
        if (std::ssize(run) < shortest_fill) continue;
        for (const Index day : run) file.replacements.push_back({instrument, day, NAN});
        if (filled.empty() || filled.back() != instrument) filled.push_back(instrument);
      }
    }
  });
  std::ranges::stable_sort(file.replacements, {}, &Replacement::row);
  note_change(
      file.source,
      file.change_of(
          "prices that stand still before the first move or after the last are taken as missing",
          filled));
}

}  // namespace symnmf
