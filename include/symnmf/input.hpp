#pragma once

// Inputs that stay in the caller's memory, and must stay there until the call returns.
//
// On several ranks, each gives a block of consecutive instruments, of any size, in rank order. Or
// all give the same names and values, which are then the whole.

#include <chrono>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "symnmf/choices.hpp"
#include "symnmf/types.hpp"

namespace symnmf {

/// Entry (i, j) is data[i·row_step + j·column_step].
struct Borrowed {
  std::variant<const float*, const double*> data;
  Index rows = 0;
  Index cols = 0;
  Index row_step = cols;
  Index column_step = 1;
};

/// Prices or returns, with NaN for a gap: a row a day and a column an instrument, unless
/// ReadOptions::layout says otherwise.
struct HostPanel {
  using Time = std::chrono::sys_time<std::chrono::microseconds>;

  Borrowed values;
  std::vector<std::string> names = {};  ///< of this rank's instruments, or none
  /// As a file would have them, or as times; or none.
  std::variant<std::vector<std::string>, std::vector<Time>> dates = {};
};

/// This rank's rows of a matrix, with all of their columns.
struct HostMatrix {
  Borrowed values;
  std::vector<std::string> names = {};         ///< of these rows, or none
  std::vector<std::string> column_names = {};  ///< for `nmf` and `svd`, or none
};

/// This rank's rows of a sparse matrix of n columns, as SciPy's indptr, indices and data.
struct HostCsr {
  Index n = 0;
  std::span<const Index> starts;
  std::span<const int> columns;
  std::variant<std::span<const float>, std::span<const double>> values;
  std::vector<std::string> names = {};         ///< of these rows, or none
  std::vector<std::string> column_names = {};  ///< for `nmf` and `svd`, or none
};

/// The text is a path, or planted:N, as on the command line.
using Input = std::variant<std::string, HostPanel, HostMatrix, HostCsr>;

/// `percent` is returns in percent.
enum class Values { automatic, prices, returns, percent };
constexpr auto names_of(Values) { return std::array{"auto", "prices", "returns", "percent"}; }

enum class Layout { automatic, time_by_instruments, instruments_by_time, long_form };
constexpr auto names_of(Layout) {
  return std::array{"auto", "time-by-instruments", "instruments-by-time", "long"};
}

/// A column of text, whose row i is values[codes[i]], or blank if that code is negative.
struct HostTexts {
  std::vector<std::string> values;
  std::span<const int> codes;
};

/// A whole table, which is read as a file with these cells would be. See ContextOptions::tables.
struct HostTable {
  std::vector<std::vector<std::string>> headings = {};  ///< rows, each with a cell for every column
  std::vector<std::variant<Borrowed, HostTexts>> columns = {};  ///< a Borrowed may hold several
  Index index_columns = 0;                      ///< the first so many label the rows
  Layout layout = Layout::time_by_instruments;  ///< if it has neither names nor dates
};

enum class DateOrder { automatic, day_first, month_first };
constexpr auto names_of(DateOrder) { return std::array{"auto", "day-first", "month-first"}; }

enum class Decimal { automatic, point, comma };
constexpr auto names_of(Decimal) { return std::array{"auto", "point", "comma"}; }

/// What becomes of an unadjusted split. `repair` divides it out, and `mask` makes its return
/// missing; both drop a bad print. `automatic` repairs only a file that shows itself unadjusted,
/// and `warn` leaves the data as they are.
enum class Splits { automatic, warn, mask, repair };
constexpr auto names_of(Splits) { return std::array{"auto", "warn", "mask", "repair"}; }

/// What a stored matrix holds.
enum class MatrixKind { automatic, similarity, covariance, distance };
constexpr auto names_of(MatrixKind) {
  return std::array{"auto", "similarity", "covariance", "distance"};
}

/// Settles what a file leaves open.
struct ReadOptions {
  Values values = Values::automatic;
  Layout layout = Layout::automatic;
  DateOrder date_order = DateOrder::automatic;
  Decimal decimal = Decimal::automatic;
  ReturnType return_type = ReturnType::simple;  ///< of returns made from prices
  std::string date_column = {};
  std::string ticker_column = {};
  std::string value_column = {};
  Splits splits = Splits::automatic;
  std::string where = {};     ///< COLUMN=VALUE, or several with commas between
  std::string encoding = {};  ///< of text, as iconv names it; empty for UTF-8
  Index horizon = 1;          ///< observations that are compounded into one return
  /// ISO dates in order. Periods of `horizon` days are cut so that one ends on the last of these
  /// that the input has.
  std::vector<std::string> period_ends = {};
  /// Whether the move across a gap is a return. Commands that only compare instruments day by day
  /// turn it off, since that move belongs to no one day.
  bool spans_gaps = true;
  bool ends_on_last_day = false;  ///< the last period of `horizon` days does, as in risk()
};

constexpr Index most_instruments = 100'000'000;
/// Ranks, and their averages, must be exact in FP32.
constexpr Index most_observations = 4'000'000;

}  // namespace symnmf
