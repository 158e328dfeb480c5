#include "src/tasks/results/own_files.hpp"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "src/io/arrays/array_file.hpp"
#include "src/io/hdf5/hdf5.hpp"
#include "src/io/output/checkpoint.hpp"

namespace symnmf {

namespace fs = std::filesystem;

namespace {

bool has_checkpoint_of_another(const fs::path& folder, const std::string& command) {
  try {
    return exists(folder / checkpoint_name) && !H5Reader(folder / checkpoint_name)
                                                    .open("/options")
                                                    .strings()
                                                    .at(0)
                                                    .starts_with("[" + command);
  } catch (const std::exception&) {  // a damaged one is of no use to anyone
    return false;
  }
}

}  // namespace

EarlierRun::EarlierRun(const fs::path& folder, const std::string& command) {
  if (!has_checkpoint_of_another(folder, command)) outdated.emplace_back(checkpoint_name);
  std::ifstream in(folder / "summary.json");
  const auto summary = nlohmann::json::parse(in, nullptr, false);
  if (!summary.contains("format_version")) return;
  outdated.insert(outdated.end(), output_tables.begin(), output_tables.end());
  if (summary.contains("command") && summary["command"].is_string()) command_ = summary["command"];
  std::erase_if(command_, [](char c) { return c < 'a' || c > 'z'; });
  if (command_.empty() || command_ == command) return;
  subfolder_ = folder / command_;
  for (int number = 2; exists(subfolder_); ++number)
    subfolder_ = folder / fmt::format("{}-{}", command_, number);
}

std::string EarlierRun::message() const {
  return subfolder_.empty()
             ? ""
             : fmt::format("the folder held the results of `{}`, which are now in {}", command_,
                           subfolder_.string());
}

void EarlierRun::set_aside() const {
  if (subfolder_.empty()) return;
  const fs::path folder = subfolder_.parent_path();
  std::vector<fs::path> files = files_of_folder(folder, false);
  std::replace(files.begin(), files.end(), folder / checkpoint_name, folder / "figures");
  create_directory(subfolder_);
  for (const fs::path& file : files) {
    if (exists(file)) fs::rename(file, subfolder_ / file.filename());
  }
}

std::vector<fs::path> files_of_folder(const fs::path& folder, bool with_windows) {
  std::vector<fs::path> files{folder / "result.h5", folder / "summary.json",
                              folder / checkpoint_name};
  for (const char* table : output_tables) files.push_back(folder / table);
  std::error_code absent;
  if (with_windows)
    files.insert(files.end(), fs::directory_iterator(folder / "windows", absent), {});
  return files;
}

void refuse_to_replace(const std::vector<std::string>& read, const std::vector<fs::path>& targets,
                       const char* kind) {
  std::vector<fs::path> sources;
  for (const std::string& text : read) {
    if (text.empty() || text.starts_with("planted:")) continue;
    if (fs::is_directory(text)) {
      sources.insert(sources.end(), fs::directory_iterator(text), {});
    } else {
      sources.push_back(fs::exists(text) ? fs::path(text) : InputFile(text).path);
    }
  }
  for (const fs::path& source : sources) {
    for (const fs::path& target : targets) {
      std::error_code absent;
      if (!fs::equivalent(source, target, absent)) continue;
      throw InputError(fmt::format(
          "{} is the input, and would be replaced by the results; name another {} with -o",
          source.string(), kind));
    }
  }
}

}  // namespace symnmf
