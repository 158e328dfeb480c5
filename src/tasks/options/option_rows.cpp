#include <fmt/format.h>

#include <charconv>
#include <map>
#include <sstream>

#include "src/core/cores.hpp"
#include "src/core/phrase.hpp"
#include "src/io/table/cells.hpp"
#include "src/tasks/options/option.hpp"

namespace symnmf {
namespace {

void folder_rows(OptionTable& t, std::string& output, bool* resume = nullptr) {
  t.section("Options", false);
  t.text("output", output, "DIR", "The folder for the results").letter = 'o';
  if (resume != nullptr)
    t.toggle("resume", *resume, "Continue the work that is stored in the output folder");
  t.section("Options", true);
}

void file_row(OptionTable& t, std::string& output) {
  t.section("Options", false);
  t.text("output", output, "FILE.h5", "The file to write").letter = 'o';
  t.section("Options", true);
}

using RankWords = std::map<std::string, Index>;
const RankWords only_auto{{"auto", automatic_k}};
const RankWords auto_or_cv{{"auto", automatic_k}, {"cv", cross_validated_k}};
const RankWords any_level{{"auto", automatic_k}, {"cv", cross_validated_k}, {"finest", finest_k}};

Option& rank_row(OptionTable& t, Index& k, const RankWords& words, const char* help) {
  const auto get = [&k] {
    const auto word = std::ranges::find(any_level, k, &RankWords::value_type::second);
    return word == any_level.end() ? std::to_string(k) : word->first;
  };
  const auto set = [&k, &words](const std::string& text) {
    if (words.contains(text)) {
      k = words.at(text);
      return;
    }
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), k);
    if (error == std::errc() && end == text.data() + text.size() && k >= 1) return;
    std::string others;
    for (const auto& [word, value] : words) others += (others.empty() ? "" : " or ") + word;
    throw InputError(phrase("<--k> must be at least 1, or {}, not '{}'", others, text));
  };
  return t.add(
      {.name = "k", .help = help, .get = get, .set = set, .placeholder = "K", .letter = 'k'});
}

constexpr const char* rank_help =
    "The number of clusters, or auto (the broad level), finest, or cv (cross-validated)";

/// One flag seeds both, where there are two.
void seed_row(OptionTable& t, std::uint64_t& seed, PlantedOptions* planted = nullptr) {
  Option& row =
      t.number("seed", seed, 0, 4294967295.0, "The random seed of the solver and of planted data");
  if (planted == nullptr) return;
  row.set = [set = row.set, &seed, planted](const std::string& text) {
    set(text);
    planted->seed = seed;
  };
}

void measures_row(OptionTable& t, std::vector<Measure>& measures) {
  const auto get = [&measures] {
    std::string text;
    for (const Measure measure : measures) text += (text.empty() ? "" : ",") + name_of(measure);
    return text;
  };
  const auto set = [&measures](const std::string& text) {
    const auto words = names_of(Measure());
    std::istringstream list(text.ends_with(',') ? text : text + ",");
    measures.clear();
    for (std::string word; std::getline(list, word, ',');) {
      const auto measure = static_cast<Measure>(
          parse_choice("measure", std::string(trimmed(word)), {words.begin(), words.end()}));
      if (std::count(measures.begin(), measures.end(), measure) == 0) measures.push_back(measure);
    }
  };
  t.add({"measure",
         fmt::format("The measures of dependence: any of {}, separated by commas",
                     fmt::join(names_of(Measure()), ", ")),
         get, set, "LIST"});
}

