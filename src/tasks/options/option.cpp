#include "src/tasks/options/option.hpp"

#include <fmt/format.h>

#include <charconv>

#include "src/core/phrase.hpp"

namespace symnmf {

std::string Option::text() const {
  return std::visit([](const auto& value) { return fmt::format("{}", value); }, get());
}

double parse_number(const std::string& name, const std::string& text, bool whole, double low,
                    double high) {
  const char* const last = text.data() + text.size();
  double value = 0;
  const auto [end, error] =
      std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), last, value);
  const bool digits = !whole || text.find_first_not_of("0123456789") == std::string::npos;
  if (digits && error == std::errc() && end == last && low <= value && value <= high) return value;
  throw InputError(fmt::format("{}: '{}' is not a {}number from {:.10g} to {:.10g}",
                               option_name(name), text, whole ? "whole " : "", low, high));
}

std::size_t parse_choice(const std::string& name, const std::string& text,
                         const std::vector<std::string>& choices) {
  const auto found = std::find(choices.begin(), choices.end(), text);
  if (found != choices.end()) return found - choices.begin();
  throw InputError(fmt::format("{} takes {} or {}, not '{}'", option_name(name),
                               fmt::join(choices.begin(), choices.end() - 1, ", "), choices.back(),
                               text));
}

Option& OptionTable::add(Option option) {
  option.section = section_;
  option.shapes_result = shapes_result_;
  option.shown_default = option.is_toggle() || option.is_set ? "" : option.text();
  return rows.emplace_back(std::move(option));
}

Option& OptionTable::text(const char* name, std::string& field, const char* placeholder,
                          const char* help) {
  return add({name, help, [&field] { return field; },
              [&field](const std::string& text) { field = text; }, placeholder});
}

Option& OptionTable::toggle(const char* name, bool& field, const char* help) {
  return add({name, help, [&field] { return field; },
              [name, &field](const std::string& word) {
                field = parse_choice(name, word, {"true", "false"}) == 0;
              }});
}

Option* OptionTable::find(std::string name) {
  std::replace(name.begin(), name.end(), '_', '-');
  const auto found = std::find_if(rows.begin(), rows.end(),
                                  [&](const Option& option) { return option.name == name; });
  return found == rows.end() ? nullptr : &*found;
}

}  // namespace symnmf
