#include "src/io/table/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "src/io/table/cells.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/io/dates.hpp"

namespace symnmf {
namespace {

using Kind = Column::Kind;

// Each list is in order of preference.
constexpr std::array date_words{"date",     "datetime", "timestamp", "dates", "tradedate",
                                "datadate", "dlycaldt", "datum",     "fecha", "time",
                                "day",      "month",    "period"};
constexpr std::array ticker_words{"ticker", "symbol",   "instrument", "tic",     "stock",
                                  "asset",  "security", "ric",        "isin",    "permno",
                                  "cusip",  "gvkey",    "tickers",    "symbols", "code",
                                  "id",     "name",     "variable"};
constexpr std::array price_words{"adjclose",  "adjustedclose", "closeadj",   "adjusted",
                                 "adjprice",  "close",         "closeprice", "closingprice",
                                 "closelast", "pxlast",        "last",       "price",
                                 "prices",    "prc",           "prccd"};
constexpr std::array return_words{"return", "returns", "ret", "dlyret", "logreturn", "value"};
constexpr std::array other_fields{"open",      "high",        "low",          "volume",
                                  "dividends", "stocksplits", "capitalgains", "vwap"};

/// The place of a heading in a list, or the list's length.
template <class Words>
std::size_t place_in(const Words& words, std::string_view heading) {
  return std::find(words.begin(), words.end(), folded(heading)) - words.begin();
}

template <class Words>
bool among(const Words& words, std::string_view heading) {
  return place_in(words, heading) < words.size();
}

/// Lower is better; anything that is neither a price nor a return is `unwanted`.
constexpr std::size_t unwanted = price_words.size() + return_words.size();
std::size_t preference(std::string_view field) {
  return among(price_words, field) ? place_in(price_words, field)
                                   : price_words.size() + place_in(return_words, field);
}

Values hint_from(std::string_view field) {
  if (among(price_words, field)) return Values::prices;
  return among(return_words, field) && folded(field) != "value" ? Values::returns
                                                                : Values::automatic;
}

/// Splits "AAPL_Close", "Adj Close.AAPL" or "('Close', 'AAPL')" into a field and a name.
bool split_heading(Column& column) {
  const std::string_view text = column.name;
  const auto bare = [](std::string_view part) {
    const std::size_t first = part.find_first_not_of("(' ");
    return first == std::string::npos
               ? ""
               : std::string(part.substr(first, part.find_last_not_of(")' ") + 1 - first));
  };
  Column best;
  for (std::size_t at = text.find_first_of("_.,: "); at != std::string::npos;
       at = text.find_first_of("_.,: ", at + 1)) {
    const std::array parts{bare(text.substr(0, at)), bare(text.substr(at + 1))};
    for (const int side : {0, 1}) {
      if (names_a_field(parts[side]) && folded(parts[side]).size() > folded(best.field).size()) {
        best = {parts[1 - side], column.kind, parts[side]};
      }
    }
  }
  if (best.field.empty()) return false;
  column = best;
  return true;
}

class LayoutChooser {
 public:
  LayoutChooser(std::vector<Column> columns, const ReadOptions& options, const std::string& file)
      : columns_(std::move(columns)), options_(options), file_(file) {}

  TableLayout choose(Layout fallback) {
    find_date();
    find_ticker();
    for (Index c = 0; c < std::ssize(columns_); ++c) {
      if (c != layout_.date && c != layout_.ticker && holds_values(c)) layout_.values.push_back(c);
    }
    if (layout_.values.empty()) fail("it has no column of numbers");
    layout_.form = options_.layout == Layout::automatic ? infer_form(fallback) : options_.layout;
    if (layout_.form == Layout::long_form) {
      finish_long();
    } else if (layout_.form == Layout::instruments_by_time) {
      finish_rows();
    } else {
      finish_wide();
    }
    return layout_;
  }

 private:
  [[noreturn]] void fail(const std::string& reason) const {
    throw InputError(file_ + ": " + reason);
  }

  std::vector<std::string> names_of_columns(const std::vector<Index>& chosen) const {
    std::vector<std::string> names;
    names.reserve(chosen.size());
    for (const Index c : chosen) names.push_back(columns_[c].name);
    return names;
  }

  template <class Test>
  Index first_column(const Test& test) const {
    const auto found = std::find_if(columns_.begin(), columns_.end(), test);
    return found == columns_.end() ? -1 : found - columns_.begin();
  }

