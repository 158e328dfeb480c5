#include "src/core/phrase.hpp"

#include <algorithm>
#include <optional>

namespace symnmf {
namespace {

/// Empty while options are spelt as flags.
std::optional<std::map<std::string, std::string>> keyword_names;

std::string keyword_of(std::string name) {
  std::ranges::replace(name, '-', '_');
  const auto other = keyword_names->find(name);
  return other == keyword_names->end() ? name : other->second;
}

std::string spell_mark(std::string_view mark) {
  const std::size_t space = mark.find(' ');
  const std::string name(mark.substr(0, space).substr(2));
  if (space == std::string_view::npos) return option_name(name);
  std::string_view value = mark.substr(space + 1);
  if (mark.starts_with("symnmf"))
    return fmt::format("`symnmf{}{}`", keyword_names ? '.' : ' ', value);
  const bool is_number = value.find_first_of("0123456789{") == 0;
  if (value.starts_with('\'')) value = value.substr(1, value.size() - 2);
  if (!keyword_names) return fmt::format("--{} {}", name, value);
  return fmt::format("{0}={2}{1}{2}", keyword_of(name), value, is_number ? "" : "\"");
}

}  // namespace

void spell_as_keywords(std::map<std::string, std::string> other_names) {
  keyword_names = std::move(other_names);
}

std::string option_name(std::string name) {
  return keyword_names ? "`" + keyword_of(std::move(name)) + "`" : "--" + name;
}

std::string spell_stored_options(std::string_view stored) {
  std::string spelt;
  for (std::size_t flag = stored.find(" --"); flag != std::string_view::npos;) {
    const std::size_t equals = std::min(stored.find('=', flag), stored.size());
    const std::string name(stored.substr(flag + 3, equals - flag - 3));
    spelt += stored.substr(0, flag + 1);
    spelt += keyword_names ? keyword_of(name) : "--" + name;
    stored.remove_prefix(equals);
    flag = stored.find(" --");
  }
  return spelt += stored;
}

std::string spell_marks(std::string_view text) {
  std::string spelt;
  while (true) {
    const std::size_t open = std::min(text.find("<--"), text.find("<symnmf "));
    spelt += text.substr(0, open);
    if (open == std::string_view::npos) return spelt;
    const std::size_t close = text.find('>', open);
    spelt += spell_mark(text.substr(open + 1, close - open - 1));
    text.remove_prefix(close + 1);
  }
}

}  // namespace symnmf
