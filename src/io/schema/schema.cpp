#include "src/io/schema/schema.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/io/dates.hpp"
#include "src/io/schema/headings.hpp"
#include "src/io/table/cells.hpp"

namespace symnmf {
namespace {

using Kind = Column::Kind;

class SchemaDraft {
 public:
  SchemaDraft(std::vector<Column> columns, const ReadOptions& options, Layout usual)
      : columns_(std::move(columns)), options_(options), usual_(usual) {}

  Schema finish() {
    find_conditions();
    find_date();
    const auto is_day = [](const Column& column) { return looks_like_date(column.name); };
    // The names of futures look like dates too, but stand beside a column of dates.
    dates_run_across_ = (schema_.date != 0 || columns_[0].kind != Kind::date) &&
                        is_day(columns_[columns_.size() / 2]) &&
                        2 * std::ranges::count_if(columns_, is_day) >= std::ssize(columns_);
    find_ticker();
    for (Index c = 0; c < std::ssize(columns_); ++c) {
      if (c != schema_.date && c != schema_.ticker && holds_values(c)) schema_.values.push_back(c);
    }
    if (schema_.values.empty()) throw InputError("it has no column of numbers");
    schema_.form = of_one_instrument()                    ? usual_
                   : options_.layout == Layout::automatic ? infer_form()
                                                          : options_.layout;
    if (schema_.form == Layout::long_form) {
      finish_long();
    } else if (schema_.form == Layout::instruments_by_time) {
      finish_rows();
    } else {
      finish_wide();
    }
    return std::move(schema_);
  }

 private:
  bool of_one_instrument() const { return usual_ == Layout::long_form; }
  void ask(std::string question) { schema_.questions.push_back(std::move(question)); }
  bool is_condition(Index c) const {
    return std::ranges::count(schema_.conditions, c, &std::pair<Index, std::string>::first) > 0;
  }

  template <class Test>
  Index first_column(const Test& test) const {
    const auto found = std::ranges::find_if(columns_, test);
    return found == columns_.end() ? -1 : found - columns_.begin();
  }

  template <class Test>
  Index count_values(const Test& test) const {
    return std::ranges::count_if(schema_.values, [&](Index c) { return test(columns_[c]); });
  }

  Index named(const std::string& name, const std::string& option) const {
    if (const Index c = find_column(columns_, name); c >= 0) return c;
    throw InputError(fmt::format("no column is called '{}', which {} names", name, option));
  }

  void find_conditions() {
    std::istringstream list(options_.where);
    for (std::string condition; std::getline(list, condition, ',');) {
      const std::size_t equals = condition.find('=');
      if (equals == std::string::npos)
        throw InputError(phrase("<--where> takes COLUMN=VALUE, not '{}'", condition));
      schema_.conditions.emplace_back(
          named(std::string(trimmed(condition.substr(0, equals))), phrase("<--where>")),
          trimmed(condition.substr(equals + 1)));
    }
  }

  void find_date() {
    Index& date = schema_.date;
    date = !options_.date_column.empty() ? named(options_.date_column, phrase("<--date-column>"))
                                         : first_column([](const Column& c) {
                                             return c.kind == Kind::date && names_a_date(c.name);
                                           });
    if (date < 0) date = first_column([](const Column& c) { return c.kind == Kind::date; });
    if (date < 0) {  // DAY and TIME are tickers too, unless they come first
      date = first_column([&](const Column& c) {
        const bool is_a_part =
            c.is_index && is_part_of_a_date(c.name, c.least, c.greatest) && &c != columns_.data();
        return names_a_date(c.name) && !is_a_part &&
               (&c == columns_.data() || c.is_index || c.kind != Kind::number ||
                folded(c.name) == "date");
      });
    }
    schema_.time = first_column([](const Column& c) { return c.is_time_of_day; });
    if (schema_.time == date) schema_.time = -1;
  }

  void find_ticker() {
    if (!options_.ticker_column.empty()) {
      schema_.ticker = named(options_.ticker_column, phrase("<--ticker-column>"));
      return;
    }
    const bool has_field = first_column([](const Column& c) {
                             return field_preference(c.name) < unwanted_field;
                           }) >= 0;
    std::size_t best = not_a_ticker + 2;
    for (Index c = 0; c < std::ssize(columns_); ++c) {
      const Column& column = columns_[c];
      const std::size_t place =
          column.name == file_heading ? not_a_ticker + 1 : ticker_preference(column.name);
      // Numbers name instruments only beside a field, or as the first column. RIC is a ticker too.
      const bool is_code = place < not_a_ticker && !column.fractional &&
                           (has_field || column.is_index ||
                            (c == 0 && schema_.date < 0 && column.kind != Kind::counter));
      if (c == schema_.date || c == schema_.time || place >= best ||
          (place == not_a_ticker && is_condition(c)) || (place > not_a_ticker && !has_field) ||
          (column.kind != Kind::text && !is_code && place <= not_a_ticker))
        continue;
      best = place;
      schema_.ticker = c;
    }
    if (dates_run_across_ && schema_.ticker < 0 && !columns_[0].fractional &&
        !looks_like_date(columns_[0].name))
      schema_.ticker = 0;
  }

