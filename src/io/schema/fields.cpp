// Tables in which an instrument has several fields, such as its open, close and volume. Only the
// headings can show that: the numbers are never asked.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/io/schema/headings.hpp"
#include "src/io/schema/schema.hpp"
#include "src/io/table/cells.hpp"

namespace symnmf {
namespace {

using TwoNames = std::pair<std::string, std::string>;  // an instrument and a field

/// Every way to cut "AAPL_Close", "Adj Close.AAPL", "AAPL(P)" or "('Close', 'AAPL')" in two.
std::vector<TwoNames> splits_of(std::string_view heading) {
  const auto bare = [](std::string_view part) {
    const std::size_t first = std::min(part.find_first_not_of("(' "), part.size());
    return std::string(part.substr(first, part.find_last_not_of(")' ") + 1 - first));
  };
  constexpr const char* marks = "_.,: (";
  std::vector<TwoNames> splits;
  for (std::size_t at = heading.find_first_of(marks, 1); at != std::string::npos;
       at = heading.find_first_of(marks, at + 1)) {
    const std::string before = bare(heading.substr(0, at));
    const std::string after = bare(heading.substr(at + 1));
    splits.emplace_back(before, heading[at] == '(' && after.size() < 3 ? "(" + after + ")" : after);
    splits.emplace_back(after, before);
  }
  return splits;
}

}  // namespace

void split_headings(std::vector<Column>& columns, const std::string& wanted, Schema& schema) {
  const auto is_read = [&](const std::string& field) {
    return hint_from(field) != Values::automatic || (!wanted.empty() && field == wanted);
  };
  const auto by_known_field = [&](const TwoNames& split) {
    return names_a_field(split.second) || is_read(split.second) ? split.second.size() : 0;
  };
  std::map<Index, TwoNames> found;
  std::set<std::string> instruments;  // those with a field of prices or returns
  for (const Index c : schema.values) {
    const std::vector<TwoNames> splits = splits_of(columns[c].name);
    const auto best = std::ranges::max_element(splits, {}, by_known_field);
    if (best == splits.end() || by_known_field(*best) == 0) continue;
    found[c] = *best;
    if (is_read(best->second)) instruments.insert(best->first);
  }
  if (instruments.empty()) return;
  const std::size_t fields = std::ranges::count_if(
      found, [&](const auto& each) { return instruments.contains(each.second.first); });
  const bool several_each = fields >= 2 * instruments.size() && instruments.size() > 1;
  // A field in unknown words must be there for every instrument, and there must be several of
  // those.
  std::map<std::string, std::size_t> unknown;
  bool is_grid = true;
  for (const Index c : schema.values) {
    for (const TwoNames& split :
         found.contains(c) ? std::vector<TwoNames>() : splits_of(columns[c].name)) {
      if (instruments.contains(split.first) && found.emplace(c, split).second)
        ++unknown[split.second];
    }
    is_grid = is_grid && found.contains(c) && instruments.contains(found[c].first);
  }
  for (const auto& [field, count] : unknown)
    is_grid = is_grid && count > 1 && count == instruments.size();
  if (!is_grid && several_each) {
    schema.questions.emplace_back(phrase(
        "some of its headings name the fields of instruments, and others do not; remove those, or "
        "give <--layout time-by-instruments> to read each column as an instrument"));
  }
  for (const auto& [c, split] : found) {
    if (is_grid) std::tie(columns[c].name, columns[c].field) = split;
  }
}

void keep_one_field(const std::vector<Column>& columns, const ReadOptions& options,
                    Schema& schema) {
  std::map<std::string, std::map<std::string, Index>> by_field;  // and then by instrument
  std::vector<std::string> fields;
  for (const Index c : schema.values) {
    if (!by_field.contains(columns[c].field)) fields.push_back(columns[c].field);
    by_field[columns[c].field].emplace(columns[c].name, c);
  }
  std::size_t widest = 0;
  for (const auto& [field, some] : by_field) widest = std::max(widest, some.size());
  const bool wants_returns = options.values == Values::returns || options.values == Values::percent;
  // A download leaves "Adj Close" columns for the tickers that failed, beside a full "Close".
  std::string chosen = std::ranges::min(fields, {}, [&](const std::string& field) {
    return std::tuple(2 * by_field[field].size() < widest,
                      wants_returns && hint_from(field) != Values::returns,
                      options.values == Values::prices && hint_from(field) != Values::prices,
                      field_preference(field));
  });
  const bool is_named = !options.value_column.empty();
  if (is_named) {
    const auto same = [&](const std::string& field) {
      return folded(field) == folded(options.value_column);
    };
    const Index c = find_column(columns, options.value_column);
    chosen = std::ranges::any_of(fields, same) ? *std::ranges::find_if(fields, same)
             : c < 0                           ? ""
                                               : columns[c].field;
  }
  if (!by_field.contains(chosen) ||
      (!is_named && fields.size() > 1 && field_preference(chosen) == unwanted_field)) {
    schema.questions.push_back(phrase(
        "the values could be any of {}; name one with <--value-column>", format_list(fields)));
    return;
  }
  std::erase_if(schema.values, [&](Index c) { return columns[c].field != chosen; });
  schema.field = chosen;
  schema.hint = hint_from(chosen);
  for (const std::string& other : fields) {
    const Beside role = role_beside(chosen, other);
    if (!is_named && role == Beside::nothing && is_plain_price(chosen) &&
        names_an_adjustment(other))
      schema.questions.push_back(
          phrase("{} adjusts its prices, by a rule that differs among vendors; apply it, or give "
                 "<--value-column '{}'> to read them as they stand",
                 other, chosen));
    if (role == Beside::nothing || (is_named && role == Beside::close) || !schema.beside.empty())
      continue;
    schema.role = role;
    std::map<std::string, Index>& beside = by_field[other];
    for (const Index c : schema.values) {
      const auto entry = beside.extract(columns[c].name);
      schema.beside.push_back(entry ? entry.mapped() : -1);
    }
    if (role == Beside::close && !beside.empty())
      schema.questions.push_back(beside.begin()->first +
                                 phrase(" has closing prices but no adjusted ones; name the field "
                                        "to read with <--value-column>"));
  }
}

}  // namespace symnmf
