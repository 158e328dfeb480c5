#pragma once

// Tables of names rather than numbers: groups, weights, pairs and links.

#include "src/io/arrays/array_file.hpp"
#include "src/io/table/records.hpp"

namespace symnmf {

TableSource table_source(const InputFile& source, const std::string& encoding = "");

/// The delimiter that cuts most of the first rows into equally many cells, at least two.
char steadiest_delimiter(const TableSource& source);

/// Visits the rows of text, Parquet or Feather that have two cells or more, the header among them.
void for_listed_rows(const InputFile& source, const std::string& encoding,
                     const std::function<bool(const Record&)>& visit);

}  // namespace symnmf
