#pragma once

// The options of each task. A field has the meaning and the default of the flag in
// docs/commands.md, except that no folder is written unless `output` names one. The comment beside
// a std::optional says what applies while it is unset.

#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "symnmf/choices.hpp"
#include "symnmf/input.hpp"

namespace symnmf {

struct Result;

inline constexpr Index automatic_k = 0;
inline constexpr Index cross_validated_k = -1;
/// The finest level that the data support, for `cluster`, `factor` and `risk`.
inline constexpr Index finest_k = -2;

/// What `cluster` and `factor` share. Text is a path, and none if empty. What is given in memory is
/// whole on every rank; an instrument without a name goes by its number.
struct FitOptions {
  Index restarts = 1;
  /// An n × k start. With names, rows are matched by them, and an instrument it lacks starts at 0.
  std::variant<std::string, HostMatrix> init = {};
  bool skip_diagonal = false;
  std::variant<std::string, std::vector<std::pair<std::string, std::string>>> unknown_pairs = {};
  bool hierarchy = false;
  HierarchyOptions tree = {};  ///< k, if given, sets its max_leaves
  std::variant<std::string, std::map<std::string, std::string>> truth = {};  ///< groups by name
  double checkpoint_interval = 300;  ///< seconds, where there is an output folder
  /// The labels that go with the rows of an `init` in memory, for `inertia`. A result file has its
  /// own.
  std::vector<int> init_labels = {};
  std::optional<double> inertia = {};  ///< 2.2/√days on a series, and none on a matrix
};

struct ClusterTask {
  Index k = automatic_k;
  MeasureOptions measure = {};
  SolverOptions solver = {};
  FitOptions fit = {};
  Storage storage = Storage::automatic;
  ReadOptions read = {};
  PlantedOptions planted = {};
  std::string output = {};  ///< a folder for the results, a checkpoint and a streamed matrix
  bool resume = false;
  Index resamples = 0;                  ///< refits behind each label's confidence
  std::optional<Index> landmarks = {};  ///< 64 for each cluster, with sampled storage
};

/// The path of a table of holdings, or amounts by name.
using Weights = std::variant<std::string, std::map<std::string, double>>;

/// What `risk` and `portfolio` can be asked about holdings.
struct PortfolioOptions {
  Weights benchmark = {};          ///< text may also be one ticker
  std::optional<double> nav = {};  ///< shares and money are not divided, so their risk is in money
  Index forecast_days = 1;
  std::string scenarios = {};  ///< FROM:TO, with commas between several
  std::string shocks = {};     ///< FACTOR=RETURN, likewise
  std::string group_by = {};   ///< the path of a table of tickers and groups
};

struct RiskTask {
  ClusterTask run = {};
  Weights portfolio = {};
  double half_life = 120;            ///< in observations; 0 weighs all alike
  std::optional<double> level = {};  ///< value at risk is at 0.99, if there are enough days
  bool backtest = false;
  PortfolioOptions options = {};
};

struct PortfolioTask {
  std::variant<std::string, const Result*> model = {};  ///< a `risk` run's folder, or its result
  PortfolioOptions options = {};
  std::optional<double> level = {};  ///< as in RiskTask
  Decimal decimal = Decimal::automatic;
  std::string encoding = {};
  std::string output = {};
};

struct AssignTask {
  std::variant<std::string, const Result*> to = {};  ///< a `cluster` run's folder, or its result
  ReadOptions read = {};
  PlantedOptions planted = {};
  std::string output = {};
};

struct FactorTask {
  Index k = automatic_k;
  SolverOptions solver = {};
  FitOptions fit = {};
  Storage storage = Storage::automatic;
  Decimal decimal = Decimal::automatic;
  std::string output = {};
  bool resume = false;
  std::optional<Index> landmarks = {};  ///< as in ClusterTask
  MatrixKind matrix = MatrixKind::automatic;
  std::string encoding = {};
};

enum class MembershipRule { moves, stability };
constexpr auto names_of(MembershipRule) { return std::array{"moves", "stability"}; }

struct MonitorTask {
  Index k = automatic_k;
  std::optional<Index> window = {};  ///< 250 observations, or 2,000 of planted data
  std::optional<Index> stride = {};  ///< a fiftieth of the window
  std::vector<Measure> measures = {Measure::spearman,
                                   Measure::losses};  ///< or those that are resumed
  MeasureOptions measure = {};                        ///< all else about each of `measures`
  SolverOptions solver = {};
  Index restarts = 1;
  bool keep_loadings = false;
  Storage storage = Storage::automatic;
  ReadOptions read = {};
  PlantedOptions planted = {};
  std::string output = {};
  bool resume = false;
  double false_alarm_rate = 0.005;  ///< for each window and alarm
  MembershipRule membership_rule = MembershipRule::moves;
  std::optional<Index> landmarks = {};                                       ///< as in ClusterTask
  std::optional<double> inertia = {};                                        ///< 2.2/√window
  std::variant<std::string, std::map<std::string, std::string>> truth = {};  ///< groups by name
};

struct PcaTask {
  Index k = 0;  ///< must be given
  bool correlation = false;
  double tolerance = 1e-5;
  std::optional<Index> max_passes = {};    ///< 100
  std::optional<Index> fixed_passes = {};  ///< as many as the tolerance needs
  std::uint64_t seed = 0;
  ReadOptions read = {};
  PlantedOptions planted = {};
  std::string output = {};
  bool covariance = false;  ///< also gives the n × n matrix
};

/// Pairs are for W and for H. A matrix in memory is given as the input is.
struct NmfTask {
  Index k = 0;  ///< a number or cross_validated_k, unless `init` or `hierarchy` settles it
  Loss loss = Loss::mse;
  std::optional<double> huber_delta = {};  ///< a quarter of the positive entries' geometric mean
  double tolerance = 1e-5;
  Index max_iterations = 500;
  std::uint64_t seed = 0;
  std::array<FactorPenalty, 2> penalties = {};
  std::array<Input, 2> graphs = {};
  Input mask = {};  ///< "zeros", a table of pairs, or a matrix that is not zero where A is missing
  Input init = {};  ///< a k × n start for H
  bool hold_h = false;
  bool hierarchy = false;
  HierarchyOptions tree = {};  ///< k, if given, sets its max_leaves
  Storage storage = Storage::automatic;
  Decimal decimal = Decimal::automatic;
  std::string output = {};
  bool resume = false;
  double checkpoint_interval = 300;
  std::string encoding = {};
  std::optional<double> tweedie_power = {};  ///< 1.5
  Index restarts = 1;
};

enum class SvdMethod { krylov, randomized };
constexpr auto names_of(SvdMethod) { return std::array{"krylov", "randomized"}; }

struct SvdTask {
  Index k = 0;  ///< must be given
  SvdMethod method = SvdMethod::krylov;
  bool center = false;  ///< each column's mean is taken out
  double tolerance = 1e-4;
  std::optional<Index> max_passes = {};  ///< 300, or 6 for `randomized`
  std::uint64_t seed = 0;
  Storage storage = Storage::automatic;
  Decimal decimal = Decimal::automatic;
  std::string output = {};
  std::string encoding = {};
};

/// What becomes of a risk-free rate among the factors, such as French's RF.
enum class RiskFree { ask, subtract, ignore };
constexpr auto names_of(RiskFree) { return std::array{"auto", "subtract", "ignore"}; }

struct RegressTask {
  /// A file, the folder of a `cluster` run, a whole panel on every rank, or such a run's result.
  std::variant<std::string, HostPanel, const Result*> factors = {};
  Values factor_values = Values::automatic;
  ElasticNet net = {};
  ReadOptions read = {};
  PlantedOptions planted = {};
  std::string output = {};
  RiskFree risk_free = RiskFree::ask;
};

struct MatrixTask {
  MeasureOptions measure = {};
  ReadOptions read = {};
  PlantedOptions planted = {};
  std::string output = {};  ///< an HDF5 file, which then takes the matrix instead of the result
};

struct GenerateTask {
  PlantedOptions planted = {};
  std::string output = {};  ///< an HDF5 file, which then takes the returns instead of the result
};

enum class PlannedDevice { automatic, cpu, h100, gb200 };
constexpr auto names_of(PlannedDevice) { return std::array{"auto", "cpu", "h100", "gb200"}; }

struct PlanTask {
  ClusterTask run = {};             ///< without an input, its `planted` gives the size
  bool stored = false;              ///< plan `factor` instead
  std::optional<Index> ranks = {};  ///< those of the context
  PlannedDevice device = PlannedDevice::automatic;
  std::optional<double> memory_gb = {};  ///< each rank has its device's memory
  std::optional<Index> columns = {};     ///< the plan is for clustering, and not for `nmf`
  std::optional<double> nonzeros = {};   ///< the matrix of `nmf` is dense
  Loss loss = Loss::mse;
};

}  // namespace symnmf
