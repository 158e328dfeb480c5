#include "src/core/changes.hpp"

#include <fmt/core.h>

#include "src/core/call_scope.hpp"

namespace symnmf {
namespace {

void record(const std::string& source, Change change, void (*say)(const std::string&)) {
  if (change.count == 0) return;
  for (std::vector<std::string>* list : {&change.instruments, &change.dates})
    list->resize(std::min(std::ssize(*list), most_named_changes));
  std::vector<std::string> items = change.instruments.empty() ? change.dates : change.instruments;
  for (std::size_t at = 0; at < std::min(change.instruments.size(), change.dates.size()); ++at)
    items[at] += " on " + change.dates[at];
  say(fmt::format(
      "{}: {}: {}", source, change.rule,
      items.empty() ? fmt::format("{} of them", change.count) : format_first(items, change.count)));
  if (CallScope* const call = current_call()) call->changes.push_back(std::move(change));
}

}  // namespace

void note_change(const std::string& source, Change change) {
  record(source, std::move(change), note);
}
void warn_of_change(const std::string& source, Change change) {
  record(source, std::move(change), warn);
}

}  // namespace symnmf
