#include "src/io/table/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>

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
  LayoutChooser(TableColumns& table, const ReadOptions& options)
      : table_(table), columns_(table.columns), options_(options), file_(table.file) {}

  TableLayout choose() {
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
      finish_wide();
    }
    return layout_;
  }

 private:
  [[noreturn]] void fail(const std::string& reason) const {
    throw InputError(file_ + ": " + reason);
  }

  void ask(std::string question) { layout_.questions.push_back(std::move(question)); }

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

  bool is_condition(Index c) const {
    return std::any_of(layout_.conditions.begin(), layout_.conditions.end(),
                       [&](const auto& condition) { return condition.first == c; });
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
                      format_list(names_of_columns(layout_.values))));
    }
    layout_.values = {chosen};
    layout_.hint = hint_from(columns_[chosen].name);
    std::vector<Index> used{layout_.date, layout_.ticker, chosen};
    std::erase(used, -1);
    layout_.description =
        fmt::format("{} ({})", table_.one_instrument ? "one an instrument" : "long",
                    format_list(names_of_columns(used)));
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

  /// Splits headings in unknown words, if the first name's columns show themselves to be fields.
  void split_unknown_headings() {
    const auto parts = split_as_grid(names_of_columns(layout_.values));
    if (!parts || !columns_[layout_.values[0]].field.empty()) return;
    std::vector<FirstValues> own;
    for (std::size_t at = 0; at < parts->size(); ++at) {
      if ((*parts)[at].name == parts->front().name)
        own.push_back(table_.first_values(layout_.values[at]));
    }
    const bool volumes = std::any_of(own.begin(), own.end(), looks_like_volumes) &&
                         std::any_of(own.begin(), own.end(), looks_like_prices);
    if (!volumes && count_quotes(own) < 3 && options_.value_column.empty()) return;
    for (std::size_t at = 0; at < parts->size(); ++at) {
      columns_[layout_.values[at]].name = (*parts)[at].name;
      columns_[layout_.values[at]].field = (*parts)[at].field;
    }
  }

  /// The most columns that quote one instrument.
  static Index count_quotes(const std::vector<FirstValues>& all) {
    Index most = 0;
    for (const FirstValues& a : all)
      most = std::max<Index>(most, std::count_if(all.begin(), all.end(), [&](const auto& b) {
                               return quote_one_instrument(a, b);
                             }));
    return most;
  }

  /// Volumes among prices are left out, and one instrument's quotes are no panel.
  void tell_fields_by_numbers() {
    std::vector<FirstValues> others;
    std::set<Index> volumes;
    for (const Index c : layout_.values) {
      if (!columns_[c].fractional && looks_like_volumes(table_.first_values(c))) {
        volumes.insert(c);
      } else if (others.size() < 13) {
        others.push_back(table_.first_values(c));
      }
    }
    if (const Index quotes = others.size() < 13 ? count_quotes(others) : 0;
        quotes >= (volumes.empty() ? 4 : 3) && 2 * quotes >= std::ssize(others))
      return ask_about_fields();
    if (std::none_of(others.begin(), others.end(), looks_like_prices)) return;
    keep_values([&](Index c) { return !volumes.contains(c); },
                "they look like volumes (--layout time-by-instruments keeps them)");
  }

  void ask_about_fields() {
    ask(
        fmt::format("its columns ({}) are fields of one instrument; if a column names instruments, "
                    "give --ticker-column, and if each column is one, --layout time-by-instruments",
                    format_list(names_of_columns(layout_.values))));
  }

  /// Of fields in unknown words, the only one whose first column does not look like volumes.
  std::string only_field_of_prices(const std::set<std::string>& fields) const {
    std::vector<std::string> left;
    std::copy_if(
        fields.begin(), fields.end(), std::back_inserter(left), [&](const std::string& field) {
          const auto first = std::find_if(layout_.values.begin(), layout_.values.end(),
                                          [&](Index c) { return columns_[c].field == field; });
          return !looks_like_volumes(table_.first_values(*first));
        });
    return left.size() == 1 ? left[0] : "";
  }

  /// Where each instrument has several fields, keeps the best one.
  void keep_one_field() {
    split_headings();
    if (options_.layout == Layout::automatic) split_unknown_headings();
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
    if (options_.value_column.empty() && fields.size() > 1 &&
        field_preference(field) == unwanted_field)
      field = only_field_of_prices(fields);
    if (field.empty() || count(field) == 0)
      return ask(fmt::format("its fields are {}; name one with --value-column",
                             format_list({fields.begin(), fields.end()})));
    std::erase_if(layout_.values,
                  [&](Index c) { return folded(columns_[c].field) != folded(field); });
    layout_.hint = hint_from(field);
    layout_.description += fmt::format(" ({})", field);
  }

  void finish_wide() {
    layout_.description = "one column an instrument";
    if (layout_.date < 0 && columns_[0].kind == Kind::counter && !holds_values(0)) layout_.date = 0;
    keep_one_field();
    if (!layout_.questions.empty()) return;
    const auto fields = std::count_if(layout_.values.begin(), layout_.values.end(),
                                      [&](Index c) { return names_a_field(columns_[c].name); });
    if (options_.layout == Layout::automatic)
      fields >= 3 && 2 * fields > std::ssize(layout_.values) ? ask_about_fields()
                                                             : tell_fields_by_numbers();
    if (layout_.date >= 0 && options_.date_column.empty()) pair_with_dates();
    layout_.headings = names_of_columns(layout_.values);
    if (std::all_of(layout_.headings.begin(), layout_.headings.end(),
                    [](const auto& name) { return name.empty(); })) {
      layout_.headings.clear();
    }
    std::vector<Index> ignored;
    for (Index c = 0; c < std::ssize(columns_); ++c) {
      const bool spare_dates = columns_[c].kind == Kind::date && layout_.own_dates.empty();
      if (c != layout_.date && c != layout_.time && !is_condition(c) &&
          (c == layout_.ticker || columns_[c].kind == Kind::text || spare_dates))
        ignored.push_back(c);
    }
    leave_out(ignored, "they do not hold numbers");
    layout_.ticker = -1;
  }

  const TableColumns& table_;
  std::vector<Column>& columns_;
  const ReadOptions& options_;
  const std::string& file_;
  TableLayout layout_;
  bool across_ = false;  ///< the headings are dates
};

}  // namespace

TableLayout choose_layout(TableColumns table, const ReadOptions& options) {
  return LayoutChooser(table, options).choose();
}

}  // namespace symnmf
