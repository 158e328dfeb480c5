// Whether a file holds prices or returns, and whether its returns are believable.

#include <fmt/core.h>

#include <algorithm>

#include "src/comm/lists.hpp"
#include "src/core/phrase.hpp"
#include "src/io/dates.hpp"
#include "src/series/files/reading.hpp"

namespace symnmf {
namespace {

/// Prices have under the first share of negative values, and returns over the second.
constexpr double most_negative_prices = 0.05;
constexpr double fewest_negative_returns = 0.15;
/// Past this share, not even --values makes them prices.
constexpr double most_negative_if_told = 0.25;
/// "Nearly all" of a file's values or steps.
constexpr double nearly_all = 0.95;

/// CRSP marks a bid/ask midpoint with a minus sign. Such a price goes on from the one before, as a
/// return, a spread or a code for a gap does not.
void drop_signs_of_midpoints(Reading& file) {
  constexpr double least_smooth_share = 0.75;
  const Survey& found = file.survey;
  if (found.negative == 0 || file.panel->hint == Values::returns ||
      found.smooth_flips < least_smooth_share * found.flips)
    return;
  file.values.drops_signs = true;
  Survey sizes = file.values.survey(file.comm);
  file.values.drops_signs = sizes.wandering > sizes.jittering;
  if (!file.values.drops_signs) return;
  if (found.flips == 0 && file.panel->hint != Values::prices)
    throw InputError(phrase(
        "{}: {} is negative on every day, as CRSP marks bid/ask midpoints, or as a rate or a "
        "spread may be. Give <--values prices> to drop the sign, or <--return-type difference>",
        file.source, file.change_of("", found.never_positive).instruments.at(0)));
  note_change(file.source, {"negative prices are taken as bid/ask midpoints, without their sign",
                            std::llround(found.negative)});
  file.survey = std::move(sizes);
}

bool seems_gross(const Survey& found) {
  return found.near_one > nearly_all * (found.positive + found.negative);
}

bool holds_prices(const Reading& file) {
  const Survey& found = file.survey;
  const Values asked = file.options.values;
  const double negative_share = found.negative / std::max(found.negative + found.positive, 1.0);
  if (asked == Values::prices && negative_share > most_negative_if_told) {
    throw InputError(
        phrase("{}: {:.0f}% of its values are negative, so they are not prices; give <--values "
               "returns>, or <--return-type difference> for levels that cross zero",
               file.source, 100 * negative_share));
  }
  if (asked != Values::automatic) return asked == Values::prices;
  if (file.panel->hint == Values::returns) return false;
  const bool drift = found.wandering >= found.jittering;
  // A peg does not drift either, but it never leaps.
  const bool are_pegs = found.leaps < (1 - nearly_all) * found.positive &&
                        (found.wandering > 0 || !seems_gross(found));
  if (negative_share < most_negative_prices &&
      (drift || are_pegs || file.panel->hint == Values::prices))
    return true;
  if (negative_share > fewest_negative_returns && found.jittering >= found.wandering) return false;
  throw InputError(fmt::format(
      "{}: cannot tell prices from returns: {:.0f}% of the values are negative, and they {} from "
      "day to day. Give {}",
      file.source, 100 * negative_share, drift ? "drift" : "jump about",
      drift ? phrase("<--return-type difference> for levels that cross zero, or <--values returns>")
      : seems_gross(found) ? phrase("<--values prices> for pegs; from gross returns, subtract 1 "
                                    "and give <--values returns>")
                           : phrase("<--values prices> or <--values returns>")));
}

/// The largest mean size of returns that are fractions. Crypto-assets come near it.
double largest_believable_size(const Reading& file) {
  constexpr double of_a_day = 0.06;
  constexpr double of_a_longer_period = 0.12;
  constexpr double of_a_year = 4;  // by the square root of time, for bars within a day
  const std::vector<std::int64_t>& stamps = file.values.dates();
  if (stamps.empty()) return of_a_longer_period;
  const double days_each =
      static_cast<double>(stamps.back() - stamps[0]) / a_day / static_cast<double>(stamps.size());
  return days_each < 3 ? std::min(of_a_day, of_a_year * std::sqrt(days_each / 365))
                       : of_a_longer_period;
}

/// The first date from which the usual step between dates is another, as from weeks to days.
std::string change_of_spacing(const Reading& file) {
  constexpr Index block = 15;  // steps, of which the median passes over weekends and holidays
  constexpr Index least_factor = 3;
  std::vector<std::int64_t> days;
  for (const Index slot : file.values.dates().empty() ? std::vector<Index>() : file.kept)
    days.push_back(period_of(file.values.dates()[slot], Period::day));
  days.erase(std::unique(days.begin(), days.end()), days.end());
  std::int64_t first = 0;
  for (Index at = 0; at + block < std::ssize(days); at += block) {
    std::array<std::int64_t, block> steps{};
    for (Index s = 0; s < block; ++s) steps[s] = days[at + s + 1] - days[at + s];
    std::ranges::sort(steps);
    const std::int64_t step = steps[block / 2];
    if (at == 0) first = step;
    if (std::max(step, first) >= least_factor * std::min(step, first) &&
        std::abs(step - first) > least_factor)
      return fmt::format(
          "the spacing of its dates changes from {} to {} day(s) near {}, so its returns are not "
          "alike; keep one frequency",
          first, step, iso_dates({days[at] * a_day})[0]);
  }
  return "";
}

}  // namespace

void settle_values(Reading& file) {
  constexpr double most_under_minus_one = 0.02;  // of the negative returns, if they are fractions
  const ReadOptions& options = file.options;
  const bool by_differences = options.return_type == ReturnType::difference;
  if (options.values == Values::prices) file.panel->hint = Values::prices;
  if (options.values <= Values::prices && !by_differences) drop_signs_of_midpoints(file);
  const bool prices = by_differences ? options.values <= Values::prices : holds_prices(file);
  file.rule = {prices, options.return_type, options.values == Values::percent ? 0.01 : 1,
               options.horizon};
  const Survey& found = file.survey;
  if (prices && !by_differences) {
    warn_of_change(file.source, file.change_of("zero or negative prices are taken as missing",
                                               found.not_positive));
    if (!file.panel->is_index) file.series.last_prices = found.last_values;
  }
  if (prices) return;
  if (options.horizon > 1 && file.rule.unit == 1 && found.under_minus_one > 0 &&
      options.return_type == ReturnType::simple)
    throw InputError(file.source +
                     phrase(" has returns under -1, which <--horizon> cannot compound; give "
                            "<--values percent>, or <--return-type log> to add them"));
  file.series.typical_size =
      file.rule.unit * found.absolute / std::max(found.positive + found.negative, 1.0);
  file.has_large_returns =
      file.rule.unit == 1 && (found.under_minus_one > most_under_minus_one * found.negative ||
                              file.series.typical_size > largest_believable_size(file));
  file.series.looks_like_percent = file.has_large_returns && options.values == Values::automatic;
}

void check_plausibility(Reading& file) {
  Series& series = file.series;
  std::string doubt = change_of_spacing(file);
  // Without dates, values near 100 are a simulation's or scores, as they are for repair_jumps().
  if (!file.rule.from_prices && seems_gross(file.survey) &&
      (series.typical_size < 2 || !file.values.dates().empty()))
    doubt = "its returns are all near 1, or 100, as gross returns are; subtract that from them";
  if (!doubt.empty()) series.doubt = file.source + ": " + doubt;
  if (!file.rule.from_prices || file.rule.type == ReturnType::difference) return;
  for (const Index instrument : file.survey.crossing) {
    series.doubts.push_back(
        {instrument, phrase("the prices of {} pass through zero, so its returns have no meaning; "
                            "give <--return-type difference>",
                            series.names[instrument])});
  }
}

}  // namespace symnmf
