#pragma once

#include <map>
#include <set>

#include "src/io/arrays/array_file.hpp"

namespace symnmf {

struct Holdings {
  /// By ticker: weights as fractions, money, or else counts of shares. A ticker's rows add up.
  std::map<std::string, double> amounts;
  bool in_shares = false;
  std::set<std::string>
      cash;  ///< tickers whose rows say "cash", which may also be the account's kind
  /// Of a header in unknown words: its cell over the tickers, and the error to give if that is an
  /// instrument after all.
  std::pair<std::string, std::string> doubtful_header;
};

/// A broker's or an issuer's table, or rows of a ticker and a weight. Does not communicate.
Holdings read_holdings(const InputFile& source, Decimal decimal);
/// Whether a ticker that is no instrument stands for cash.
bool names_cash(const std::string& ticker);

}  // namespace symnmf
