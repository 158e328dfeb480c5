#pragma once

// Tables of names rather than numbers: groups, weights, pairs and links.

#include "src/io/arrays/array_file.hpp"
#include "src/io/table/records.hpp"

namespace symnmf {

/// Parquet and Feather are held as CSV, so this is no way to read a series of those.
TableSource table_source(const InputFile& source);
/// For a table of names rather than numbers.
TableSource list_source(const InputFile& source);

/// The delimiter that cuts most of the first rows into equally many cells, at least two.
char steadiest_delimiter(const TableSource& source);

/// Visits the rows of text, Parquet or Feather that have two cells or more, the header among them.
void for_listed_rows(const InputFile& source, const std::function<bool(const Record&)>& visit);

}  // namespace symnmf
