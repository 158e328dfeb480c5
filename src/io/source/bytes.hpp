#pragma once

// The first stage of reading a table: a file of any container and encoding, as UTF-8 text.

#include <array>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "src/core/view.hpp"

namespace symnmf {

/// Returns false when it has had enough.
using TakeBytes = std::function<bool(std::string_view)>;

struct TableSource {
  TableSource(std::filesystem::path file, std::string text_encoding = "", std::string part = "")
      : path(std::move(file)), encoding(std::move(text_encoding)), member(std::move(part)) {}
  /// For messages.
  std::string name() const { return member.empty() ? path.string() : path.string() + ":" + member; }

  std::filesystem::path path;
  std::string encoding;  ///< as iconv names it; empty for UTF-8
  std::string member;    ///< of an archive, or a workbook's sheet; empty for the only or first one
  std::array<std::uint64_t, 2> place_in_archive{};  ///< if it is known, which spares a search
};

/// Plain text, gzip, a member of a zip archive, or a workbook's sheet as CSV.
void read_text(const TableSource& source, const TakeBytes& take);
/// About how many bytes that gives. Refuses at once a file that unpacks past the limits.
double text_size(const TableSource& source);

bool is_utf8(std::string_view text);

/// Throws if so many bytes, out of so many of a packed file of that size, are past the limits.
void require_modest(double unpacked, double consumed, double size, const std::string& file);

}  // namespace symnmf
