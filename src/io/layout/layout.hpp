#pragma once

// Which columns of a table mean what. Text tables and Parquet share these rules.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "src/io/layout/fields.hpp"
#include "symnmf/input.hpp"

namespace symnmf {

struct Column {
  /// `counter` is whole numbers that only rise or only fall, as a row index or a numbered date
  /// does.
  enum class Kind { number, counter, date, text };

  std::string name;
  Kind kind = Kind::number;
  std::string field;        ///< "Close" and the like, from a second header row
  bool fractional = false;  ///< has numbers that are not whole
  bool repeats = false;     ///< dates that each stand on several rows
  bool is_index = false;    ///< as the file itself says, and so never values
  bool is_time_of_day = false;
};

struct TableLayout {
  Layout form = Layout::time_by_instruments;
  Index date = -1;    ///< column, or -1
  Index ticker = -1;  ///< column, or -1
  Index time = -1;    ///< a separate column with the time of day, or -1
  std::vector<Index> values;
  /// Where those are adjusted prices, the plain close beside each, or -1. Otherwise empty.
  std::vector<Index> closes;
  /// The date column of each value column, if they do not share one.
  std::vector<Index> own_dates;
  /// A heading for each value column: tickers, or dates if instruments are in rows. Empty if
  /// unknown.
  std::vector<std::string> headings;
  Values hint = Values::automatic;
  std::string description;
  std::vector<std::pair<Index, std::string>> conditions;  ///< of --where
  /// What only an option can settle. With any, the rest is a guess.
  std::vector<std::string> questions;
};

struct TableColumns {
  std::vector<Column> columns;
  std::function<FirstValues(Index)> first_values;
  std::string file;
  Layout fallback = Layout::time_by_instruments;  ///< the form of a table without names or dates
  bool one_instrument = false;                    ///< it is then long, with no ticker
};

/// Counts the days on which an instrument has a close but no adjusted price. Past a few, which are
/// gaps, it throws: a part of its history would be lost.
class AdjustedGaps {
 public:
  void add(std::string_view instrument, const std::string& file);

 private:
  std::map<std::string, int> days_;
};

TableLayout choose_layout(TableColumns table, const ReadOptions& options);

}  // namespace symnmf
