#pragma once

#include <string>

#include "symnmf/core/names.hpp"
#include "symnmf/core/view.hpp"

namespace symnmf {

/// `percent` is returns in percent.
enum class Values { automatic, prices, returns, percent };
constexpr auto names_of(Values) { return std::array{"auto", "prices", "returns", "percent"}; }

enum class Layout { automatic, time_by_instruments, instruments_by_time, long_form };
constexpr auto names_of(Layout) {
  return std::array{"auto", "time-by-instruments", "instruments-by-time", "long"};
}

enum class DateOrder { automatic, day_first, month_first };
constexpr auto names_of(DateOrder) { return std::array{"auto", "day-first", "month-first"}; }

enum class Decimal { automatic, point, comma };
constexpr auto names_of(Decimal) { return std::array{"auto", "point", "comma"}; }

enum class ReturnType { simple, log };
constexpr auto names_of(ReturnType) { return std::array{"simple", "log"}; }

/// What becomes of a return that looks like an unadjusted split: `mask` makes it missing.
enum class Splits { warn, mask };
constexpr auto names_of(Splits) { return std::array{"warn", "mask"}; }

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
  Splits splits = Splits::warn;
  std::string where = {};     ///< COLUMN=VALUE, or several with commas between
  std::string encoding = {};  ///< of text, as iconv names it; empty for UTF-8
  Index horizon = 1;          ///< observations that are compounded into one return
};

constexpr Index most_instruments = 100'000'000;
/// Ranks, and their averages, must be exact in FP32.
constexpr Index most_observations = 4'000'000;

}  // namespace symnmf
