#include "src/io/layout/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "src/core/log.hpp"
#include "src/io/dates.hpp"
#include "src/io/layout/headings.hpp"
#include "src/io/layout/layout_draft.hpp"
#include "src/io/table/cells.hpp"

namespace symnmf {
namespace {

class LayoutChooser : LayoutDraft {
 public:
  using LayoutDraft::LayoutDraft;

  void choose() {
    if (table_.one_instrument) name_by_fields();
    find_conditions();
    find_date();
    across_ = dates_run_across();
    find_ticker();
    for (Index c = 0; c < std::ssize(columns_); ++c) {
      if (c != layout_.date && c != layout_.ticker && holds_values(c)) layout_.values.push_back(c);
    }
    if (layout_.values.empty()) fail("it has no column of numbers");
    layout_.form = table_.one_instrument                  ? Layout::long_form
                   : options_.layout == Layout::automatic ? infer_form()
                                                          : options_.layout;
    if (layout_.form == Layout::long_form) {
      finish_long();
    } else if (layout_.form == Layout::instruments_by_time) {
      finish_rows();
    } else {
      if (layout_.date < 0 && columns_[0].kind == Kind::counter && !holds_values(0))
        layout_.date = 0;
      finish_wide(*this);
    }
  }

 private:
  [[noreturn]] void fail(const std::string& reason) const {
    throw InputError(file_ + ": " + reason);
  }

  /// One instrument's file may have its ticker in each heading, or in a header row of its own.
  void name_by_fields() {
    std::map<std::string, std::vector<std::pair<Column*, std::string>>> by_ticker;
    for (Column& column : columns_) {
      const auto parts = names_a_field(column.name) ? std::nullopt : split_heading(column.name);
      if (parts) by_ticker[parts->name].emplace_back(&column, parts->field);
      if (column.kind != Kind::date && names_a_field(column.field)) column.name = column.field;
    }
    if (by_ticker.size() != 1 || first_column([](const Column& c) {
                                   return field_preference(c.name) < unwanted_field;
                                 }) >= 0)
      return;
    for (const auto& [column, field] : by_ticker.begin()->second) column->name = field;
  }

  void find_conditions() {
    std::istringstream list(options_.where);
    for (std::string condition; std::getline(list, condition, ',');) {
      const std::size_t equals = condition.find('=');
      if (equals == std::string::npos)
        throw InputError(fmt::format("--where takes COLUMN=VALUE, not '{}'", condition));
      layout_.conditions.emplace_back(
          named(std::string(trimmed(condition.substr(0, equals))), "--where"),
          trimmed(condition.substr(equals + 1)));
    }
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
    if (c < 0) c = numbered_column(name);
    if (c < 0) fail(fmt::format("no column is called '{}', which {} names", name, option));
    return c;
  }

  bool holds_values(Index c) const {
    const Column& column = columns_[c];
    const std::string word = folded(column.name);
    if (column.is_index || is_condition(c) || word.starts_with("indexlevel") ||
        word.starts_with("unnamed"))
      return false;
    if (!column.fractional && names_part_of_a_date(word)) return false;
    const bool leading = c == 0 && !column.fractional && columns_.size() > 1;
    if (leading && word.empty() && !columns_[1].name.empty()) return false;
    const bool index_name = leading || word.empty() || word == "index" || word == "t" ||
                            word == "obs" || word == "row" || word == "id";
    return column.kind == Kind::number || (column.kind == Kind::counter && !index_name);
  }