  /// Every column of numbers does, but for row numbers and for a year or a month beside the date.
  bool holds_values(Index c) const {
    const Column& column = columns_[c];
    if (column.kind > Kind::counter || column.is_index || is_condition(c) ||
        column.name == file_heading)
      return false;
    if (column.fractional) return true;
    const bool is_first = c == 0 && columns_.size() > 1;
    return !names_a_saved_index(column.name) &&
           !is_part_of_a_date(column.name, column.least, column.greatest) &&
           !(is_first && column.name.empty() && !columns_[1].name.empty()) &&
           !(column.kind == Kind::counter && (is_first || names_a_row_number(column.name)));
  }

  /// Whether there are no headings, or 0, 1, 2 and so on, perhaps after a t.
  bool headings_only_count() const {
    const std::string& first = columns_[schema_.values[0]].name;
    const std::string prefix = first.starts_with('t') ? "t" : "";
    Index counted = first == prefix + "1" ? 1 : 0;
    return count_values([&](const Column& c) {
             return !c.name.empty() && c.name != prefix + std::to_string(counted++);
           }) == 0;
  }

  Layout infer_form() {
    if (dates_run_across_) return Layout::instruments_by_time;
    const Index fields = count_values([](const Column& c) { return names_a_field(c.name); });
    const bool has_ticker = schema_.ticker >= 0;
    if (schema_.date >= 0) {
      const bool dates_repeat = columns_[schema_.date].repeats && schema_.time < 0;
      const bool is_long =
          has_ticker
              ? fields > 0 || schema_.values.size() == 1 || dates_repeat ||
                    !options_.value_column.empty() || !options_.ticker_column.empty() ||
                    names_a_ticker(columns_[schema_.ticker].name)
              : dates_repeat && count_values([](const Column& c) { return !c.fractional; }) > 0;
      return is_long ? Layout::long_form : Layout::time_by_instruments;
    }
    if (!has_ticker && !headings_only_count()) return Layout::time_by_instruments;
    if (!has_ticker && usual_ != Layout::automatic) return usual_;
    if (has_ticker &&
        count_values([](const Column& c) { return hint_from(c.name) != Values::automatic; }) > 0)
      return Layout::long_form;
    if (!has_ticker || !(names_a_ticker(columns_[schema_.ticker].name) || headings_only_count())) {
      ask(
          phrase("it has no dates, so its rows could be days or instruments. Give <--layout "
                 "time-by-instruments> or <--layout instruments-by-time>; for a dependence matrix, "
                 "use <symnmf factor>"));
    }
    return Layout::instruments_by_time;
  }

  void finish_long() {
    const auto is_time = [&](const Column& c) {
      return c.may_be_unix_times && &c - columns_.data() != schema_.ticker;
    };
    if (schema_.date < 0 && std::ranges::count_if(columns_, is_time) == 1)
      schema_.date = first_column(is_time);
    if (schema_.values.size() > 1) std::erase(schema_.values, schema_.date);
    if (schema_.date < 0) ask(phrase("no column holds dates; name it with <--date-column>"));
    if (of_one_instrument()) {
      schema_.ticker = -1;
      if (count_values([](const Column& c) { return hint_from(c.name) != Values::automatic; }) == 0)
        split_headings(columns_, options_.value_column, schema_);
    } else if (schema_.ticker < 0) {
      ask(phrase("no column is known to hold tickers; name it with <--ticker-column>"));
    }
    ReadOptions options = options_;
    const Index wanted = find_column(columns_, options.value_column);
    if (wanted >= 0 && std::ranges::count(schema_.values, wanted) == 0)
      schema_.values.push_back(wanted);
    for (const Index c : schema_.values) {
      if (columns_[c].field.empty()) columns_[c].field = list_columns(columns_, {c});
      columns_[c].name.clear();
    }
    if (wanted >= 0) options.value_column = columns_[wanted].field;
    keep_one_field(columns_, options, schema_);
    schema_.values.resize(1);
    std::vector<Index> keys{schema_.date, schema_.ticker};
    std::erase(keys, -1);
    schema_.description =
        fmt::format("{} ({}, {})", of_one_instrument() ? "one an instrument" : "long",
                    list_columns(columns_, keys), schema_.field);
  }

