#pragma once

#include <fmt/core.h>

#include <algorithm>

#include "src/core/log.hpp"
#include "src/io/layout/layout.hpp"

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

  void leave_out(const std::vector<Index>& ignored, const char* reason) const {
    if (!ignored.empty())
      warn(fmt::format("{}: left out, since {}: {}", file_, reason,
                       format_list(names_of_columns(ignored))));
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