  Index named(const std::string& name, const char* option) const {
    Index c = first_column([&](const Column& column) { return column.name == name; });
    if (c < 0)
      c = first_column([&](const Column& column) { return folded(column.name) == folded(name); });
    if (c < 0) fail(fmt::format("no column is called '{}', which {} names", name, option));
    return c;
  }

  bool holds_values(Index c) const {
    const Column& column = columns_[c];
    const std::string word = folded(column.name);
    const bool index_name = word.empty() || word == "index" || word == "t" || word == "obs" ||
                            word == "row" || word == "id" || word.starts_with("unnamed") ||
                            word.starts_with("indexlevel");
    if (word.starts_with("indexlevel")) return false;
    return column.kind == Kind::number || (column.kind == Kind::counter && !index_name);
  }

  void find_date() {
    if (!options_.date_column.empty()) {
      layout_.date = named(options_.date_column, "--date-column");
      return;
    }
    layout_.date =
        first_column([](const Column& c) { return c.kind == Kind::date && names_a_date(c.name); });
    if (layout_.date < 0)
      layout_.date = first_column([](const Column& c) { return c.kind == Kind::date; });
    if (layout_.date < 0) {  // DAY and TIME are tickers too, unless they come first
      layout_.date = first_column([&](const Column& c) {
        return names_a_date(c.name) &&
               (&c == columns_.data() || c.kind != Kind::number || folded(c.name) == "date");
      });
    }
  }

  void find_ticker() {
    if (!options_.ticker_column.empty()) {
      layout_.ticker = named(options_.ticker_column, "--ticker-column");
      return;
    }
    // Numbers name instruments only beside a field, or as the first column; else RIC is a ticker.
    const bool fields =
        first_column([](const Column& c) { return preference(c.name) < unwanted; }) >= 0;
    std::size_t best = ticker_words.size() + 1;
    for (Index c = 0; c < std::ssize(columns_); ++c) {
      const std::size_t place = place_in(ticker_words, columns_[c].name);
      const bool numbered =
          place < ticker_words.size() &&
          (fields || (c == 0 && layout_.date < 0 && columns_[c].kind != Kind::counter));
      if (c != layout_.date && place < best && (columns_[c].kind == Kind::text || numbered)) {
        best = place;
        layout_.ticker = c;
      }
    }
  }

  bool headings_are_dates() const {
    return std::all_of(layout_.values.begin(), layout_.values.end(),
                       [&](Index c) { return looks_like_date(columns_[c].name); });
  }

  /// No headings, or 0, 1, 2 and so on, perhaps after a letter.
  bool headings_only_count() const {
    const std::vector<std::string> names = names_of_columns(layout_.values);
    const std::string prefix = names[0].starts_with('t') ? "t" : "";
    const Index first = names[0] == prefix + "1" ? 1 : 0;
    Index counted = first;
    for (const std::string& name : names) {
      if (!name.empty() && name != prefix + std::to_string(counted++)) return false;
    }
    return true;
  }

  Layout infer_form(Layout fallback) const {
    if (headings_are_dates()) return Layout::instruments_by_time;
    if (layout_.date >= 0) {
      const bool field = std::any_of(layout_.values.begin(), layout_.values.end(),
                                     [&](Index c) { return names_a_field(columns_[c].name); });
      const bool is_long = layout_.ticker >= 0 &&
                           (field || layout_.values.size() == 1 || !options_.value_column.empty() ||
                            names_a_ticker(columns_[layout_.ticker].name));
      return is_long ? Layout::long_form : Layout::time_by_instruments;
    }
    if (layout_.ticker < 0) return headings_only_count() ? fallback : Layout::time_by_instruments;
    const std::string& label = columns_[layout_.ticker].name;
    if (names_a_ticker(label) || headings_only_count()) return Layout::instruments_by_time;
    fail(fmt::format(
        "{} holds text but not dates, so its rows could be days or instruments. Give --layout "
        "time-by-instruments or --layout instruments-by-time; for a dependence matrix, use `symnmf "
        "factor`",
        label.empty() ? "the first column" : "the column '" + label + "'"));
  }

