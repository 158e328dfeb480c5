#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "symnmf/analysis/factorize.hpp"
#include "symnmf/analysis/hierarchy.hpp"
#include "symnmf/kernels/elastic_net.hpp"
#include "symnmf/kernels/runtime.hpp"
#include "symnmf/series/planted.hpp"

namespace symnmf::app {

enum class Command { cluster, factor, monitor, matrix, generate, pca, regress, plan, report, info };
constexpr auto names_of(Command) {
  return std::array{"cluster", "factor",  "monitor", "matrix", "generate",
                    "pca",     "regress", "plan",    "report", "info"};
}

enum class Resource { automatic, cpu, gpu };
constexpr auto names_of(Resource) { return std::array{"auto", "cpu", "gpu"}; }

/// An option's value once flags, deck and defaults have been put together.
struct Setting {
  std::string name;
  std::variant<bool, Index, double, std::string> value;
  bool shapes_result = false;  ///< if it differs, stored work cannot be resumed
};

struct Options {
  Command command = Command::info;
  std::string input;
  std::string output;
  std::string deck;
  bool quiet = false;
  bool resume = false;

  Resource resource = Resource::automatic;
  Engine engine = Engine::automatic;
  Precision precision = Precision::automatic;
  Storage storage = Storage::automatic;

  ReadOptions read;
  PlantedOptions planted;
  /// One, except for `monitor`.
  std::vector<MeasureOptions> measures{{}};

  FactorOptions factor;
  bool cross_validate = false;
  std::string init;
  std::string truth;
  bool skip_diagonal = false;
  std::string unknown_pairs;
  bool hierarchy = false;
  HierarchyOptions tree;

  Index window = 0;
  Index stride = 0;
  bool keep_loadings = false;

  bool correlation = false;
  Index fixed_passes = 0;

  std::string factors;
  Values factor_values = Values::automatic;
  ElasticNet net;

  Index ranks = 0;
  std::string device = "auto";
  double memory_gb = 0;
  bool stored = false;
  bool json = false;

  std::vector<Setting> settings;
  std::vector<std::string> arguments;
  /// Keys of the deck that belong to other commands.
  std::vector<std::string> unused_keys;
};

/// The options, or the text that --help or --version asks for. Throws InputError.
std::variant<Options, std::string> parse_options(std::vector<std::string> arguments);

/// The settings that shape the result, as flags.
std::string result_identity(const Options& options);

}  // namespace symnmf::app
