#pragma once

#include <algorithm>
#include <vector>

#include "src/io/source/zip.hpp"

namespace symnmf {

struct Tag {
  std::string name;  ///< without its prefix, and with a slash first where it closes
  std::vector<std::pair<std::string, std::string>> attributes = {};
  std::string text = {};  ///< since the tag before

  std::string operator[](std::string_view key) const {
    const auto found = std::find_if(attributes.begin(), attributes.end(),
                                    [&](const auto& a) { return a.first == key; });
    return found == attributes.end() ? "" : found->second;
  }
};

/// Visits the tags of one of a workbook's XML parts. A part that is absent has none.
void for_tags(Zip& zip, const std::string& part, const std::function<void(const Tag&)>& visit);

}  // namespace symnmf
