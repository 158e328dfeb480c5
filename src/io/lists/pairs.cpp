#include <fmt/core.h>

#include <unordered_map>

#include "src/core/phrase.hpp"
#include "src/io/lists/lists.hpp"
#include "src/io/output/outputs.hpp"
#include "src/io/table/table.hpp"

namespace symnmf {

std::string name_in(const Cell& cell) { return normal_form(from_csv_cell(cell.str())); }

NumbersByName numbers_by_name(const std::vector<std::string>& names, Index count) {
  NumbersByName numbers;
  for (int i = 0; i < count; ++i) numbers[names.empty() ? std::to_string(i) : names[i]] = i;
  return numbers;
}

void for_pairs(const InputFile& source, const NumbersByName& firsts, const NumbersByName& seconds,
               const std::function<void(int, int)>& visit) {
  Table table(open_grid(source, true), Holds::names);
  table.for_rows([&](const Row& row) {
    const auto first = firsts.find(name_in(row[0]));
    const auto second = seconds.find(name_in(row[1]));
    const bool has_first = first != firsts.end();
    if (has_first && second != seconds.end()) return visit(first->second, second->second);
    if (table.may_be_headless && row.line() == table.first_line && !has_first &&
        second == seconds.end())
      return;
    throw InputError(fmt::format("{}: expected two known names in a row, and '{}' is none",
                                 table.place(row, has_first ? 1 : 0),
                                 row[has_first ? 1 : 0].str()));
  });
}

std::vector<SparseEntry> entries_of_pairs(const decltype(FitOptions::unknown_pairs)& pairs,
                                          const std::string& encoding,
                                          const std::vector<std::string>& names,
                                          const Partition& rows) {
  const NumbersByName numbers = numbers_by_name(names, rows.n);
  std::vector<SparseEntry> entries;
  const auto add = [&](int a, int b) {
    for (const auto& [i, j] : {std::pair(a, b), std::pair(b, a)}) {
      if (rows.mine().contains(i))
        entries.push_back({static_cast<int>(i - rows.mine().begin), j, 0});
    }
  };
  const auto number_of = [&](const std::string& name) {
    if (const auto found = numbers.find(normal_form(name)); found != numbers.end())
      return found->second;
    throw InputError(phrase("<--unknown-pairs> names '{}', which is no instrument", name));
  };
  if (const auto* path = std::get_if<std::string>(&pairs)) {
    for_pairs(InputFile(*path, encoding), numbers, numbers, add);
  } else {
    for (const auto& [first, second] : std::get<1>(pairs)) add(number_of(first), number_of(second));
  }
  return entries;
}

}  // namespace symnmf
