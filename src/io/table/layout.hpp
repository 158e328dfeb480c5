#pragma once

// Which columns of a table mean what. Text tables and Parquet share these rules.

#include <string>
#include <vector>

#include "symnmf/io/read_options.hpp"

namespace symnmf {

struct Column {
  /// `counter` is whole numbers that only rise or only fall, as a row index or a numbered date
  /// does.
  enum class Kind { number, counter, date, text };

  std::string name;
  Kind kind = Kind::number;
  std::string field;        ///< "Close" and the like, from a second header row
  bool fractional = false;  ///< has numbers that are not whole
};

struct TableLayout {
  Layout form = Layout::time_by_instruments;
  Index date = -1;    ///< column, or -1
  Index ticker = -1;  ///< column, or -1
  Index time = -1;    ///< a separate column with the time of day, or -1
  std::vector<Index> values;
  /// The date column of each value column, if they do not share one.
  std::vector<Index> own_dates;
  /// A heading for each value column: tickers, or dates if instruments are in rows. Empty if
  /// unknown.
  std::vector<std::string> headings;
  Values hint = Values::automatic;
  std::string description;
};

/// `fallback` is the form of a table that has neither names nor dates.
TableLayout choose_layout(std::vector<Column> columns, const ReadOptions& options, Layout fallback,
                          const std::string& file);

}  // namespace symnmf
