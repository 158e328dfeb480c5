#pragma once

// Tables of names rather than numbers: groups, weights, pairs and links.

#include "src/io/table/records.hpp"
#include "symnmf/io/array_file.hpp"

namespace symnmf {

TableSource table_source(const Source& source, const std::string& encoding = "");

/// The delimiter that cuts most of the first rows into equally many cells, at least two.
char steadiest_delimiter(const TableSource& source);

/// Visits the rows of text, Parquet or Feather that have two cells or more, the header among them.
void for_listed_rows(const Source& source, const std::string& encoding,
                     const std::function<bool(const Record&)>& visit);

}  // namespace symnmf
