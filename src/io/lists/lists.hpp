#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <unordered_map>

#include "src/io/arrays/array_file.hpp"
#include "src/io/sparse/sparse_file.hpp"
#include "src/io/table/cells.hpp"
#include "symnmf/tasks.hpp"

namespace symnmf {

/// Each instrument's group as the file writes it, or empty: from a table, an HDF5 /labels or a .npy
/// vector. Without names, instruments go by their numbers.
std::vector<std::string> read_group_names(const InputFile& source,
                                          const std::vector<std::string>& names, Index n);
/// The groups that a table gives to any of those instruments, by name.
std::map<std::string, std::string> read_group_table(const InputFile& source,
                                                    const std::vector<std::string>& names, Index n);
/// As read_group_names(), for groups that are given by name.
std::vector<std::string> group_names(const std::map<std::string, std::string>& group_of,
                                     const std::vector<std::string>& names, Index n);

/// Two tickers that differ only in case or a final dot. They can be real (a preferred share), but
/// are more often one instrument typed in two ways.
struct Lookalikes {
  std::array<Index, 2> instruments;
  std::string named;  ///< "A and a"
};
/// Collective.
std::vector<Lookalikes> find_lookalikes(const Comm& comm, const Names& names);
void warn_of_lookalikes(const std::vector<Lookalikes>& pairs);

/// A cell as a name: in Unicode's normal form, and without the quote that our own tables put
/// before a formula.
std::string name_in(const Cell& cell);

using NumbersByName = std::unordered_map<std::string, int>;
/// Without names, each of `count` goes by its number.
NumbersByName numbers_by_name(const std::vector<std::string>& names, Index count);
/// Visits each row of a table of two names, which may have a header.
void for_pairs(const InputFile& source, const NumbersByName& firsts, const NumbersByName& seconds,
               const std::function<void(int, int)>& visit);
/// The entries in this rank's rows for pairs of instruments, both ways round.
std::vector<SparseEntry> entries_of_pairs(const decltype(FitOptions::unknown_pairs)& pairs,
                                          const std::string& encoding,
                                          const std::vector<std::string>& names,
                                          const Partition& rows);

}  // namespace symnmf