  void finish_long() {
    if (layout_.date < 0) fail("no column holds dates; name it with --date-column");
    if (layout_.ticker < 0) fail("no column holds tickers; name it with --ticker-column");
    Index chosen =
        *std::min_element(layout_.values.begin(), layout_.values.end(), [&](Index a, Index b) {
          return preference(columns_[a].name) < preference(columns_[b].name);
        });
    if (options_.values == Values::returns) {
      const Index returns =
          first_column([](const Column& c) { return hint_from(c.name) == Values::returns; });
      if (returns >= 0) chosen = returns;
    }
    if (!options_.value_column.empty()) {
      chosen = named(options_.value_column, "--value-column");
    } else if (layout_.values.size() > 1 && preference(columns_[chosen].name) == unwanted) {
      fail(fmt::format("the values could be any of {}; name one with --value-column",
                       format_list(names_of_columns(layout_.values))));
    }
    layout_.values = {chosen};
    layout_.hint = hint_from(columns_[chosen].name);
    layout_.description = fmt::format(
        "long ({})", format_list(names_of_columns({layout_.date, layout_.ticker, chosen})));
  }

  void finish_rows() {
    layout_.date = -1;
    if (headings_are_dates()) layout_.headings = names_of_columns(layout_.values);
    layout_.description = "one row an instrument";
  }

  /// Where each instrument has several fields, keeps the best one.
  void keep_one_field() {
    std::vector<Column> split = columns_;
    if (std::all_of(layout_.values.begin(), layout_.values.end(),
                    [&](Index c) { return split[c].field.empty() && split_heading(split[c]); })) {
      columns_ = split;
    }
    std::set<std::string> fields;
    for (const Index c : layout_.values) fields.insert(columns_[c].field);
    if (fields == std::set<std::string>{""}) return;
    std::string field = *std::min_element(
        fields.begin(), fields.end(),
        [](const auto& a, const auto& b) { return preference(a) < preference(b); });
    if (!options_.value_column.empty()) field = options_.value_column;
    // A download leaves "Adj Close" columns for the tickers that failed, beside a full "Close".
    const auto count = [&](const std::string& wanted) {
      return std::count_if(layout_.values.begin(), layout_.values.end(),
                           [&](Index c) { return folded(columns_[c].field) == folded(wanted); });
    };
    if (options_.value_column.empty() && 2 * count(field) < count("close")) field = "Close";
    if (count(field) == 0 ||
        (options_.value_column.empty() && fields.size() > 1 && preference(field) == unwanted)) {
      fail(fmt::format("its fields are {}; name one with --value-column",
                       format_list({fields.begin(), fields.end()})));
    }
    std::erase_if(layout_.values,
                  [&](Index c) { return folded(columns_[c].field) != folded(field); });
    layout_.hint = hint_from(field);
    layout_.description += fmt::format(" ({})", field);
  }

  void finish_wide() {
    layout_.description = "one column an instrument";
    keep_one_field();
    layout_.headings = names_of_columns(layout_.values);
    const auto fields =
        std::count_if(layout_.headings.begin(), layout_.headings.end(), names_a_field);
    if (fields >= 3 && 2 * fields > std::ssize(layout_.headings) &&
        options_.layout == Layout::automatic) {
      fail(
          fmt::format("its columns ({}) are fields of one instrument; if a column names "
                      "instruments, give --ticker-column",
                      format_list(layout_.headings)));
    }
    if (std::all_of(layout_.headings.begin(), layout_.headings.end(),
                    [](const auto& name) { return name.empty(); })) {
      layout_.headings.clear();
    }
    std::vector<Index> ignored;
    for (Index c = 0; c < std::ssize(columns_); ++c) {
      if (c != layout_.date &&
          (c == layout_.ticker || columns_[c].kind == Kind::text || columns_[c].kind == Kind::date))
        ignored.push_back(c);
    }
    if (!ignored.empty()) {
      warn(fmt::format("{}: left out, since they do not hold numbers: {}", file_,
                       format_list(names_of_columns(ignored))));
    }
    layout_.ticker = -1;
  }

  std::vector<Column> columns_;
  const ReadOptions& options_;
  const std::string& file_;
  TableLayout layout_;
};

}  // namespace

bool names_a_date(std::string_view heading) { return among(date_words, heading); }
bool names_a_ticker(std::string_view heading) { return among(ticker_words, heading); }
bool names_a_field(std::string_view heading) {
  return preference(heading) < unwanted || among(other_fields, heading);
}

TableLayout choose_layout(std::vector<Column> columns, const ReadOptions& options, Layout fallback,
                          const std::string& file) {
  return LayoutChooser(std::move(columns), options, file).choose(fallback);
}

}  // namespace symnmf
