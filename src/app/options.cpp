#include "src/app/options.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>

#include "src/app/build_info.hpp"
#include "src/app/parser.hpp"
#include "symnmf/core/error.hpp"

namespace symnmf::app {
namespace {

using enum Command;

constexpr std::array purposes{"Cluster instruments from their prices or returns",
                              "Cluster a stored symmetric matrix, dense or sparse",
                              "Cluster rolling windows, and signal structural breaks",
                              "Write the dependence matrix as HDF5",
                              "Write planted returns as HDF5",
                              "Leading principal components of returns",
                              "Exposures to cluster factors, and clusters for new instruments",
                              "Memory and time of each storage mode, without running",
                              "Turn an output folder into an HTML page and figures",
                              "Ranks, hosts, GPUs, SIMD level and library versions"};

/// A command's options as they are typed, before they are turned into Options.
class CommandLine {
 public:
  explicit CommandLine(Command command) : parser_(command, purposes[static_cast<int>(command)]) {
    o_.command = command;
    if (command == monitor) measures_ = "spearman,tpdm";
    if (command == pca) o_.factor.solver.tolerance = 1e-5;
    if (is({cluster, factor, monitor, pca, regress})) o_.output = "symnmf-out";
    declare_basics();
    if (is({cluster, monitor, matrix, plan})) declare_measure();
    if (is({cluster, factor, monitor})) declare_solver();
    if (is({cluster, factor})) declare_extras();
    declare_own();
    if (is({cluster, factor, monitor, matrix, pca, regress, plan})) declare_reading();
    if (!is({factor, report, info})) declare_planted();
    if (command != report) declare_machine();
  }

  CLI::App& app() { return parser_.app; }

  Options finish() {
    o_.settings = parser_.settings();
    o_.planted.seed = o_.factor.solver.seed;
    o_.cross_validate = k_ == "cv" && is({cluster, factor});
    if (k_ != "auto" && !o_.cross_validate) {
      const auto [end, error] = std::from_chars(k_.data(), k_.data() + k_.size(), o_.factor.k);
      if (error != std::errc() || end != k_.data() + k_.size() || o_.factor.k < 1) {
        throw InputError(fmt::format("--k must be at least 1, or auto{}, not '{}'",
                                     is({cluster, factor}) ? " or cv" : "", k_));
      }
    }
    if (o_.command == generate && o_.factor.k > 0) o_.planted.groups = o_.factor.k;
    o_.tree.max_leaves = o_.factor.k;
    finish_measures();
    check_combinations();
    return o_;
  }

 private:
  bool is(std::initializer_list<Command> commands) const {
    return std::find(commands.begin(), commands.end(), o_.command) != commands.end();
  }

  void declare_basics() {
    parser_.section("Options", false);
    const char* series = "A table, Parquet or HDF5 of prices or returns, or planted:N";
    if (is({cluster, matrix, pca, regress}))
      app().add_option("input", o_.input, series)->required()->type_name("SERIES");
    if (is({monitor}))
      app()
          .add_option("input", o_.input, std::string(series) + ", or a folder of matrices")
          ->required()
          ->type_name("SERIES");
    if (is({factor}))
      app()
          .add_option("input", o_.input, "HDF5, .npy, .dat, CSV or Matrix Market")
          ->required()
          ->type_name("MATRIX");
    if (is({report}))
      app()
          .add_option("input", o_.input, "The folder that cluster, factor or monitor wrote")
          ->required()
          ->type_name("DIR");
    if (is({plan}))
      app()
          .add_option("input", o_.input, "A series to take the size from, instead of -n")
          ->type_name("SERIES");
    if (is({cluster, factor, monitor, pca, regress}))
      parser_.text("-o,--output", o_.output, "The folder for the results")->type_name("DIR");
    if (is({matrix, generate}))
      parser_.text("-o,--output", o_.output, "The file to write")->required()->type_name("FILE.h5");
    if (is({report})) return;
    app()
        .set_config("--config", "", "A TOML deck of options; flags override it")
        ->type_name("DECK.toml");
    parser_.toggle("-q,--quiet", o_.quiet, "Print only warnings and errors");
    if (is({cluster, factor, monitor}))
      parser_.toggle("--resume", o_.resume, "Continue from what the folder holds");
    parser_.section("Options", true);
    if (is({cluster, factor}))
      parser_.text("-k,--k", k_,
                   "Clusters: a number, auto (from the spectrum) or cv (cross-validated)");
    if (is({monitor, plan}))
      parser_.text("-k,--k", k_, "Clusters: a number, or auto (from the first window)");
    if (is({pca})) parser_.text("-k,--k", k_, "Components")->required()->default_str("");
    if (is({generate})) parser_.text("-k,--k", k_, "The same as --groups")->default_str("");
    if (!is({info}))
      parser_.number("--seed", o_.factor.solver.seed, 0, 4294967295.0,
                     "Of the solver, and of planted data");
  }

