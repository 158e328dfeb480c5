#pragma once

// A file's values on their way to returns, and the passes that take them there. Each pass tells
// what it changes. All are collective.

#include "kernels/series/prices.hpp"
#include "src/core/changes.hpp"
#include "src/series/files/dated_values.hpp"
#include "src/series/series.hpp"

namespace symnmf {

struct Reading {
  /// `series` gets the names, and all else that the passes find out.
  Reading(const Comm& communicator, std::unique_ptr<Panel> file, std::string name,
          ReadOptions given, Series& result);

  /// Of the daily returns, of which `horizon` make one observation.
  Index days() const { return std::ssize(kept) - (rule.from_prices ? 1 : 0); }
  /// The date of a daily return, or its number.
  std::string date_of(Index day) const;
  /// A change to some instruments, of which each rank passes its own.
  Change change_of(std::string text, const std::vector<Index>& own) const;

  const Comm& comm;
  std::unique_ptr<Panel> panel;
  std::string source;  ///< for messages
  ReadOptions options;
  Series& series;
  DatedValues values;
  Survey survey;
  ReturnRule rule;
  bool has_large_returns = false;  ///< too large for fractions
  std::vector<Index> kept;         ///< the slots of the trading days
  std::vector<Index> holes;        ///< the days whose returns span a hole in the dates
  /// By instrument, for this rank's splits, bad prints and filled prices.
  std::vector<Replacement> replacements;
};

/// Puts the dates in order, and gives a day, week or month that has several stamps just one.
void order_dates(Reading& file);
/// Finds whether the values are prices or returns, and in which unit.
void settle_values(Reading& file);
/// Throws at a ticker that is another one typed differently, at a total, and at volumes.
void refuse_false_instruments(Reading& file);
/// Drops the days on which few instruments trade, and finds the holes in the dates.
void choose_days(Reading& file);
/// Divides out splits and drops bad prints, where the file shows that it has them.
void repair_jumps(Reading& file);
/// Makes gaps of the days before a listing or after a delisting, onto which a price was copied.
void drop_fills(Reading& file);
/// Notes what no real returns would show, for the commands whose results it would change.
void check_plausibility(Reading& file);

constexpr std::array reading_passes{order_dates,       settle_values, refuse_false_instruments,
                                    choose_days,       repair_jumps,  drop_fills,
                                    check_plausibility};

}  // namespace symnmf