void measure_rows(OptionTable& t, MeasureOptions& m, std::vector<Measure>* several = nullptr) {
  t.section("Dependence", true);
  if (several != nullptr) {
    measures_row(t, *several);
  } else {
    t.choice("measure", m.measure, "The measure of dependence");
  }
  t.choice("market", m.market,
           "Whether the mean return of all instruments is removed before correlating");
  t.choice(
      "transform", m.transform,
      "The function applied to each correlation; neighbours keeps only each instrument's largest");
  t.number(
      "neighbours", m.neighbours, 1, 250,
      "The size N of the neighbour graph: the r-th nearest has weight exp(-r/N), up to r = 4N");
  t.number("tail-index", m.tail_index, 0.25, 100,
           "The tail index alpha of the tail pairwise dependence matrix (TPDM)");
  t.number("tail-fraction", m.tail_fraction, 1e-6, 1,
           "The share of observations that the TPDM counts as the joint tail");
  t.choice("tail-margins", m.tail_margins, "Whether the TPDM ranks losses first");
}

/// A single solve may be resumed with higher limits; a monitor may not.
void solver_rows(OptionTable& t, SolverOptions& s, Index& restarts, bool limits_shape_result) {
  t.section("Solver", true);
  t.choice("solver", s.solver, "The method that fits the loadings");
  t.number("tol", s.tolerance, 0, 1, "The stopping tolerance");
  t.number("restarts", restarts, 1, 1000,
           "The number of runs from different seeds, of which the lowest error is kept");
  t.number("lr", s.learning_rate, 1e-30, 1e30,
           "AdaGrad's step size; by default half the mean of the start");
  t.number(
      "phi", s.share, 1e-3, 1,
      "The share of the matrix that a stochastic step reads; by default 0.5, or chosen by the gap");
  t.number("gap-threshold", s.gap_threshold, 0, 1e30,
           "The spectral gap from which adaptgrow starts with full steps");
  t.number("crossover", s.crossover, 0, 1e12,
           "The number of instruments up to which adaptgrow starts with full steps");
  t.number("l1", s.penalty.l1, 0, 1e30, "The penalty on the sum of the loadings");
  t.number("l2", s.penalty.l2, 0, 1e30, "The penalty on half the squared norm of the loadings");
  t.number("upper-bound", s.penalty.upper_bound, 1e-15, 1e30, "The largest loading allowed");
  t.section("Solver", limits_shape_result);
  t.number("max-passes", s.max_passes, 3, 1e9,
           "The limit on passes over the matrix; by default 100 for subspace, or more if they are "
           "cheap");
  t.number("max-iter", s.max_iterations, 1, 1e9, "The limit on iterations");
}

void hierarchy_rows(OptionTable& t, bool& hierarchy, HierarchyOptions& tree,
                    const char* separation) {
  t.section("Hierarchy", true);
  t.toggle("hierarchy", hierarchy, "Split recursively in two; k then limits the number of leaves");
  t.number("min-size", tree.min_size, 2, 1e9, "The least size of either side of a split");
  t.number("min-separation", tree.min_separation, 0, 1, separation);
}

/// One value for both sides of an NMF, or `W,H`, where a side that is left blank keeps its default.
Option& pair_row(OptionTable& t, const OptionValue& usual,
                 const std::function<void(OptionTable&, int)>& add_side) {
  OptionTable sides;
  for (const int side : {0, 1}) add_side(sides, side);
  const auto get = [rows = sides.rows, usual] {
    const auto text = [&](int side) { return rows[side].get() == usual ? "" : rows[side].text(); };
    return text(0) == text(1) ? text(0) : text(0) + "," + text(1);
  };
  const auto set = [rows = sides.rows](const std::string& text) {
    const std::size_t comma = text.find(',');
    const std::array parts{text.substr(0, comma), text.substr(comma + 1)};
    for (const int side : {0, 1}) {
      if (!parts[side].empty()) rows[side].set(parts[side]);
    }
  };
  return t.add({sides.rows[0].name, sides.rows[0].help, get, set, sides.rows[0].placeholder});
}

void inertia_row(OptionTable& t, std::optional<double>& lead) {
  t.number("inertia", lead, 0, 2,
           "How much closer another cluster must be to change an earlier label; by default "
           "2.2/sqrt(days)",
           -1)
      .shapes_result = false;
}

