#pragma once

// Which columns of a table mean what. Text tables and Parquet share these rules.

#include <string>
#include <vector>

#include "symnmf/io/read_options.hpp"

namespace symnmf {

struct Column {
  /// `counter` is whole numbers that rise by one, as a row index does.
  enum class Kind { number, counter, date, text };

  std::string name;
  Kind kind = Kind::number;
  std::string field;  ///< "Close" and the like, from a second header row
};

struct TableLayout {
  Layout form = Layout::time_by_instruments;
  Index date = -1;    ///< column, or -1
  Index ticker = -1;  ///< column, or -1
  std::vector<Index> values;
  /// A heading for each value column: tickers, or dates if instruments are in rows. Empty if
  /// unknown.
  std::vector<std::string> headings;
  Values hint = Values::automatic;
  std::string description;
};

/// `fallback` is the form of a table that has neither names nor dates.
TableLayout choose_layout(std::vector<Column> columns, const ReadOptions& options, Layout fallback,
                          const std::string& file);

bool names_a_date(std::string_view heading);
bool names_a_ticker(std::string_view heading);
/// Open, Close, Volume, Return and the like.
bool names_a_field(std::string_view heading);

}  // namespace symnmf