  /// Whether most headings are dates, which the names of futures are too, beside a date column.
  bool dates_run_across() const {
    const auto dated = [](const Column& c) { return looks_like_date(c.name); };
    return (layout_.date != 0 || columns_[0].kind != Kind::date) &&
           dated(columns_[columns_.size() / 2]) &&
           2 * std::count_if(columns_.begin(), columns_.end(), dated) >= std::ssize(columns_);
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
        return names_a_date(c.name) && (&c == columns_.data() || c.is_index ||
                                        c.kind != Kind::number || folded(c.name) == "date");
      });
    }
  }

  void find_ticker() {
    layout_.time = first_column([](const Column& c) {
      return c.is_time_of_day || (c.kind == Kind::text && folded(c.name) == "time");
    });
    if (!options_.ticker_column.empty()) {
      layout_.ticker = named(options_.ticker_column, "--ticker-column");
      return;
    }
    // Numbers name instruments only beside a field, or as the first column; else RIC is a ticker.
    const bool fields = first_column([](const Column& c) {
                          return field_preference(c.name) < unwanted_field;
                        }) >= 0;
    std::size_t best = not_a_ticker + 1;
    for (Index c = 0; c < std::ssize(columns_); ++c) {
      const Column& column = columns_[c];
      const std::size_t place = ticker_preference(column.name);
      const bool numbered = place < not_a_ticker && !column.fractional &&
                            (fields || column.is_index ||
                             (c == 0 && layout_.date < 0 && column.kind != Kind::counter));
      if (c != layout_.date && c != layout_.time && place < best &&
          (place < not_a_ticker || !is_condition(c)) && (column.kind == Kind::text || numbered)) {
        best = place;
        layout_.ticker = c;
      }
    }
    if (across_ && layout_.ticker < 0 && !columns_[0].fractional &&
        !looks_like_date(columns_[0].name))
      layout_.ticker = 0;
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

  /// Dates that repeat beside whole numbers, which may then be the instruments' codes.
  bool may_have_codes() const {
    return repeats_dates() && layout_.ticker < 0 && columns_.size() < 100 &&
           std::any_of(layout_.values.begin(), layout_.values.end(),
                       [&](Index c) { return !columns_[c].fractional; });
  }

  bool repeats_dates() const { return columns_[layout_.date].repeats && layout_.time < 0; }

  Layout infer_form() {
    if (across_) return Layout::instruments_by_time;
    if (layout_.date >= 0) {
      const bool field = std::any_of(layout_.values.begin(), layout_.values.end(),
                                     [&](Index c) { return names_a_field(columns_[c].name); });
      const bool is_long = layout_.ticker >= 0 &&
                           (field || layout_.values.size() == 1 || !options_.value_column.empty() ||
                            !options_.ticker_column.empty() || repeats_dates() ||
                            names_a_ticker(columns_[layout_.ticker].name));
      return is_long || may_have_codes() ? Layout::long_form : Layout::time_by_instruments;
    }
    if (layout_.ticker < 0)
      return headings_only_count() ? table_.fallback : Layout::time_by_instruments;
    if (std::ranges::any_of(
            layout_.values,
            [&](Index c) { return hint_from(columns_[c].name) != Values::automatic; }) &&
        layout_.values.size() < 20)
      return Layout::long_form;
    const std::string& label = columns_[layout_.ticker].name;
    if (names_a_ticker(label) || headings_only_count()) return Layout::instruments_by_time;
    ask(fmt::format(
        "{} holds text but not dates, so its rows could be days or instruments. Give --layout "
        "time-by-instruments or --layout instruments-by-time; for a dependence matrix, use `symnmf "
        "factor`",
        label.empty() ? "the first column" : "the column '" + label + "'"));
    return Layout::instruments_by_time;
  }

  void finish_long() {
    std::vector<Index> times;
    for (Index c = 0; layout_.date < 0 && c < std::ssize(columns_); ++c) {
      if (c != layout_.ticker && columns_[c].kind != Kind::text &&
          looks_like_unix_times(table_.first_values(c)))
        times.push_back(c);
    }
    if (times.size() == 1) layout_.date = times[0];
    if (layout_.values.size() > 1) std::erase(layout_.values, layout_.date);
    if (layout_.date < 0) ask("no column holds dates; name it with --date-column");
    if (table_.one_instrument) layout_.ticker = -1;
    if (layout_.ticker < 0 && !table_.one_instrument)
      ask("no column is known to hold tickers; name it with --ticker-column");
    Index chosen =
        *std::min_element(layout_.values.begin(), layout_.values.end(), [&](Index a, Index b) {
          return field_preference(columns_[a].name) < field_preference(columns_[b].name);
        });
    // CRSP's PRC is not adjusted for splits, and its RET is.
    if (options_.values == Values::returns || options_.values == Values::percent ||
        (options_.values == Values::automatic && folded(columns_[chosen].name) == "prc")) {
      const Index returns =
          first_column([](const Column& c) { return hint_from(c.name) == Values::returns; });
      if (returns >= 0) chosen = returns;
    }
    if (!options_.value_column.empty()) {
      chosen = named(options_.value_column, "--value-column");
    } else if (layout_.values.size() > 1 &&
               field_preference(columns_[chosen].name) == unwanted_field) {
      ask(fmt::format("the values could be any of {}; name one with --value-column",
                      listed(layout_.values)));
    }
    for (const Index c : layout_.values) {
      if (options_.value_column.empty() && adjusts(columns_[chosen].name, columns_[c].name))
        layout_.closes = {c};
    }
    layout_.values = {chosen};
    layout_.hint = hint_from(columns_[chosen].name);
    std::vector<Index> used{layout_.date, layout_.ticker, chosen};
    std::erase(used, -1);
    layout_.description =
        fmt::format("{} ({})", table_.one_instrument ? "one an instrument" : "long", listed(used));
  }

  void finish_rows() {
    layout_.date = -1;
    if (across_) {
      keep_values([&](Index c) { return looks_like_date(columns_[c].name); }, "they are not dates");
      layout_.headings = names_of_columns(layout_.values);
    }
    layout_.description = "one row an instrument";
  }

  bool across_ = false;  ///< the headings are dates
};

}  // namespace

void AdjustedGaps::add(std::string_view instrument, const std::string& file) {
  if (++days_[std::string(instrument)] <= 5) return;
  throw InputError(
      fmt::format("{}: {} has closing prices on days for which it has no adjusted ones; name the "
                  "field to read with --value-column",
                  file, instrument));
}

TableLayout choose_layout(TableColumns table, const ReadOptions& options) {
  TableLayout layout;
  LayoutChooser(table, options, layout).choose();
  return layout;
}

}  // namespace symnmf