void fit_rows(OptionTable& t, SolverOptions& solver, FitOptions& f) {
  solver_rows(t, solver, f.restarts, false);
  t.section("Solver", true);
  t.path("init", f.init, "Loadings to start from, such as an earlier result.h5");
  inertia_row(t, f.inertia);
  t.toggle("skip-diagonal", f.skip_diagonal, "Leave the diagonal out of the fit");
  t.path("unknown-pairs", f.unknown_pairs,
         "A table of pairs of instruments to leave out of the fit");
  hierarchy_rows(
      t, f.hierarchy, f.tree,
      "The least separation of a split: 1 - mean dependence across it / within its sides");
  t.section("Options", false);
  t.path(
      "truth", f.truth,
      "Known groups, which name and score the clusters: a table of ticker and group, HDF5 or .npy");
  t.number("checkpoint-interval", f.checkpoint_interval, 0, 1e9, "The seconds between checkpoints");
}

void text_rows(OptionTable& t, Decimal& decimal, std::string& encoding) {
  t.section("Reading the input", false);
  t.choice("decimal", decimal, "The decimal mark");
  t.text("encoding", encoding, "NAME",
         "The encoding of text that is not UTF-8, such as gbk, cp1252 or utf-16");
}

template <class Task>
void rectangle_rows(OptionTable& t, Task& task) {
  text_rows(t, task.decimal, task.encoding);
  t.section("Machine", false);
  t.choice("storage", task.storage,
           "How the matrix is held: rows keeps it in memory, and stream reads it on each pass");
}

void planted_rows(OptionTable& t, PlantedOptions& p) {
  t.section("Planted data", false);
  t.choice("model", p.model, "The model that generates planted data");
  t.number("groups", p.groups, 1, 10000, "The number of planted groups");
  t.number("observations", p.observations, 3, 4e6,
           "The number of planted returns; by default 2000, 11960 for monitor and 40000 for mixing")
      .letter = 'T';
}

void series_rows(OptionTable& t, ReadOptions& r, PlantedOptions& planted) {
  text_rows(t, r.decimal, r.encoding);
  t.choice("values", r.values, "Whether the numbers are prices, returns or percent returns");
  t.choice("layout", r.layout, "What the rows and columns of the table stand for");
  t.choice("date-order", r.date_order, "The order of day and month in dates such as 01/02/2024");
  t.choice(
      "return-type", r.return_type,
      "How prices become returns; difference is for yields, spreads and back-adjusted futures");
  t.choice("splits", r.splits,
           "auto divides out splits if the file shows itself unadjusted; repair says that it is, "
           "mask makes them gaps, and warn only names them");
  t.text("date-column", r.date_column, "TEXT",
         "The column of dates, by its heading or its number from 1");
  t.text("ticker-column", r.ticker_column, "TEXT", "The column of tickers");
  t.text("value-column", r.value_column, "TEXT",
         "The column of values in a long table, or the field in a wide one");
  t.text("where", r.where, "COLUMN=VALUE", "Read only such rows; commas join several");
  t.number("horizon", r.horizon, 1, 1000, "The number of days that are compounded into one return");
  planted_rows(t, planted);
}

template <class Task>
void storage_rows(OptionTable& t, Task& task) {
  t.section("Machine", false);
  t.choice("storage", task.storage,
           "How the dependence matrix is held; every mode but sampled is exact");
  t.section("Machine", true);
  t.number("landmarks", task.landmarks, 16, 65536,
           "The number of instruments that sampled storage solves on; by default 64 a cluster, or "
           "32 in a monitor");
}

void cluster_rows(OptionTable& t, ClusterTask& task) {
  rank_row(t, task.k, any_level, rank_help);
  seed_row(t, task.solver.seed, &task.planted);
  measure_rows(t, task.measure);
  fit_rows(t, task.solver, task.fit);
  t.number("resamples", task.resamples, 0, 1000,
           "The number of refits on random thirds of the days, which give each label a confidence; "
           "try 24");
  series_rows(t, task.read, task.planted);
  storage_rows(t, task);
}