  void finish_rows() {
    schema_.date = -1;
    schema_.description = "one row an instrument";
    if (!dates_run_across_) return;
    for (const Index c : std::exchange(schema_.values, {})) {
      const bool is_day = looks_like_date(columns_[c].name);
      if (is_day) schema_.values.push_back(c);
      (is_day ? schema_.headings : schema_.left_out).push_back(list_columns(columns_, {c}));
    }
  }

  void finish_wide() {
    constexpr Index fewest_bar_fields = 3;  // two could be tickers, as LOW and OPEN are
    if (schema_.date < 0 && !holds_values(0) &&
        (columns_[0].kind == Kind::counter ||
         (columns_[0].is_index && columns_[0].kind == Kind::number && !columns_[0].repeats)))
      schema_.date = 0;
    schema_.description = "one column an instrument";
    schema_.ticker = -1;
    const auto has_field = [](const Column& c) { return !c.field.empty(); };
    const bool is_open = options_.layout == Layout::automatic || !options_.value_column.empty();
    if (is_open && count_values(has_field) == 0)
      split_headings(columns_, options_.value_column, schema_);
    if (count_values(has_field) > 0) {
      keep_one_field(columns_, options_, schema_);
      schema_.description += fmt::format(" ({})", schema_.field);
    } else if (const Index fields =
                   count_values([](const Column& c) { return names_a_field(c.name); });
               is_open && fields >= fewest_bar_fields && 2 * fields > std::ssize(schema_.values)) {
      ask(phrase(
          "its columns ({}) are fields of one instrument; if a column names instruments, give "
          "<--ticker-column>, and if each column is one, <--layout time-by-instruments>",
          list_columns(columns_, schema_.values)));
    }
    if (schema_.date >= 0 && options_.date_column.empty()) pair_with_dates();
    if (count_values([](const Column& c) { return !c.name.empty(); }) > 0) {
      for (const Index c : schema_.values) schema_.headings.push_back(columns_[c].name);
    }
    for (Index c = 0; c < std::ssize(columns_); ++c) {
      const Column& column = columns_[c];
      if (c != schema_.date && c != schema_.time && !is_condition(c) &&
          column.name != file_heading &&
          (column.kind == Kind::text || (column.kind == Kind::date && schema_.own_dates.empty())))
        schema_.left_out.push_back(list_columns(columns_, {c}));
    }
  }

  /// Where columns of dates stand between columns of values, each serves those on its right.
  void pair_with_dates() {
    std::vector<Index> latest(columns_.size(), schema_.date);
    for (Index c = 1; c < std::ssize(columns_); ++c)
      latest[c] = columns_[c].kind == Kind::date ? c : latest[c - 1];
    if (latest[schema_.values.front()] == latest[schema_.values.back()]) return;
    for (const Index c : schema_.values) {
      schema_.own_dates.push_back(latest[c]);
      if (columns_[c].name.empty()) columns_[c].name = columns_[latest[c]].name;
    }
    schema_.description += ", each with its own dates";
  }

  std::vector<Column> columns_;
  const ReadOptions& options_;
  Layout usual_;
  Schema schema_;
  bool dates_run_across_ = false;
};

}  // namespace

Index find_column(const std::vector<Column>& columns, const std::string& wanted) {
  if (wanted.empty()) return -1;
  auto found = std::ranges::find(columns, wanted, &Column::name);
  if (found == columns.end())
    found =
        std::ranges::find(columns, folded(wanted), [](const Column& c) { return folded(c.name); });
  if (found != columns.end()) return found - columns.begin();
  const Index number = is_whole_number(wanted) && wanted.size() < 9 ? std::stoll(wanted) : 0;
  return number <= std::ssize(columns) ? number - 1 : -1;
}

std::string list_columns(const std::vector<Column>& columns, const std::vector<Index>& chosen) {
  std::vector<std::string> names;
  names.reserve(chosen.size());
  for (const Index c : chosen)
    names.push_back(columns[c].name.empty() ? fmt::format("column {}", c + 1) : columns[c].name);
  return format_list(names);
}

Schema infer_schema(std::vector<Column> columns, const ReadOptions& options, Layout usual) {
  return SchemaDraft(std::move(columns), options, usual).finish();
}

}  // namespace symnmf
