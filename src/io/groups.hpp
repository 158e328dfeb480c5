#pragma once

#include <map>

#include "symnmf/io/array_file.hpp"

namespace symnmf {

/// What read_groups() numbers: each instrument's group as the file writes it, or empty.
std::vector<std::string> read_group_names(const Source& source,
                                          const std::vector<std::string>& names, Index n,
                                          const std::string& encoding = "");
/// The same for groups that are given by name.
std::vector<std::string> group_names(const std::map<std::string, std::string>& group_of,
                                     const std::vector<std::string>& names, Index n);

/// Of tickers that differ only in case or a final dot. They can be real (a preferred share), but
/// are more often one instrument typed in two ways.
void warn_of_lookalikes(const std::vector<std::string>& names);

}  // namespace symnmf
