#pragma once

// An option is a field of a task and one row of a table. The row serves the flags, the decks, the
// summary, the checks on C++ callers and Python's keywords.

#include <algorithm>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "src/core/view.hpp"
#include "symnmf/symnmf.hpp"

namespace symnmf {

using OptionValue = std::variant<bool, Index, double, std::string>;

/// Refers to the field that it was made for.
struct Option {
  std::string name;  ///< as a flag, without its dashes
  std::string help;
  std::function<OptionValue()> get;
  /// Throws InputError, naming the option, unless the text is one of its values.
  std::function<void(const std::string&)> set;
  std::string placeholder;
  std::vector<std::string> choices;
  std::string shown_default;  ///< empty where the program chooses
  std::string section;
  bool shapes_result = false;  ///< if it differs, stored work cannot be resumed
  bool required = false;
  char letter = 0;
  bool repeats = false;               ///< the values of several flags are joined by commas
  std::function<bool()> is_set = {};  ///< only for a field that may be left unset

  bool is_toggle() const { return std::holds_alternative<bool>(get()); }
  /// The value, as set() would take it.
  std::string text() const;
};

/// Stands for an argument that is not a path, wherever one is written out.
inline constexpr const char* in_memory = "(in memory)";

template <class... Kinds>
std::string path_or_mark(const std::variant<std::string, Kinds...>& value) {
  return value.index() == 0 ? std::get<0>(value) : in_memory;
}

/// The path, or nothing if the argument is in memory.
template <class... Kinds>
std::string path_of(const std::variant<std::string, Kinds...>& value) {
  return value.index() == 0 ? std::get<0>(value) : "";
}

template <class... Kinds>
bool is_given(const std::variant<std::string, Kinds...>& value) {
  return !path_or_mark(value).empty();
}

double parse_number(const std::string& name, const std::string& text, bool whole, double low,
                    double high);
std::size_t parse_choice(const std::string& name, const std::string& text,
                         const std::vector<std::string>& choices);

class OptionTable {
 public:
  /// Starts a section of the help, whose options do or do not shape the result.
  void section(std::string title, bool shapes_result) {
    section_ = std::move(title);
    shapes_result_ = shapes_result;
  }

  Option& add(Option option);
  Option& text(const char* name, std::string& field, const char* placeholder, const char* help);
  Option& toggle(const char* name, bool& field, const char* help);

  template <class... Kinds>
  Option& path(const char* name, std::variant<std::string, Kinds...>& field, const char* help) {
    return add({name, help, [&field] { return path_or_mark(field); },
                [&field](const std::string& path) { field = path; }, "PATH"});
  }

  template <class Number>
  Option& number(const char* name, Number& field, double low, double high, const char* help) {
    constexpr bool whole = std::is_integral_v<Number>;
    using Wide = std::conditional_t<whole, Index, double>;
    Option& option = add({name, help, [&field] { return static_cast<Wide>(field); },
                          [=, &field](const std::string& text) {
                            field = static_cast<Number>(parse_number(name, text, whole, low, high));
                          },
                          whole ? "N" : "X"});
    if (const auto value = static_cast<double>(field); value < low || value > high)
      option.shown_default.clear();
    return option;
  }

  /// A number that the program chooses unless it is set. Summaries show an unset one as `shown`.
  template <class Number>
  Option& number(const char* name, std::optional<Number>& field, double low, double high,
                 const char* help, double shown = 0) {
    constexpr bool whole = std::is_integral_v<Number>;
    using Wide = std::conditional_t<whole, Index, double>;
    return add({.name = name,
                .help = help,
                .get = [shown, &field] { return static_cast<Wide>(field.value_or(shown)); },
                .set =
                    [=, &field](const std::string& text) {
                      field = static_cast<Number>(parse_number(name, text, whole, low, high));
                    },
                .placeholder = whole ? "N" : "X",
                .is_set = [&field] { return field.has_value(); }});
  }

  template <class Enum>
  Option& choice(const char* name, Enum& field, const char* help) {
    const auto words = names_of(field);
    const std::vector<std::string> choices(words.begin(), words.end());
    return add({name, help,
                [choices, &field] { return choices.at(static_cast<std::size_t>(field)); },
                [=, &field](const std::string& word) {
                  field = static_cast<Enum>(parse_choice(name, word, choices));
                },
                "", choices});
  }

  /// Null if there is none. Underscores stand for dashes.
  Option* find(std::string name);

  std::vector<Option> rows;

 private:
  std::string section_;
  bool shapes_result_ = false;
};

struct InfoTask {};

/// Each adds the rows of its options. Stored work is known by the order of those that shape it.
void add_rows(OptionTable& table, ClusterTask& task);
void add_rows(OptionTable& table, FactorTask& task);
void add_rows(OptionTable& table, MonitorTask& task);
void add_rows(OptionTable& table, RiskTask& task);
void add_rows(OptionTable& table, PortfolioTask& task);
void add_rows(OptionTable& table, AssignTask& task);
void add_rows(OptionTable& table, PcaTask& task);
void add_rows(OptionTable& table, NmfTask& task);
void add_rows(OptionTable& table, SvdTask& task);
void add_rows(OptionTable& table, RegressTask& task);
void add_rows(OptionTable& table, MatrixTask& task);
void add_rows(OptionTable& table, GenerateTask& task);
void add_rows(OptionTable& table, PlanTask& task);
inline void add_rows(OptionTable& /*table*/, InfoTask& /*task*/) {}
void add_rows(OptionTable& table, ContextOptions& options);

}  // namespace symnmf
