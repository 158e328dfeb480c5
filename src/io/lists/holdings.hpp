#pragma once

#include <map>
#include <set>

#include "src/io/arrays/array_file.hpp"

namespace symnmf {

/// The weights of a whole portfolio add up to within this share of 1, or of 100.
constexpr double most_uninvested = 0.1;

/// What a heading says of the amounts under it, in order of preference.
enum class Amount { weight, money, shares, unknown };

struct Holdings {
  std::string name;  ///< of the fund, if the table has several
  /// By ticker: weights as fractions, money, or else counts of shares. A ticker's rows add up.
  std::map<std::string, double> amounts;
  Amount unit = Amount::unknown;
  std::set<std::string>
      cash;  ///< tickers beside a cell that says "cash", which may be the account's kind
  /// Of a header in unknown words: its cell over the tickers, and the error to give if that is an
  /// instrument after all.
  std::pair<std::string, std::string> doubtful_header;
};

/// A broker's or an issuer's table, or rows of a ticker and a weight. Several funds have a column
/// each, or one that names them. Does not communicate.
std::vector<Holdings> read_holdings(const InputFile& source, Decimal decimal);
bool says_cash(const std::string& cell);
/// Whether a ticker that is no instrument stands for cash.
bool names_cash(const std::string& ticker);

}  // namespace symnmf
