#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "symnmf/types.hpp"

namespace symnmf {

/// Numbers distinct texts in order of first appearance.
class Dictionary {
 public:
  Index number(std::string_view text) {
    // The keys of a sorted table are mostly the last one again, or the next.
    if (last_ >= 0 && texts[last_] == text) return last_;
    if (last_ + 1 < std::ssize(texts) && texts[last_ + 1] == text) return ++last_;
    const auto [entry, added] = numbers_.try_emplace(std::string(text), std::ssize(texts));
    if (added) texts.emplace_back(text);
    return last_ = entry->second;
  }

  std::vector<std::string> texts;

 private:
  std::unordered_map<std::string, Index> numbers_;
  Index last_ = -1;
};

}  // namespace symnmf
