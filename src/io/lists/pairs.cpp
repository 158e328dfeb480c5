#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "src/io/lists/lists.hpp"
#include "src/io/output/outputs.hpp"
#include "src/io/table/columns.hpp"

namespace symnmf {
namespace {

class PairCollector {
 public:
  PairCollector(const std::vector<std::string>& names, const Partition& rows) : mine_(rows.mine()) {
    for (int i = 0; i < rows.n; ++i) index_of_[names.empty() ? std::to_string(i) : names[i]] = i;
  }

  bool knows(const std::string& name) const { return index_of_.contains(name); }

  void add(const std::string& first, const std::string& second) {
    const int a = index_of_.at(first);
    const int b = index_of_.at(second);
    for (const auto& [i, j] : {std::pair(a, b), std::pair(b, a)}) {
      if (mine_.contains(i)) entries.push_back({static_cast<int>(i - mine_.begin), j, 0});
    }
  }

  std::vector<SparseEntry> entries;

 private:
  Range mine_;
  std::unordered_map<std::string, int> index_of_;
};

}  // namespace

std::vector<SparseEntry> read_pairs(const InputFile& source, const std::vector<std::string>& names,
                                    const Partition& rows) {
  PairCollector pairs(names, rows);
  const TableSource table = list_source(source);
  read_records(table, steadiest_delimiter(table), [&](const Record& record) {
    if (std::all_of(record.cells.begin(), record.cells.end(),
                    [](auto cell) { return cell.empty(); }))
      return true;
    const bool two = record.cells.size() > 1;
    const std::string first = from_csv_cell(record.cells[0]);
    const std::string second = two ? from_csv_cell(record.cells[1]) : "";
    if (record.line == 1 && two && !pairs.knows(first) && !pairs.knows(second)) return true;
    if (!pairs.knows(first) || !pairs.knows(second)) {
      throw InputError(
          fmt::format("{}, line {}: expected two known instruments with a comma between them",
                      table.name(), record.line));
    }
    pairs.add(first, second);
    return true;
  });
  return std::move(pairs.entries);
}

std::vector<SparseEntry> entries_of_pairs(
    const std::vector<std::pair<std::string, std::string>>& pairs,
    const std::vector<std::string>& names, const Partition& rows) {
  PairCollector collector(names, rows);
  for (const auto& [first, second] : pairs) {
    for (const std::string& name : {first, second}) {
      if (!collector.knows(name))
        throw InputError(fmt::format("--unknown-pairs names '{}', which is no instrument", name));
    }
    collector.add(first, second);
  }
  return std::move(collector.entries);
}

}  // namespace symnmf
