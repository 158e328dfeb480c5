#pragma once

// Messages name options and commands in the terms of the caller: flags for the program, and
// keywords for Python. A message marks them in its own text, so that nothing in its arguments, such
// as a ticker or a path, is ever respelt.
//
//   Mark                The program         Python
//   <--max-iter>        --max-iter          `max_iter`
//   <--k cv>            --k cv              k="cv"
//   <--k {}>            --k 5               k=5
//   <--storage '{}'>    --storage rows      storage="rows"
//   <symnmf factor>     `symnmf factor`     `symnmf.factor`

#include <fmt/core.h>

#include <map>
#include <string>

namespace symnmf {

/// From now on, options are spelt as Python's keywords. Some may have other names, as an
/// estimator's parameters do. It must not be called during a call.
void spell_as_keywords(std::map<std::string, std::string> other_names = {});

/// The caller's name for the option whose flag is --name.
std::string option_name(std::string name);

/// The options that stored work records as "[COMMAND --name=value ...]", in the caller's terms.
std::string spell_stored_options(std::string_view stored);

/// The text with its marks spelt out.
std::string spell_marks(std::string_view text);

/// fmt::format, for a text with marks.
template <class... Args>
std::string phrase(fmt::format_string<Args...> text, Args&&... args) {
  const fmt::string_view marked = text;
  return fmt::vformat(spell_marks({marked.data(), marked.size()}), fmt::make_format_args(args...));
}

}  // namespace symnmf
