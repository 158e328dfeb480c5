#pragma once

// Whatever a rule changes or leaves out of the data is told: in a message, and under `changes` in
// the summary. Every rank tells the same.

#include <string>
#include <vector>

#include "symnmf/types.hpp"

namespace symnmf {

/// So many instruments and dates are named for each rule.
constexpr Index most_named_changes = 5;

struct Change {
  std::string rule;  ///< a sentence that says what was done
  Index count = 0;   ///< of the values, dates or instruments that it was done to
  std::vector<std::string> instruments = {};  ///< the first few. With dates too, they are in pairs
  std::vector<std::string> dates = {};
};

/// Neither does anything for a count of zero.
void note_change(const std::string& source, Change change);
void warn_of_change(const std::string& source, Change change);

}  // namespace symnmf
