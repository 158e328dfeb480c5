#pragma once

#include "src/io/source/zip.hpp"

namespace symnmf {

inline bool is_workbook(Zip& zip) { return zip.find("xl/workbook.xml") != nullptr; }
/// The cells of an Excel sheet, with ISO dates. Without a name, it is the first that is not hidden
/// and holds a table: of numbers, or with `of_names` of anything.
HeldTable read_sheet(Zip& zip, const std::string& name, bool of_names);

}  // namespace symnmf
