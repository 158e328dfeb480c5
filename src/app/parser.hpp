#pragma once

#include <CLI/CLI.hpp>
#include <cmath>
#include <functional>
#include <set>

#include "src/app/options.hpp"

namespace symnmf::app {

/// Declares one command's options to CLI11, and remembers how to read their final values.
class Parser {
 public:
  Parser(Command command, const std::string& description)
      : app(description, "symnmf " + name_of(command)) {
    app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    app.get_formatter()->column_width(34);
  }

  /// Starts a section of the help, whose options do or do not shape the result.
  void section(const std::string& title, bool shapes_result) {
    app.option_defaults()->group(title);
    shapes_result_ = shapes_result;
  }

  CLI::Option* text(const std::string& flag, std::string& value, const std::string& help) {
    return remember(app.add_option(flag, value, help)->capture_default_str(),
                    [&value] { return value; });
  }

  void toggle(const std::string& flag, bool& value, const std::string& help) {
    remember(app.add_flag(flag, value, help), [&value] { return value; });
  }

  /// A default outside the range stands for "chosen by the program", and is not shown.
  template <class Number>
  CLI::Option* number(const std::string& flag, Number& value, double low, double high,
                      const std::string& help) {
    constexpr bool whole = std::is_integral_v<Number>;
    const auto in_range = [=](double x) { return low <= x && x <= high; };
    const auto check = [=](const std::string& text) -> std::string {
      double x = 0;
      const bool digits = !whole || text.find_first_not_of("0123456789") == std::string::npos;
      if (digits && CLI::detail::lexical_cast(text, x) && in_range(x)) return "";
      std::ostringstream message;
      message << "'" << text << "' is not a " << (whole ? "whole " : "") << "number from " << low
              << " to " << high;
      return message.str();
    };
    const auto store = [&value](const std::string& text) {
      value = static_cast<Number>(std::stod(text));
    };
    CLI::Option* option = app.add_option_function<std::string>(flag, store, help)
                              ->check(check)
                              ->type_name(whole ? "N" : "X");
    if (in_range(static_cast<double>(value))) option->default_str(CLI::detail::to_string(value));
    return remember(
        option, [&value] { return static_cast<std::conditional_t<whole, Index, double>>(value); });
  }

  template <class Enum>
  void choice(const std::string& flag, Enum& value, const std::string& help) {
    const auto words = names_of(value);
    const std::vector<std::string> allowed(words.begin(), words.end());
    const auto store = [&value, allowed](const std::string& word) {
      value = static_cast<Enum>(std::find(allowed.begin(), allowed.end(), word) - allowed.begin());
    };
    CLI::Option* option = app.add_option_function<std::string>(flag, store, help)
                              ->check(CLI::IsMember(allowed))
                              ->type_name("");
    remember(option->default_str(name_of(value)), [&value] { return name_of(value); });
  }

  std::vector<Setting> settings() const {
    std::vector<Setting> all;
    for (const auto& read : readers_) all.push_back(read());
    return all;
  }

  CLI::App app;

 private:
  template <class Read>
  CLI::Option* remember(CLI::Option* option, const Read& read) {
    readers_.emplace_back([name = option->get_lnames().at(0), read, shapes = shapes_result_] {
      return Setting{name, read(), shapes};
    });
    return option;
  }

  bool shapes_result_ = false;
  std::vector<std::function<Setting()>> readers_;
};

}  // namespace symnmf::app
