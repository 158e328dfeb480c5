#pragma once

// Which files of a folder a run may replace: those that an earlier run wrote, and that this one
// does not read. Nothing here communicates.

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace symnmf {

using Json = nlohmann::ordered_json;

/// All that a command may write with these options, as a summary has them.
std::vector<std::string> files_to_write(const std::string& command, const Json& options);
/// What the run of this summary wrote directly into its folder.
std::vector<std::string> files_written(const Json& summary);

/// The results that a folder holds.
class EarlierRun {
 public:
  EarlierRun() = default;
  explicit EarlierRun(std::filesystem::path folder);

  /// Throws if one of these names is taken by a file that no run wrote.
  void require_room_for(const std::vector<std::string>& names) const;
  /// Moves the results, their report and their figures into another folder.
  void move_to(const std::filesystem::path& subfolder) const;

  std::string command;             ///< empty if there are no results
  std::vector<std::string> files;  ///< with the report and its figures, and the summary last

 private:
  std::filesystem::path folder_;
};

/// Throws unless the place is free, or holds what `matrix` or `generate` wrote.
void require_room_for_array(const std::filesystem::path& file);

/// Throws if one of `targets` is one of `read`, or in one of its folders, under whatever name.
/// `kind` is what -o names.
void refuse_to_replace(const std::vector<std::string>& read,
                       const std::vector<std::filesystem::path>& targets, const char* kind);

}  // namespace symnmf
