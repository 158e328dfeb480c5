#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "symnmf/types.hpp"

namespace symnmf {

/// Row-major values on the host.
template <class T>
struct HostArray {
  std::vector<T> values;
  Index cols = 0;  ///< 0 for a vector

  Index rows() const { return std::ssize(values) / (cols == 0 ? 1 : cols); }
  const T& operator()(Index i, Index j) const { return values[i * cols + j]; }
};

using Dataset =
    std::variant<HostArray<float>, HostArray<double>, HostArray<int>, HostArray<std::string>>;

/// All that the command would write into its folder, which docs/outputs.md describes. It is whole,
/// and the same, on every rank; none of its members communicates.
struct Result {
  std::string summary;                        ///< the text of summary.json
  std::map<std::string, Dataset> datasets;    ///< of result.h5, by names such as "/H"
  std::map<std::string, std::string> tables;  ///< the CSV files, but those that repeat a dataset

  /// These throw InputError if the result has no such thing.
  template <class T>
  const HostArray<T>& array(const std::string& name) const;
  const std::vector<std::string>& instruments() const;
  const std::vector<int>& labels() const;
  const HostArray<float>& loadings() const;
  /// A number or flag of the summary: "k", "converged", "seconds/solve".
  double number(const std::string& key) const;
  std::vector<std::string> warnings() const;

  /// Writes the command's own folder. Several processes may save to one folder: they take turns.
  void save(const std::filesystem::path& folder) const;
  /// Reads a folder of this or an earlier release.
  static Result load(const std::filesystem::path& folder);
};

}  // namespace symnmf
