#pragma once

#include "src/io/source/zip.hpp"

namespace symnmf {

inline bool is_workbook(Zip& zip) { return zip.find("xl/workbook.xml") != nullptr; }
/// An Excel sheet as CSV, with ISO dates. Without a name, it is the first that is not hidden.
void read_sheet(Zip& zip, const std::string& name, const TakeBytes& take);

}  // namespace symnmf