void portfolio_rows(OptionTable& t, PortfolioOptions& p, std::optional<double>& level) {
  t.section("The portfolio", false);
  t.number("level", level, 0.5, 0.9999,
           "The confidence level of value at risk and expected shortfall; by default 0.99");
  t.path("benchmark", p.benchmark,
         "The benchmark for tracking error and beta: a table of weights, or one ticker");
  t.number("nav", p.nav, 1e-9, 1e18,
           "The net asset value, by which holdings in shares or money are divided");
  t.number("forecast-days", p.forecast_days, 1, 2520, "The horizon of the forecast, in days");
  t.text("scenario", p.scenarios, "FROM:TO",
         "Dates over which today's holdings are replayed; there may be several")
      .repeats = true;
  t.text("shock", p.shocks, "FACTOR=RETURN",
         "One factor's return, with the others at their expected values; there may be several")
      .repeats = true;
  t.text("group-by", p.group_by, "PATH",
         "A table of tickers and groups, by which the risk is broken down");
}

}  // namespace

void add_rows(OptionTable& t, PortfolioTask& task) {
  folder_rows(t, task.output);
  t.path("model", task.model, "The folder of a `risk` run").required = true;
  portfolio_rows(t, task.options, task.level);
  text_rows(t, task.decimal, task.encoding);
}

void add_rows(OptionTable& t, ClusterTask& task) {
  folder_rows(t, task.output, &task.resume);
  cluster_rows(t, task);
}

void add_rows(OptionTable& t, RiskTask& task) {
  t.section("Options", false);
  t.path("portfolio", task.portfolio,
         "Holdings in weights, money or shares, whose risk is broken down");
  t.number("half-life", task.half_life, 0, 1e9,
           "The age in days at which a return has half its weight; 0 weighs all days alike");
  t.toggle("backtest", task.backtest,
           "Walk forward through the input, and score the forecasts by year");
  portfolio_rows(t, task.options, task.level);
  add_rows(t, task.run);
}

void add_rows(OptionTable& t, AssignTask& task) {
  folder_rows(t, task.output);
  seed_row(t, task.planted.seed);
  t.path("to", task.to, "The folder of a `cluster` or `risk` run").required = true;
  series_rows(t, task.read, task.planted);
}

void add_rows(OptionTable& t, FactorTask& task) {
  folder_rows(t, task.output, &task.resume);
  rank_row(t, task.k, any_level, rank_help);
  seed_row(t, task.solver.seed);
  fit_rows(t, task.solver, task.fit);
  text_rows(t, task.decimal, task.encoding);
  t.choice("matrix", task.matrix, "What the matrix holds; a covariance or a distance is converted");
  storage_rows(t, task);
}

void add_rows(OptionTable& t, MonitorTask& task) {
  folder_rows(t, task.output, &task.resume);
  rank_row(t, task.k, only_auto,
           "The number of clusters, or auto to estimate it from the days so far");
  seed_row(t, task.solver.seed, &task.planted);
  measure_rows(t, task.measure, &task.measures);
  solver_rows(t, task.solver, task.restarts, true);
  t.section("Options", true);
  t.number("window", task.window, 1, 4e6,
           "The observations in a window; by default 250, or 2000 for planted data");
  t.number("stride", task.stride, 1, 4e6,
           "The observations between windows; by default a fiftieth of the window");
  t.toggle("loadings", task.keep_loadings, "Keep every window's loadings");
  inertia_row(t, task.inertia);
  t.section("Alarms", false);
  t.path("truth", task.truth, "A table of tickers and groups, which names the clusters");
  t.number("false-alarm-rate", task.false_alarm_rate, 1e-9, 0.2,
           "The chance of a false alarm, for each window and kind of alarm");
  t.choice("membership-rule", task.membership_rule,
           "The test for changed membership: moves counts instruments, and stability is the "
           "published rule");
  series_rows(t, task.read, task.planted);
  storage_rows(t, task);
}

