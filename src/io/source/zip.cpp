#include "src/io/source/zip.hpp"

#include <fmt/core.h>
#include <minizip/unzip.h>

#include <algorithm>
#include <fstream>

#include "src/core/call_scope.hpp"
#include "src/core/log.hpp"
#include "src/io/source/folder.hpp"

namespace symnmf {

bool is_zip(const std::filesystem::path& path) {
  std::string start(4, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), 4);
  return start == "PK\x03\x04";
}

Zip::Zip(const std::filesystem::path& path, std::string name, double outer_size)
    : file(std::move(name)),
      size(std::min(outer_size, static_cast<double>(std::filesystem::file_size(path)))),
      handle_(unzOpen64(path.c_str()), unzClose) {
  if (!handle_) throw InputError("cannot read " + file + " as a zip archive; it may be truncated");
}

Zip::Member Zip::current() const {
  std::string name(4096, '\0');
  unz_file_info64 facts{};
  unz64_file_pos place{};
  if (unzGetCurrentFileInfo64(handle_.get(), &facts, name.data(), name.size() - 1, nullptr, 0,
                              nullptr, 0) != UNZ_OK ||
      unzGetFilePos64(handle_.get(), &place) != UNZ_OK)
    throw InputError(file + " is a damaged zip archive");
  name.resize(name.find('\0'));
  // The format has names in UTF-8, which macOS does not mark as such, or in code page 437.
  return {is_utf8(name) ? name : to_utf8(name, "CP437"),
          {place.pos_in_zip_directory, place.num_of_file},
          static_cast<double>(facts.uncompressed_size)};
}

const std::vector<Zip::Member>& Zip::members() {
  if (!members_.empty()) return members_;
  double total = 0;
  for (int status = unzGoToFirstFile(handle_.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(handle_.get())) {
    if (status != UNZ_OK) throw InputError(file + " is a damaged zip archive");
    total += members_.emplace_back(current()).size;
  }
  require_modest(total, size, size, file);
  return members_;
}

const Zip::Member* Zip::find(const std::string& name) {
  const auto found = std::find_if(members().begin(), members().end(),
                                  [&](const Member& m) { return m.name == name; });
  return found == members_.end() ? nullptr : &*found;
}

Zip::Member Zip::table_of(const TableSource& source) {
  const unz64_file_pos known{source.place_in_archive[0], source.place_in_archive[1]};
  if (known.pos_in_zip_directory > 0 && unzGoToFilePos64(handle_.get(), &known) == UNZ_OK)
    return current();
  std::vector<std::string> names;
  std::vector<Member> tables;
  for (const Member& member : members()) {
    names.push_back(member.name);
    if (source.member.empty() ? members_.size() == 1 || names_a_table(member.name)
                              : member.name == source.member)
      tables.push_back(member);
  }
  if (tables.size() == 1) return tables[0];
  throw InputError(
      fmt::format("{0} holds {1}; name one table as {0}:NAME", file, format_list(names)));
}

// minizip gives no more than the size that members() has checked.
void Zip::read(const Member& member, const TakeBytes& take) {
  const unz64_file_pos place{member.place[0], member.place[1]};
  int count =
      unzGoToFilePos64(handle_.get(), &place) == UNZ_OK ? unzOpenCurrentFile(handle_.get()) : -1;
  std::string buffer(1 << 15, '\0');
  while (count >= 0 &&
         (count = unzReadCurrentFile(handle_.get(), buffer.data(), buffer.size())) > 0) {
    heed_stop();
    if (!take({buffer.data(), static_cast<std::size_t>(count)})) return;
  }
  if (count < 0 || unzCloseCurrentFile(handle_.get()) != UNZ_OK)
    throw InputError(
        fmt::format("cannot unpack {}:{}; it is damaged, encrypted, or not packed by deflate", file,
                    member.name));
}

}  // namespace symnmf
