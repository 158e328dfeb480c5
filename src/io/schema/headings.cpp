#include "src/io/schema/headings.hpp"

#include <algorithm>
#include <regex>

#include "src/io/table/cells.hpp"

namespace symnmf {
namespace {

// These are in order of preference. CRSP's tickers change and repeat; its PERMNO does neither.
constexpr std::string_view ticker_words =
    "permno ticker symbol instrument tic stock asset security ric isin cusip gvkey tickers symbols "
    "code id company name variable";
constexpr std::string_view adjusted_prices =
    "adjclose adjusted totreturnindexgrossdvds totalreturnindex (RI)";
constexpr std::string_view plain_prices =
    "close closeprice closingprice closelast pxlast lastprice last price prices prccd prccm (P)";
constexpr std::string_view crsp_prices = "prc dlyprc";
constexpr std::string_view total_returns = "totalreturn ret dlyret";
constexpr std::string_view other_returns = "return returns logreturn";

/// The place of a heading among some words, or npos. Datastream's codes count only in brackets,
/// and every spelling of an adjusted price counts as one word.
std::size_t place_in(std::string_view words, std::string_view heading) {
  static const std::regex adjusted_price(
      "(split|div|dividend|fully)?(adj(usted)?(clos(e|ing))?(price|prc|px)?|(close|price|prc|px)+"
      "adj(usted)?)");
  std::string word =
      heading.size() < 5 && heading.starts_with('(') ? std::string(heading) : folded(heading);
  if (word.find("adj") != std::string::npos && word != "adj" && word.size() < 40 &&
      std::regex_match(word, adjusted_price))
    word = "adjclose";
  std::size_t place = 0;
  for (std::size_t at = 0, end = 0; at < words.size(); at = end + 1, ++place) {
    end = std::min(words.find(' ', at), words.size());
    if (words.substr(at, end - at) == word) return place;
  }
  return std::string_view::npos;
}

}  // namespace

bool is_among(std::string_view words, std::string_view heading) {
  return place_in(words, heading) != std::string_view::npos;
}

std::size_t field_preference(std::string_view heading) {
  std::size_t before = 0;
  for (const std::string_view words :
       {adjusted_prices, plain_prices, total_returns, crsp_prices, other_returns, {"value"}}) {
    if (const std::size_t place = place_in(words, heading); place != std::string_view::npos)
      return before + place;
    before += 1 + std::ranges::count(words, ' ');
  }
  return unwanted_field;
}

std::size_t ticker_preference(std::string_view heading) {
  const std::string word = folded(heading);  // stock_id, SecuritiesCode
  const bool compound = word.size() > 6 && (word.ends_with("id") || word.ends_with("code")) &&
                        !word.ends_with("bid") && !word.ends_with("mid");
  return std::min(place_in(ticker_words, heading), not_a_ticker - (compound ? 1 : 0));
}

Values hint_from(std::string_view field) {
  if (is_among(adjusted_prices, field) || is_plain_price(field)) return Values::prices;
  return is_among(total_returns, field) || is_among(other_returns, field) ? Values::returns
                                                                          : Values::automatic;
}

bool is_adjusted(std::string_view field) {
  return is_among(adjusted_prices, field) || is_among(total_returns, field);
}
bool is_plain_price(std::string_view field) {
  return is_among(plain_prices, field) || is_among(crsp_prices, field);
}

// Compustat's and CRSP's cumulative factors divide a price, and Tushare's multiplies it.
Beside role_beside(std::string_view field, std::string_view other) {
  if (is_among(adjusted_prices, field) && is_plain_price(other)) return Beside::close;
  if (!is_plain_price(field)) return Beside::nothing;
  if (is_among("ajexdi ajexm cfacpr dlycumfacpr", other)) return Beside::divisor;
  return other == "adj_factor" ? Beside::multiplier : Beside::nothing;
}

bool names_an_adjustment(std::string_view heading) {
  return is_among(
      "ajexdi ajexm cfacpr dlycumfacpr adjfactor adjustmentfactor splitfactor splitcoefficient "
      "splitratio",
      heading);
}

bool names_a_field(std::string_view heading) {
  return field_preference(heading) < unwanted_field || names_an_adjustment(heading) ||
         is_among("open high low volume dividends stocksplits capitalgains vwap", heading);
}

bool names_a_date(std::string_view heading) {
  return is_among(
      "date datetime timestamp dates tradedate datadate dlycaldt datum fecha time day month period",
      heading);
}

bool is_part_of_a_date(std::string_view heading, double least, double greatest) {
  constexpr double last_week = 53;
  return is_among("year", heading)
             ? least > 1800 && greatest < 2200
             : greatest <= last_week && is_among("quarter month week day weekday", heading);
}

bool names_a_ticker(std::string_view heading) { return ticker_preference(heading) < not_a_ticker; }
bool names_a_row_number(std::string_view heading) {
  return heading.empty() || is_among("index t obs row id", heading);
}

bool names_a_saved_index(std::string_view heading) {
  return heading.starts_with("Unnamed") || heading.starts_with("__index_level_");
}

bool names_a_total(std::string_view heading) {
  const std::string word = folded(heading);
  return word.starts_with("total") || word.starts_with("sumof") ||
         is_among("grandtotal all sum summe suma somme", word);
}

bool names_a_summary(std::string_view heading) {
  return names_a_total(heading) || is_among("average mean", heading);
}

}  // namespace symnmf