void add_rows(OptionTable& t, PcaTask& task) {
  folder_rows(t, task.output);
  rank_row(t, task.k, only_auto, "The number of components").required = true;
  seed_row(t, task.seed, &task.planted);
  t.toggle("correlation", task.correlation, "Use the correlation instead of the covariance");
  t.number("tol", task.tolerance, 0, 1, "The tolerance on each eigenpair's relative residual");
  t.number("max-passes", task.max_passes, 3, 1e9,
           "The limit on products with the covariance; by default 100");
  t.number("passes", task.fixed_passes, 2, 1000,
           "A fixed number of randomized passes, taken whatever the residual");
  t.toggle("covariance", task.covariance, "Also write the n x n matrix");
  series_rows(t, task.read, task.planted);
}

void add_rows(OptionTable& t, NmfTask& task) {
  folder_rows(t, task.output, &task.resume);
  rank_row(t, task.k, auto_or_cv, "The number of factors, or cv to cross-validate it");
  t.number("seed", task.seed, 0, 4294967295.0,
           "The random seed of the start, and of the entries that cv hides");
  t.choice("loss", task.loss,
           "The loss: squared, robust or absolute error, or the likelihood of a distribution");
  t.number("huber-delta", task.huber_delta, 1e-15, 1e15,
           "The error at which Huber's loss turns linear; by default a quarter of the positive "
           "entries' geometric mean");
  // A checkpoint records the power itself, and only under that loss.
  t.number("tweedie-power", task.tweedie_power, 1, 3,
           "The power of the mean to which the Tweedie variance is proportional; by default 1.5")
      .shapes_result = false;
  t.number("restarts", task.restarts, 1, 1000,
           "The number of fits from different starts; the best is kept, with the stability of its "
           "factors")
      .shapes_result = false;
  t.path("mask", task.mask,
         "Entries to leave out: zeros, a CSV of row,column pairs, or a matrix of flags");
  t.path("init", task.init, "A start for H, such as an earlier result.h5:/H");
  t.toggle("hold-h", task.hold_h, "Keep the starting H, and find only W");
  t.section("Penalties: one value for both sides, or W,H", true);
  const auto penalty = [&](const char* name, double FactorPenalty::*field, double least,
                           const char* help) {
    pair_row(t, FactorPenalty().*field, [&](OptionTable& sides, int side) {
      sides.number(name, task.penalties[side].*field, least, 1e30, help);
    });
  };
  penalty("l1", &FactorPenalty::l1, 0, "The penalty on the sum of the entries");
  penalty("l2", &FactorPenalty::l2, 0, "The penalty on half the sum of the squared entries");
  penalty("l21", &FactorPenalty::l21, 0,
          "The penalty on the sum of the factors' lengths, which removes whole factors");
  penalty("angular", &FactorPenalty::angular, 0,
          "The penalty on the sum of the cosines between factors");
  pair_row(t, std::string(), [&](OptionTable& sides, int side) {
    sides.path("graph", task.graphs[side], "Links between rows or columns that should load alike");
  });
  penalty("graph-weight", &FactorPenalty::graph_weight, 0,
          "The penalty on half the graph's Laplacian form; by default 1");
  penalty("upper-bound", &FactorPenalty::upper_bound, 1e-15, "The largest entry allowed");
  hierarchy_rows(t, task.hierarchy, task.tree,
                 "The least separation of a split: 1 - the cosine of the two sides' mean rows");
  t.section("Solver", false);
  t.number("tol", task.tolerance, 0, 1,
           "The tolerance on the objective's relative change; 0 runs every iteration");
  t.number("max-iter", task.max_iterations, 1, 1e9,
           "The limit on iterations, each of which is one pass over the matrix");
  t.number("checkpoint-interval", task.checkpoint_interval, 0, 1e9,
           "The seconds between checkpoints");
  rectangle_rows(t, task);
}

