#pragma once

// The files that a command writes, and the rule that none of them is one that it reads.

#include <array>
#include <filesystem>
#include <string>
#include <vector>

namespace symnmf {

/// What the commands write beside result.h5 and summary.json.
inline constexpr std::array output_tables{"labels.csv",           "members.csv",
                                          "closeness.csv",        "loadings.csv",
                                          "clusters.csv",         "tree.csv",
                                          "splits.csv",           "signals.csv",
                                          "episodes.csv",         "moves.csv",
                                          "co_crashes.csv",       "events.csv",
                                          "components.csv",       "exposures.csv",
                                          "cluster_profiles.csv", "factor_covariance.csv",
                                          "risk_by_position.csv", "risk_by_cluster.csv",
                                          "row_factors.csv",      "column_factors.csv",
                                          "report.html"};

/// All that a run into this folder may replace or remove.
std::vector<std::filesystem::path> files_of_folder(const std::filesystem::path& folder,
                                                   bool with_windows);

/// What a folder holds when a command is about to put its results there.
class EarlierRun {
 public:
  EarlierRun() = default;
  EarlierRun(const std::filesystem::path& folder, const std::string& command);

  /// Moves another command's results into a subfolder. The message says so, or is empty.
  void set_aside() const;
  std::string message() const;

  /// The same command's files, which would pass for part of the new run.
  std::vector<std::string> outdated;

 private:
  std::filesystem::path subfolder_;
  std::string command_;
};

/// Throws if one of `targets` is one of `read`, or in one of its folders, under whatever name.
/// `kind` is what -o names.
void refuse_to_replace(const std::vector<std::string>& read,
                       const std::vector<std::filesystem::path>& targets, const char* kind);

}  // namespace symnmf
