#include "src/io/layout/headings.hpp"

#include <algorithm>
#include <array>

#include "src/io/table/cells.hpp"

namespace symnmf {
namespace {

constexpr std::array date_words{"date",     "datetime", "timestamp", "dates", "tradedate",
                                "datadate", "dlycaldt", "datum",     "fecha", "time",
                                "day",      "month",    "period"};
constexpr std::array date_parts{"year", "quarter", "month", "week", "day", "weekday"};
constexpr std::array total_words{"grandtotal", "all", "sum", "summe", "suma", "somme"};
constexpr std::array other_fields{"open",      "high",        "low",          "volume",
                                  "dividends", "stocksplits", "capitalgains", "vwap"};
// These are in order of preference. CRSP's tickers change and repeat; its PERMNO does neither.
constexpr std::array ticker_words{"permno", "ticker",  "symbol",   "instrument", "tic",
                                  "stock",  "asset",   "security", "ric",        "isin",
                                  "cusip",  "gvkey",   "tickers",  "symbols",    "code",
                                  "id",     "company", "name",     "variable"};
constexpr std::array price_words{"adjclose",
                                 "adjustedclose",
                                 "closeadj",
                                 "adjusted",
                                 "adjprice",
                                 "adjcloseprice",
                                 "totreturnindexgrossdvds",
                                 "close",
                                 "closeprice",
                                 "closingprice",
                                 "closelast",
                                 "pxlast",
                                 "lastprice",
                                 "last",
                                 "price",
                                 "prices",
                                 "prc",
                                 "prccd"};
constexpr std::array return_words{"return", "returns", "ret", "dlyret", "logreturn", "value"};

/// The place of a heading in a list, or the list's length.
template <class Words>
std::size_t place_in(const Words& words, std::string_view heading) {
  return std::find(words.begin(), words.end(), folded(heading)) - words.begin();
}

template <class Words>
bool among(const Words& words, std::string_view heading) {
  return place_in(words, heading) < words.size();
}

}  // namespace

std::size_t field_preference(std::string_view heading) {
  if (among(price_words, heading)) return place_in(price_words, heading);
  return among(return_words, heading) ? price_words.size() + place_in(return_words, heading)
                                      : unwanted_field;
}

std::size_t ticker_preference(std::string_view heading) {
  if (among(ticker_words, heading)) return place_in(ticker_words, heading);
  const std::string word = folded(heading);  // stock_id, SecuritiesCode
  const bool compound = word.size() > 6 && (word.ends_with("id") || word.ends_with("code")) &&
                        !word.ends_with("bid") && !word.ends_with("mid");
  return compound ? ticker_words.size() : not_a_ticker;
}

bool adjusts(std::string_view field, std::string_view other) {
  const std::size_t plain = place_in(price_words, "close");
  return place_in(price_words, field) < plain && among(price_words, other) &&
         place_in(price_words, other) >= plain;
}

Values hint_from(std::string_view field) {
  if (among(price_words, field)) return Values::prices;
  return among(return_words, field) && folded(field) != "value" ? Values::returns
                                                                : Values::automatic;
}

bool names_a_date(std::string_view heading) { return among(date_words, heading); }
bool names_part_of_a_date(std::string_view heading) { return among(date_parts, heading); }
bool names_a_ticker(std::string_view heading) { return ticker_preference(heading) < not_a_ticker; }
bool names_a_total(std::string_view heading) {
  const std::string word = folded(heading);
  return word.starts_with("total") || word.starts_with("sumof") || among(total_words, word);
}
bool names_a_field(std::string_view heading) {
  return field_preference(heading) < unwanted_field || among(other_fields, heading);
}

std::optional<SplitHeading> split_heading(std::string_view text) {
  const auto bare = [](std::string_view part) {
    const std::size_t first = part.find_first_not_of("(' ");
    return first == std::string::npos
               ? ""
               : std::string(part.substr(first, part.find_last_not_of(")' ") + 1 - first));
  };
  SplitHeading best;
  for (std::size_t at = text.find_first_of("_.,: "); at != std::string::npos;
       at = text.find_first_of("_.,: ", at + 1)) {
    const std::array parts{bare(text.substr(0, at)), bare(text.substr(at + 1))};
    for (const int side : {0, 1}) {
      if (names_a_field(parts[side]) && folded(parts[side]).size() > folded(best.field).size())
        best = {parts[1 - side], parts[side]};
    }
  }
  return best.field.empty() ? std::nullopt : std::optional(best);
}

}  // namespace symnmf