void add_rows(OptionTable& t, SvdTask& task) {
  folder_rows(t, task.output);
  rank_row(t, task.k, only_auto, "The number of singular triplets").required = true;
  t.number("seed", task.seed, 0, 4294967295.0, "The random seed of the start");
  t.choice("method", task.method,
           "krylov iterates to the tolerance, and randomized takes a fixed number of passes");
  t.toggle("center", task.center,
           "Take out each column's mean, without making a sparse matrix dense");
  t.number("tol", task.tolerance, 0, 1, "The tolerance on each triplet's relative residual");
  t.number("max-passes", task.max_passes, 2, 1e9,
           "The limit on products with A A'; by default 300, or 6 for randomized");
  rectangle_rows(t, task);
}

void add_rows(OptionTable& t, RegressTask& task) {
  folder_rows(t, task.output);
  seed_row(t, task.planted.seed);
  t.path("factors", task.factors,
         "The folder of a `cluster` run, or a file of factor prices or returns")
      .required = true;
  t.choice("factor-values", task.factor_values, "What the numbers in a file of factors are");
  t.choice("risk-free", task.risk_free,
           "Whether a column RF among the factors is subtracted from the returns, or passed over");
  t.number("alpha", task.net.alpha, 0, 1e30, "The elastic net's penalty; 0 is least squares");
  t.number("l1-ratio", task.net.l1_ratio, 0, 1,
           "The mix of the penalty: 0 is ridge, and 1 is the lasso");
  t.toggle("shuffle", task.net.shuffle, "Take the factors in a new random order on each sweep");
  series_rows(t, task.read, task.planted);
}

void add_rows(OptionTable& t, MatrixTask& task) {
  file_row(t, task.output);
  seed_row(t, task.planted.seed);
  measure_rows(t, task.measure);
  series_rows(t, task.read, task.planted);
}

void add_rows(OptionTable& t, GenerateTask& task) {
  file_row(t, task.output);
  seed_row(t, task.planted.seed);
  Option& size = t.number("n", task.planted.instruments, 1, 1e8, "The number of instruments");
  size.letter = 'n';
  size.required = true;
  planted_rows(t, task.planted);
  Option& groups = t.number("k", task.planted.groups, 1, 10000, "Another name for groups");
  groups.letter = 'k';
  groups.set = [set = groups.set](const std::string& text) {
    if (text != "auto") set(text);
  };
}

void add_rows(OptionTable& t, PlanTask& task) {
  t.section("Options", true);
  t.number("n", task.run.planted.instruments, 1, 1e8, "The number of instruments").letter = 'n';
  t.number("ranks", task.ranks, 1, 1e6, "The number of ranks; by default those of this job");
  t.choice("device", task.device, "Each rank's device; auto is this one");
  t.number("memory", task.memory_gb, 1e-3, 1e6,
           "The memory of each rank in GB; by default the device's");
  t.toggle("stored", task.stored, "Plan `factor` rather than `cluster`");
  t.number("columns", task.columns, 1, 1e8,
           "Plan `nmf` of a matrix with n rows and this many columns");
  t.number("nonzeros", task.nonzeros, 1, 1e16,
           "The number of non-zeros, if the matrix of `nmf` is sparse");
  t.choice("loss", task.loss, "The loss of `nmf`");
  cluster_rows(t, task.run);
}

void add_rows(OptionTable& t, ContextOptions& options) {
  t.section("Options", false);
  t.toggle("quiet", options.quiet, "Print only warnings and errors").letter = 'q';
  t.section("Machine", false);
  t.choice("resource", options.resource,
           "The processor to run on; this overrides SYMNMF_RESOURCE, which overrides the deck");
  t.number("threads", options.threads, 1, most_threads,
           "The threads of each rank; by default OMP_NUM_THREADS, or else its share of the cores");
  t.choice("engine", options.engine, "The implementation of matrix products");
  t.choice("precision", options.precision,
           "The precision of the products with the dependence matrix, and of its tiles");
}

}  // namespace symnmf
