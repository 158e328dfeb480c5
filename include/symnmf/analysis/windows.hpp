#pragma once

// What the monitor watches: rolling windows of a series, or a folder of matrices.

#include <filesystem>
#include <memory>
#include <optional>

#include "symnmf/analysis/factorize.hpp"
#include "symnmf/matrix/plan.hpp"

namespace symnmf {

struct Changes;

/// One measure in one window. The k × k tables are in the numbering of `labels`.
struct WindowResult {
  std::vector<int> labels;  ///< this rank's
  double error = 0;
  double passes = 0;
  bool converged = true;
  double mean_dependence = 0;
  Small dependence;  ///< the mean between members of two clusters
  /// For the TPDM: the mean rank correlation, and on how many days both were in their worst 5%.
  Small correlation;
  Small joint_crashes;
  /// The contingency of `labels` with those a width earlier. If empty, it is made when wanted.
  Small overlap = {};
  std::shared_ptr<Changes> changes = {};  ///< for a window of a series
};

/// The tables, by the names that files give them.
constexpr std::array<std::pair<const char*, Small WindowResult::*>, 3> window_tables{
    {{"/dependence", &WindowResult::dependence},
     {"/correlation", &WindowResult::correlation},
     {"/joint_crashes", &WindowResult::joint_crashes}}};

class WindowSource {
 public:
  /// Factors S and returns the labels, in their final numbering.
  using Labeller = std::function<std::vector<int>(Operator& s, const FactorContext& context)>;

  virtual ~WindowSource() = default;
  /// Builds a measure's matrix, has it labelled, and fills in the dependence fields. Collective.
  virtual void examine(Index window, Index measure, const Labeller& label, const Index& k,
                       WindowResult& result) = 0;
  /// Changes with any value in the window, but not with the rank count or the order of named
  /// instruments. Collective.
  virtual double checksum(Index window) const = 0;

  /// The known groups of this rank's instruments at the window's end, if any. Collective.
  virtual std::optional<std::vector<int>> truth(Index window) const = 0;

  Partition rows;
  std::vector<std::string> names;
  std::vector<std::string> measures;
  std::vector<std::string> ends;  ///< of each window: a date, or a count of observations
  Index lag = 1;                  ///< windows between one and the first that does not overlap it
  Index crash_days = 0;           ///< the worst 5% of a window
  std::vector<Storage> storage;   ///< of each measure
};

struct WindowOptions {
  Index width = 0;
  Index stride = 0;
  std::vector<MeasureOptions> measures;
  Storage storage = Storage::automatic;
  Index k = typical_rank;  ///< for planning memory
  std::filesystem::path scratch;
  Index landmarks = 0;  ///< for planning memory
};

/// The series must outlive the result.
std::unique_ptr<WindowSource> rolling_windows(const Comm& comm, const Series& series,
                                              const WindowOptions& options);
/// Matrices in the natural order of their names; width and stride are counted in matrices.
std::unique_ptr<WindowSource> matrix_windows(const Comm& comm, const std::filesystem::path& folder,
                                             const WindowOptions& options);

}  // namespace symnmf
