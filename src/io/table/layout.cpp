#include "src/io/table/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "src/io/table/cells.hpp"
#include "src/io/table/headings.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/io/dates.hpp"

namespace symnmf {
namespace {

using Kind = Column::Kind;

class LayoutChooser {
 public:
  LayoutChooser(std::vector<Column> columns, const ReadOptions& options, const std::string& file)
      : columns_(std::move(columns)), options_(options), file_(file) {}

  TableLayout choose(Layout fallback) {
    find_date();
    across_ = dates_run_across();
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
    if (word.starts_with("indexlevel") || word.starts_with("unnamed")) return false;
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

  void leave_out(const std::vector<Index>& ignored, const char* reason) const {
    if (!ignored.empty())
      warn(fmt::format("{}: left out, since {}: {}", file_, reason,
                       format_list(names_of_columns(ignored))));
  }

  /// Removes, and names, the value columns that fail a test.
  template <class Test>
  void keep_values(const Test& test, const char* reason) {
    const auto rest = std::stable_partition(layout_.values.begin(), layout_.values.end(), test);
    leave_out({rest, layout_.values.end()}, reason);
    layout_.values.erase(rest, layout_.values.end());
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
    const bool fields = first_column([](const Column& c) {
                          return field_preference(c.name) < unwanted_field;
                        }) >= 0;
    layout_.time = first_column(
        [](const Column& c) { return c.kind == Kind::text && folded(c.name) == "time"; });
    std::size_t best = not_a_ticker + 1;
    for (Index c = 0; c < std::ssize(columns_); ++c) {
      const Column& column = columns_[c];
      const std::size_t place = ticker_preference(column.name);
      const bool numbered =
          place < not_a_ticker && !column.fractional &&
          (fields || (c == 0 && layout_.date < 0 && column.kind != Kind::counter));
      if (c != layout_.date && c != layout_.time && place < best &&
          (column.kind == Kind::text || numbered)) {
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

  Layout infer_form(Layout fallback) const {
    if (across_) return Layout::instruments_by_time;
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
    if (across_) {
      keep_values([&](Index c) { return looks_like_date(columns_[c].name); }, "they are not dates");
      layout_.headings = names_of_columns(layout_.values);
    }
    layout_.description = "one row an instrument";
  }

  /// Splits headings into names and fields if all allow it, or if many name closing prices.
  void split_headings() {
    std::vector<std::optional<SplitHeading>> parts(columns_.size());
    std::size_t split = 0;
    std::size_t closes = 0;
    for (const Index c : layout_.values) {
      if (columns_[c].field.empty()) parts[c] = split_heading(columns_[c].name);
      split += parts[c] ? 1 : 0;
      closes += parts[c] && folded(parts[c]->field).find("close") != std::string::npos ? 1 : 0;
    }
    if (split < layout_.values.size() && (closes < 2 || 10 * closes < layout_.values.size()))
      return;
    keep_values([&](Index c) { return parts[c].has_value(); },
                "they name no known field, as the others do");
    for (const Index c : layout_.values) {
      columns_[c].name = parts[c]->name;
      columns_[c].field = parts[c]->field;
    }
  }

  /// Where date columns stand between value columns, each serves those on its right.
  void pair_with_dates() {
    std::vector<Index> latest(columns_.size(), layout_.date);
    for (Index c = 1; c < std::ssize(columns_); ++c)
      latest[c] = columns_[c].kind == Kind::date ? c : latest[c - 1];
    if (latest[layout_.values.front()] == latest[layout_.values.back()]) return;
    for (const Index c : layout_.values) {
      layout_.own_dates.push_back(latest[c]);
      if (columns_[c].name.empty()) columns_[c].name = columns_[latest[c]].name;
    }
    layout_.description += ", each with its own dates";
  }

  /// Where each instrument has several fields, keeps the best one.
  void keep_one_field() {
    split_headings();
    std::set<std::string> fields;
    for (const Index c : layout_.values) fields.insert(columns_[c].field);
    if (fields == std::set<std::string>{""}) return;
    std::string field = *std::min_element(
        fields.begin(), fields.end(),
        [](const auto& a, const auto& b) { return field_preference(a) < field_preference(b); });
    if (!options_.value_column.empty()) field = options_.value_column;
    // A download leaves "Adj Close" columns for the tickers that failed, beside a full "Close".
    const auto count = [&](const std::string& wanted) {
      return std::count_if(layout_.values.begin(), layout_.values.end(),
                           [&](Index c) { return folded(columns_[c].field) == folded(wanted); });
    };
    if (options_.value_column.empty() && 2 * count(field) < count("close")) field = "Close";
    if (count(field) == 0 || (options_.value_column.empty() && fields.size() > 1 &&
                              field_preference(field) == unwanted_field)) {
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
    if (layout_.date < 0 && columns_[0].kind == Kind::counter && !holds_values(0)) layout_.date = 0;
    keep_one_field();
    if (layout_.date >= 0 && options_.date_column.empty()) pair_with_dates();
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
      const bool spare_dates = columns_[c].kind == Kind::date && layout_.own_dates.empty();
      if (c != layout_.date && c != layout_.time &&
          (c == layout_.ticker || columns_[c].kind == Kind::text || spare_dates))
        ignored.push_back(c);
    }
    leave_out(ignored, "they do not hold numbers");
    layout_.ticker = -1;
  }

  std::vector<Column> columns_;
  const ReadOptions& options_;
  const std::string& file_;
  TableLayout layout_;
  bool across_ = false;  ///< the headings are dates
};

}  // namespace

TableLayout choose_layout(std::vector<Column> columns, const ReadOptions& options, Layout fallback,
                          const std::string& file) {
  return LayoutChooser(std::move(columns), options, file).choose(fallback);
}

}  // namespace symnmf
