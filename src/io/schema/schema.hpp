#pragma once

// Which columns of a table of prices or returns mean what. It is a pure function of the headings
// and of a few facts about each column, whatever the format.

#include <cmath>
#include <string>
#include <vector>

#include "symnmf/input.hpp"

namespace symnmf {

/// The facts are those of the first rows.
struct Column {
  /// `counter` is whole numbers that only rise or only fall, as row numbers do.
  enum class Kind { number, counter, date, text };

  std::string name;
  Kind kind = Kind::number;
  std::string field;  ///< "Close" and the like, from a second header row
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  bool fractional = false;  ///< it has numbers that are not whole
  bool repeats = false;     ///< each of its keys stands on several rows
  bool mostly_blank = false;
  bool may_be_unix_times = false;
  bool is_time_of_day = false;
  bool is_index = false;  ///< it holds labels or notes, and never values
};

/// What a second field does for the one that is read.
enum class Beside {
  nothing,
  close,  ///< the plain close, which shows where an adjusted one is lacking
  divisor,
  multiplier
};

/// Columns are given by their numbers, and -1 is none.
struct Schema {
  Layout form = Layout::time_by_instruments;
  Index date = -1;
  Index ticker = -1;
  Index time = -1;  ///< a separate column with the time of day
  std::vector<Index> values;
  /// A heading for each value column: tickers, or dates if instruments are in rows. It may be
  /// empty.
  std::vector<std::string> headings;
  std::vector<Index> own_dates;  ///< for each value column, if they do not share one
  std::vector<Index> beside;     ///< likewise, if there is a role for it
  Beside role = Beside::nothing;
  std::string field;  ///< the heading of what is read, such as "Adj Close"
  Values hint = Values::automatic;
  std::vector<std::pair<Index, std::string>> conditions;  ///< of --where
  std::string description;
  std::vector<std::string> left_out;  ///< the headings of columns that a user may expect to be read
  /// What only an option can settle. With any, the rest is a guess.
  std::vector<std::string> questions;
};

/// `usual` is the form of a table that has neither names nor dates. If it is `long_form`, the table
/// holds one instrument. Throws if an option names no column.
Schema infer_schema(std::vector<Column> columns, const ReadOptions& options, Layout usual);

/// The column with that heading, or with that number from 1; or -1.
Index find_column(const std::vector<Column>& columns, const std::string& wanted);
/// For a message, in which a column without a heading goes by its number.
std::string list_columns(const std::vector<Column>& columns, const std::vector<Index>& chosen);

/// Gives the value columns of a wide table their names and fields, if all of their headings show
/// both, as "AAPL_Close" does. `wanted` counts as a field of prices, though it be an unknown word.
void split_headings(std::vector<Column>& columns, const std::string& wanted, Schema& schema);
/// Where the value columns have fields, keeps those of the best one, and notes what is beside them.
void keep_one_field(const std::vector<Column>& columns, const ReadOptions& options, Schema& schema);

}  // namespace symnmf
