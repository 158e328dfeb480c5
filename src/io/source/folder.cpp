#include "src/io/source/folder.hpp"

#include <algorithm>

#include "src/io/source/workbook.hpp"

namespace symnmf {
namespace {

namespace fs = std::filesystem;

std::string lowered(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

fs::path unzipped(const fs::path& file) {
  return lowered(file.extension()) == ".gz" ? file.stem() : file.filename();
}

bool is_hidden(const fs::path& file) {
  const std::string name = file.filename();
  return name.starts_with('.') || name.starts_with('_') || name.starts_with("~$");
}

std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    const fs::path& path = entry->path();
    if (!entry->is_directory()) {
      if (!path.filename().string().starts_with('.')) files.push_back(path);
    } else if (is_hidden(path) || exists(path / "summary.json")) {
      entry.disable_recursion_pending();
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace

bool names_a_table(const fs::path& file) {
  const std::string ending = lowered(unzipped(file).extension());
  const std::string stem = lowered(stem_of(file));
  return (ending == ".csv" || ending == ".tsv" || ending == ".txt" || ending == ".xlsx") &&
         !file.filename().string().starts_with('.') && !stem.starts_with("~$") &&
         stem != "readme" && stem != "license";
}

bool is_packed(const fs::path& file) {
  const std::string ending = lowered(file.extension());
  return ending == ".gz" || ending == ".xlsx";
}

std::string stem_of(const fs::path& file) { return unzipped(file).stem(); }

std::vector<fs::path> arrow_files_under(const fs::path& folder) {
  std::vector<fs::path> files = files_under(folder);
  std::erase_if(files, [](const fs::path& file) {
    return file.extension() != ".parquet" && file.extension() != ".feather";
  });
  return files;
}

std::vector<TableSource> tables_under(const fs::path& path, const std::string& encoding) {
  std::vector<TableSource> tables;
  std::error_code reported_on_reading;
  if (is_directory(path, reported_on_reading)) {
    for (const fs::path& file : files_under(path)) {
      if (names_a_table(file)) tables.emplace_back(file, encoding);
    }
    return tables;
  }
  if (!is_regular_file(path, reported_on_reading) || !is_zip(path)) return {};
  Zip zip(path);
  for (const Zip::Member& member : zip.members()) {
    if (names_a_table(member.name))
      tables.emplace_back(path, encoding, member.name).place_in_archive = member.place;
  }
  std::sort(tables.begin(), tables.end(),
            [](const auto& a, const auto& b) { return a.member < b.member; });
  return tables.size() > 1 && !is_workbook(zip) ? tables : std::vector<TableSource>();
}

}  // namespace symnmf
