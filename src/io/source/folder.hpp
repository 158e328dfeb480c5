#pragma once

// Folders and archives with many files.

#include <vector>

#include "src/io/source/bytes.hpp"

namespace symnmf {

/// By its name: not hidden, no README, and of text or a workbook.
bool names_a_table(const std::filesystem::path& file);
/// By its name: gzip or a workbook.
bool is_packed(const std::filesystem::path& file);
/// The file's name without the endings of its formats.
std::string stem_of(const std::filesystem::path& file);

// Both look at any depth, but not in hidden folders or those of our own results, and sort by name.
std::vector<std::filesystem::path> arrow_files_under(const std::filesystem::path& folder);
/// Of a folder, or of a zip archive that holds several; otherwise none.
std::vector<TableSource> tables_under(const std::filesystem::path& path,
                                      const std::string& encoding);

}  // namespace symnmf