  void declare_measure() {
    MeasureOptions& m = o_.measures[0];
    parser_.section("Dependence", true);
    parser_.text("--measure", measures_,
                 is({monitor}) ? "Any of spearman, pearson and tpdm, with commas between"
                               : "spearman, pearson or tpdm");
    parser_.choice("--market", m.market,
                   "What to do with the mean of all instruments (correlations)");
    parser_.choice("--transform", m.transform, "Applied to each correlation");
    parser_.number("--tail-index", m.tail_index, 0.25, 100, "The TPDM's alpha");
    parser_.number("--tail-fraction", m.tail_fraction, 1e-6, 1,
                   "The share of observations in the joint tail");
    parser_.choice("--tail-margins", m.tail_margins, "Whether the TPDM ranks losses first");
  }

  void declare_solver() {
    SolverOptions& s = o_.factor.solver;
    parser_.section("Solver", true);
    parser_.choice("--solver", s.solver, "The method");
    parser_.number("--tol", s.tolerance, 0, 1, "The stopping tolerance");
    parser_.number("--restarts", o_.factor.restarts, 1, 1000,
                   "Runs from different seeds; the lowest error is kept");
    parser_.number("--lr", s.learning_rate, 1e-30, 1e30,
                   "AdaGrad's step size; by default half the mean of the start");
    parser_.number("--phi", s.share, 1e-3, 1,
                   "The share of S that a sampled step reads; by default 0.5, or by the gap");
    parser_.number("--gap-threshold", s.gap_threshold, 0, 1e30,
                   "adaptgrow starts at phi = 1 from this gap");
    parser_.number("--crossover", s.crossover, 0, 1e12, "adaptgrow starts at phi = 1 up to this n");
    parser_.number("--l1", s.penalty.l1, 0, 1e30, "Penalty on the sum of H");
    parser_.number("--l2", s.penalty.l2, 0, 1e30, "Penalty on half the squared norm of H");
    parser_.number("--upper-bound", s.penalty.upper_bound, 1e-15, 1e30,
                   "The largest loading allowed");
    parser_.section("Solver", is({monitor}));  // a single solve may be resumed with higher limits
    parser_.number("--max-passes", s.max_passes, 3, 1e9,
                   "Products with S in a run; by default 100 for subspace");
    parser_.number("--max-iter", s.max_iterations, 1, 1e9, "Iterations in a run");
  }

  void declare_extras() {
    parser_.section("Solver", true);
    parser_.text("--init", o_.init, "A start, such as an earlier result.h5:/H")->type_name("FILE");
    parser_.toggle("--skip-diagonal", o_.skip_diagonal, "Leave the diagonal out of the fit");
    parser_
        .text("--unknown-pairs", o_.unknown_pairs,
              "A CSV of pairs of instruments to leave out of the fit")
        ->type_name("FILE");
    parser_.section("Hierarchy", true);
    parser_.toggle("--hierarchy", o_.hierarchy,
                   "Split in two, again and again; --k then limits the leaves");
    parser_.number("--min-size", o_.tree.min_size, 2, 1e9, "Of either side of a split");
    parser_.number("--min-separation", o_.tree.min_separation, 0, 1,
                   "1 - dependence across a split / within its sides");
    parser_.section("Options", false);
    parser_
        .text("--truth", o_.truth, "Known groups to score against: ticker,group rows, HDF5 or .npy")
        ->type_name("FILE");
  }

  void declare_own() {
    parser_.section("Options", true);
    if (is({monitor})) {
      parser_.number("--window", o_.window, 1, 4e6,
                     "Observations in a window; by default 250, or 2000 for planted data");
      parser_.number("--stride", o_.stride, 1, 4e6,
                     "Observations between windows; by default a fiftieth of the window");
      parser_.toggle("--loadings", o_.keep_loadings, "Keep every window's loadings");
    } else if (is({pca})) {
      parser_.toggle("--correlation", o_.correlation,
                     "Of the correlation rather than the covariance");
      parser_.number("--tol", o_.factor.solver.tolerance, 0, 1,
                     "On each eigenpair's relative residual");
      parser_.number("--max-passes", o_.factor.solver.max_passes, 3, 1e9,
                     "Products with the covariance; by default 100");
      parser_.number("--passes", o_.fixed_passes, 2, 1000,
                     "Take so many randomized passes, whatever the residual");
    } else if (is({regress})) {
      parser_
          .text("--factors", o_.factors,
                "The folder of a `cluster` run, or a file of factor prices or returns")
          ->required()
          ->type_name("PATH");
      parser_.choice("--factor-values", o_.factor_values,
                     "What the numbers in a file of factors are");
      parser_.number("--alpha", o_.net.alpha, 0, 1e30,
                     "The elastic net's penalty; 0 is least squares");
      parser_.number("--l1-ratio", o_.net.l1_ratio, 0, 1, "0 is ridge, 1 is the lasso");
    } else if (is({plan})) {
      parser_.number("-n,--n", o_.planted.instruments, 1, 1e8, "Instruments");
      parser_.number("--ranks", o_.ranks, 1, 1e6, "By default those of this job");
      parser_.text("--device", o_.device, "Each rank's device; auto is this one")
          ->check(CLI::IsMember({"auto", "cpu", "h100", "gb200"}));
      parser_.number("--memory", o_.memory_gb, 1e-3, 1e6,
                     "GB for each rank; by default the device's");
      parser_.toggle("--stored", o_.stored, "Plan `factor` rather than `cluster`");
      parser_.toggle("--json", o_.json, "Print JSON");
    } else if (is({generate})) {
      parser_.number("-n,--n", o_.planted.instruments, 1, 1e8, "Instruments")
          ->required()
          ->default_str("");
    }
  }

