#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "src/core/log.hpp"
#include "src/io/layout/layout.hpp"
#include "src/io/table/cells.hpp"

namespace symnmf {

/// A layout that is being chosen, with the steps that its rules share.
class LayoutDraft {
 public:
  LayoutDraft(TableColumns& table, const ReadOptions& options, TableLayout& layout)
      : table_(table),
        columns_(table.columns),
        options_(options),
        file_(table.file),
        layout_(layout) {}

 protected:
  using Kind = Column::Kind;

  void ask(std::string question) { layout_.questions.push_back(std::move(question)); }

  bool is_condition(Index c) const {
    return std::any_of(layout_.conditions.begin(), layout_.conditions.end(),
                       [&](const auto& condition) { return condition.first == c; });
  }

  std::vector<std::string> names_of_columns(const std::vector<Index>& chosen) const {
    std::vector<std::string> names;
    names.reserve(chosen.size());
    for (const Index c : chosen) names.push_back(columns_[c].name);
    return names;
  }

  /// For a message, in which a column without a heading goes by its number.
  std::string listed(const std::vector<Index>& chosen) const {
    std::vector<std::string> names = names_of_columns(chosen);
    for (std::size_t at = 0; at < names.size(); ++at) {
      if (names[at].empty()) names[at] = fmt::format("column {}", chosen[at] + 1);
    }
    return format_list(names);
  }

  /// The column that an option gives by its number from 1, or -1.
  Index numbered_column(const std::string& text) const {
    const Index c = is_whole_number(text) && text.size() < 9 ? std::stoll(text) - 1 : -1;
    return c < std::ssize(columns_) ? c : -1;
  }

  void leave_out(const std::vector<Index>& ignored, const char* reason) const {
    if (!ignored.empty())
      warn(fmt::format("{}: left out, since {}: {}", file_, reason, listed(ignored)));
  }

  /// Removes, and names, the value columns that fail a test.
  template <class Test>
  void keep_values(const Test& test, const char* reason) {
    const auto rest = std::stable_partition(layout_.values.begin(), layout_.values.end(), test);
    leave_out({rest, layout_.values.end()}, reason);
    layout_.values.erase(rest, layout_.values.end());
  }

  const TableColumns& table_;
  std::vector<Column>& columns_;
  const ReadOptions& options_;
  const std::string& file_;
  TableLayout& layout_;
};

/// Where each instrument has columns of its own, finds the one that holds its values.
void finish_wide(const LayoutDraft& draft);

}  // namespace symnmf
