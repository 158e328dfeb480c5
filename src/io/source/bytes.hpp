#pragma once

// The first stage of reading a table: a file of any container and encoding, as UTF-8 text.

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "src/core/view.hpp"
#include "src/io/source/text_rows.hpp"

namespace symnmf {

/// Returns false when it has had enough.
using TakeBytes = std::function<bool(std::string_view)>;

/// What cannot be streamed: text that was packed twice, or the cells of a workbook's sheet.
struct HeldTable {
  std::string text;
  std::string sheet = {};  ///< its name, if it is one
  TextRows cells = {};
};

struct TableSource {
  TableSource(std::filesystem::path file, std::string text_encoding = "", std::string part = "")
      : path(std::move(file)), encoding(std::move(text_encoding)), member(std::move(part)) {}
  /// For messages.
  std::string name() const {
    const std::string& part = member.empty() && held ? held->sheet : member;
    return part.empty() ? path.string() : path.string() + ":" + part;
  }

  std::filesystem::path path;
  std::string encoding;  ///< as iconv names it; empty for UTF-8
  std::string member;    ///< of an archive, or a workbook's sheet; empty to have it chosen
  std::array<std::uint64_t, 2> place_in_archive{};  ///< if it is known, which spares a search
  bool lists_names = false;                         ///< so that its sheet need hold no numbers
  mutable std::shared_ptr<const HeldTable> held;    ///< from its first reading on
};

/// Plain text or gzip, by itself or in a zip archive.
void read_text(const TableSource& source, const TakeBytes& take);
/// About how many bytes that gives. Refuses at once a file that unpacks past the limits.
double text_size(const TableSource& source);

bool is_utf8(std::string_view text);
std::string to_utf8(std::string_view bytes, const std::string& encoding);
/// Unicode's NFC, in which all names are compared. Text that is not UTF-8 stays as it is.
std::string normal_form(std::string text);
/// Throws if so many bytes, out of so many of a packed file of that size, are past the limits.
void require_modest(double unpacked, double consumed, double size, const std::string& file);

}  // namespace symnmf