  void declare_reading() {
    ReadOptions& r = o_.read;
    parser_.section("Reading the input", false);
    parser_.choice("--decimal", r.decimal, "The decimal mark");
    if (is({factor})) return;
    parser_.choice("--values", r.values, "What the numbers are");
    parser_.choice("--layout", r.layout, "What the rows and columns are");
    parser_.choice("--date-order", r.date_order, "For dates such as 01/02/2024");
    parser_.choice("--return-type", r.return_type, "Of returns made from prices");
    parser_.choice("--splits", r.splits,
                   "Whether a price jump like an unadjusted split is only named, or made a gap");
    parser_.text("--date-column", r.date_column, "The column of dates");
    parser_.text("--ticker-column", r.ticker_column, "The column of tickers");
    parser_.text("--value-column", r.value_column,
                 "The column of values in a long table, or the field in a wide one");
  }

  void declare_planted() {
    parser_.section("Planted data", false);
    parser_.choice("--model", o_.planted.model, "The model");
    parser_.number("--groups", o_.planted.groups, 1, 10000, "Planted groups");
    parser_.number("-T,--observations", o_.planted.observations, 3, 4e6,
                   "By default 2000; 11960 for monitor; 40000 for mixing");
  }

  void declare_machine() {
    parser_.section("Machine", false);
    if (is({cluster, factor, monitor, plan}))
      parser_.choice("--storage", o_.storage, "How S is held");
    parser_.choice("--resource", o_.resource,
                   "Overrides SYMNMF_RESOURCE, which overrides the deck");
    parser_.choice("--engine", o_.engine, "What runs matrix products");
    parser_.choice("--precision", o_.precision, "Of a GPU's products");
  }

  void finish_measures() {
    const MeasureOptions common = o_.measures[0];
    const auto words = names_of(common.measure);
    o_.measures.clear();
    std::set<std::string> seen;
    for (std::string word : CLI::detail::split(measures_, ',')) {
      const auto* const found = std::find(words.begin(), words.end(), CLI::detail::trim(word));
      if (found == words.end())
        throw InputError("--measure takes spearman, pearson or tpdm, not '" + word + "'");
      if (seen.insert(word).second)
        o_.measures.emplace_back(common).measure = static_cast<Measure>(found - words.begin());
    }
    if (o_.measures.size() > 1 && !is({monitor}))
      throw InputError("only `monitor` takes several measures");
  }

  void check_combinations() const {
    const SolverOptions& s = o_.factor.solver;
    const bool penalised =
        s.penalty.l1 > 0 || s.penalty.l2 > 0 || std::isfinite(s.penalty.upper_bound);
    const bool masked = o_.skip_diagonal || !o_.unknown_pairs.empty();
    if (s.solver == Solver::kmeans && (penalised || masked)) {
      throw InputError(
          "--solver kmeans has no loadings to penalise or bound, and cannot leave entries out");
    }
    if (o_.hierarchy &&
        (o_.cross_validate || masked || penalised || !o_.init.empty() || o_.factor.restarts > 1)) {
      throw InputError(
          "--hierarchy does not go with --k cv, --init, --restarts, penalties or entries left out");
    }
    if (o_.cross_validate && !o_.init.empty())
      throw InputError("--init fixes the rank, so it does not go with --k cv");
    if (is({pca}) && o_.factor.k == 0) throw InputError("pca needs --k, the number of components");
  }

