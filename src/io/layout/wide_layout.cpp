#include <set>

#include "src/io/layout/layout_draft.hpp"
#include "src/io/table/cells.hpp"

namespace symnmf {
namespace {

class WideLayout : LayoutDraft {
 public:
  explicit WideLayout(const LayoutDraft& draft) : LayoutDraft(draft) {}

  void finish() {
    layout_.description = "one column an instrument";
    keep_one_field();
    if (!layout_.questions.empty()) return;
    const auto fields = std::count_if(layout_.values.begin(), layout_.values.end(),
                                      [&](Index c) { return names_a_field(columns_[c].name); });
    if (options_.layout == Layout::automatic)
      fields >= 3 && 2 * fields > std::ssize(layout_.values) ? ask_about_fields()
                                                             : tell_fields_by_numbers();
    if (layout_.date >= 0 && options_.date_column.empty()) pair_with_dates();
    layout_.headings = names_of_columns(layout_.values);
    if (!closes_.empty()) pair_with_closes();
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

 private:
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

  void pair_with_closes() {
    for (const std::string& name : layout_.headings) {
      const auto close = closes_.extract(name);
      layout_.closes.push_back(close ? close.mapped() : -1);
    }
    if (!closes_.empty())
      ask(closes_.begin()->first +
          " has closing prices but no adjusted ones; name the field to read with --value-column");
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
                    listed(layout_.values)));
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
    if (const Index c = numbered_column(field); c >= 0 && !fields.contains(field))
      field = columns_[c].field;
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
    for (const Index c : layout_.values) {
      if (options_.value_column.empty() && adjusts(field, columns_[c].field))
        closes_[columns_[c].name] = c;
    }
    std::erase_if(layout_.values,
                  [&](Index c) { return folded(columns_[c].field) != folded(field); });
    layout_.hint = hint_from(field);
    layout_.description += fmt::format(" ({})", field);
  }

  std::map<std::string, Index> closes_;  ///< by instrument, where adjusted prices are read
};

}  // namespace

void finish_wide(const LayoutDraft& draft) { WideLayout(draft).finish(); }

}  // namespace symnmf