  Parser parser_;
  Options o_;
  std::string k_ = "auto";
  std::string measures_ = "spearman";
};

/// One deck can serve several commands, so a key is an error only if no command knows it.
class DeckReader : public CLI::ConfigTOML {
 public:
  DeckReader(Command command, const CLI::App& app, std::vector<std::string>& unused)
      : command_(command), app_(app), unused_(unused) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::vector<CLI::ConfigItem> items;
    for (CLI::ConfigItem item : CLI::ConfigTOML::from_config(input)) {
      if (item.name == "++" || item.name == "--") continue;  // CLI11's marks around a section
      const std::string key = item.fullname();
      std::replace(item.name.begin(), item.name.end(), '_', '-');
      const auto knows = [&](const CLI::App& app) {
        return item.parents.empty() && item.name != "config" &&
               (app.get_option_no_throw("--" + item.name) != nullptr ||
                (item.name == "input" && app.get_option_no_throw("input") != nullptr));
      };
      if (knows(app_)) {
        if (item.inputs.size() > 1) item.inputs = {CLI::detail::join(item.inputs, ",")};
        // To `generate`, a deck's k is the rank to solve at, not the number of groups.
        if (command_ != generate || item.name != "k") items.push_back(item);
        continue;
      }
      bool known = false;
      for (std::size_t c = 0; c < purposes.size() && !known; ++c)
        known = knows(CommandLine(static_cast<Command>(c)).app());
      if (!known) throw InputError(fmt::format("the deck has the unknown key '{}'", key));
      unused_.push_back(key);
    }
    return items;
  }

 private:
  Command command_;
  const CLI::App& app_;
  std::vector<std::string>& unused_;
};

std::string overview() {
  std::string text =
      "Clusters financial instruments by symmetric NMF of their dependence matrix.\n"
      "Usage: [mpiexec -n RANKS] symnmf COMMAND [OPTIONS]\n\nCommands:\n";
  for (std::size_t c = 0; c < purposes.size(); ++c)
    text += fmt::format("  {:<10}{}\n", names_of(info)[c], purposes[c]);
  return text +
         "\nTry: symnmf cluster planted:2000 -o out\nMore: symnmf COMMAND --help, symnmf "
         "--version\n";
}

}  // namespace

std::variant<Options, std::string> parse_options(std::vector<std::string> arguments) {
  if (arguments.empty()) throw InputError("no command given\n\n" + overview());
  if (arguments[0] == "--help" || arguments[0] == "-h" || arguments[0] == "help") return overview();
  const std::string version =
      fmt::format("symnmf {} ({})", build_info().version, build_info().commit);
  if (arguments[0] == "--version") return version + "\n";
  const auto words = names_of(info);
  const auto* const found = std::find(words.begin(), words.end(), arguments[0]);
  if (found == words.end())
    throw InputError(fmt::format("'{}' is not a command; see symnmf --help", arguments[0]));
  const auto command = static_cast<Command>(found - words.begin());

  CommandLine line(command);
  std::vector<std::string> unused;
  line.app().config_formatter(std::make_shared<DeckReader>(command, line.app(), unused));
  line.app().set_version_flag("--version", version)->group("Options");
  std::vector<std::string> reversed(arguments.rbegin(), arguments.rend() - 1);
  // As the first flag, the environment loses to a real one and beats the deck.
  const char* resource = std::getenv("SYMNMF_RESOURCE");
  if (resource != nullptr && *resource != '\0' && command != report) {
    const auto allowed = names_of(Resource());
    if (std::find(allowed.begin(), allowed.end(), std::string(resource)) == allowed.end()) {
      throw InputError(fmt::format("SYMNMF_RESOURCE must be auto, cpu or gpu, not '{}'", resource));
    }
    reversed.push_back(std::string("--resource=") + resource);
  }
  try {
    line.app().parse(reversed);
  } catch (const CLI::CallForHelp&) {
    return line.app().help();
  } catch (const CLI::CallForVersion&) {
    return version + "\n";
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{} (see symnmf {} --help)", error.what(), name_of(command)));
  }
  Options options = line.finish();
  const CLI::Option* deck = line.app().get_config_ptr();
  if (deck != nullptr && deck->count() > 0) options.deck = deck->as<std::string>();
  options.arguments = std::move(arguments);
  options.unused_keys = std::move(unused);
  return options;
}

std::string result_identity(const Options& options) {
  // Only what differs from the defaults, so that a release with new options can resume an older
  // run.
  const std::vector<Setting> defaults = CommandLine(options.command).finish().settings;
  std::string text;
  for (std::size_t i = 0; i < options.settings.size(); ++i) {
    const Setting& setting = options.settings[i];
    if (!setting.shapes_result || setting.value == defaults[i].value) continue;
    text +=
        std::visit([&](const auto& value) { return fmt::format(" --{}={}", setting.name, value); },
                   setting.value);
  }
  return "[" + name_of(options.command) + text + "]";
}

}  // namespace symnmf::app
