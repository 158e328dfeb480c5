#include <fmt/format.h>

#include <charconv>
#include <map>
#include <sstream>

#include "src/core/cores.hpp"
#include "src/io/table/cells.hpp"
#include "src/tasks/options/option.hpp"

namespace symnmf {
namespace {

void folder_rows(OptionTable& t, std::string& output, bool* resume = nullptr) {
  t.section("Options", false);
  t.text("output", output, "DIR", "The folder for the results").letter = 'o';
  if (resume != nullptr) t.toggle("resume", *resume, "Continue from what the folder holds");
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
    throw InputError(fmt::format("--k must be at least 1, or {}, not '{}'", others, text));
  };
  return t.add(
      {.name = "k", .help = help, .get = get, .set = set, .placeholder = "K", .letter = 'k'});
}

constexpr const char* rank_help =
    "Clusters: a number, auto (the broad level), finest, or cv (cross-validated)";

/// One flag seeds both, where there are two.
void seed_row(OptionTable& t, std::uint64_t& seed, PlantedOptions* planted = nullptr) {
  Option& row = t.number("seed", seed, 0, 4294967295.0, "Of the solver, and of planted data");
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
         fmt::format("Any of {}, with commas between", fmt::join(names_of(Measure()), ", ")), get,
         set, "LIST"});
}

void measure_rows(OptionTable& t, MeasureOptions& m, std::vector<Measure>* several = nullptr) {
  t.section("Dependence", true);
  if (several != nullptr) {
    measures_row(t, *several);
  } else {
    t.choice("measure", m.measure, "The dependence; only `monitor` takes several");
  }
  t.choice("market", m.market, "What to do with the mean of all instruments (correlations)");
  t.choice("transform", m.transform,
           "Applied to each correlation, or a sparse graph of each instrument's nearest");
  t.number("neighbours", m.neighbours, 1, 250, "The r-th nearest weighs exp(-r/N), up to r = 4N");
  t.number("tail-index", m.tail_index, 0.25, 100, "The TPDM's alpha");
  t.number("tail-fraction", m.tail_fraction, 1e-6, 1,
           "The share of observations in the joint tail");
  t.choice("tail-margins", m.tail_margins, "Whether the TPDM ranks losses first");
}

/// A single solve may be resumed with higher limits; a monitor may not.
void solver_rows(OptionTable& t, SolverOptions& s, Index& restarts, bool limits_shape_result) {
  t.section("Solver", true);
  t.choice("solver", s.solver, "The method");
  t.number("tol", s.tolerance, 0, 1, "The stopping tolerance");
  t.number("restarts", restarts, 1, 1000, "Runs from different seeds; the lowest error is kept");
  t.number("lr", s.learning_rate, 1e-30, 1e30,
           "AdaGrad's step size; by default half the mean of the start");
  t.number("phi", s.share, 1e-3, 1,
           "The share of S that a sampled step reads; by default 0.5, or by the gap");
  t.number("gap-threshold", s.gap_threshold, 0, 1e30, "adaptgrow starts at phi = 1 from this gap");
  t.number("crossover", s.crossover, 0, 1e12, "adaptgrow starts at phi = 1 up to this n");
  t.number("l1", s.penalty.l1, 0, 1e30, "Penalty on the sum of H");
  t.number("l2", s.penalty.l2, 0, 1e30, "Penalty on half the squared norm of H");
  t.number("upper-bound", s.penalty.upper_bound, 1e-15, 1e30, "The largest loading allowed");
  t.section("Solver", limits_shape_result);
  t.number("max-passes", s.max_passes, 3, 1e9,
           "Products with S in a run; by default 100 for subspace, or more where they are cheap");
  t.number("max-iter", s.max_iterations, 1, 1e9, "Iterations in a run");
}

void hierarchy_rows(OptionTable& t, bool& hierarchy, HierarchyOptions& tree,
                    const char* separation) {
  t.section("Hierarchy", true);
  t.toggle("hierarchy", hierarchy, "Split in two, again and again; --k then limits the leaves");
  t.number("min-size", tree.min_size, 2, 1e9, "Of either side of a split");
  t.number("min-separation", tree.min_separation, 0, 1, separation);
}

/// One value for both sides of an NMF, or `W,H`, where a side that is left blank keeps its default.
Option& pair_row(OptionTable& t, const std::function<void(OptionTable&, int)>& add_side) {
  OptionTable sides;
  for (const int side : {0, 1}) add_side(sides, side);
  const auto get = [rows = sides.rows, usual = sides.rows[0].get()] {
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

void inertia_row(OptionTable& t, double& lead) {
  t.number("inertia", lead, 0, 2,
           "The lead in closeness that changes an earlier label; 0.14 for a year of days")
      .shapes_result = false;
}

void fit_rows(OptionTable& t, SolverOptions& solver, FitOptions& f) {
  solver_rows(t, solver, f.restarts, false);
  t.section("Solver", true);
  t.path("init", f.init, "A start, such as an earlier result.h5:/H");
  inertia_row(t, f.inertia);
  t.toggle("skip-diagonal", f.skip_diagonal, "Leave the diagonal out of the fit");
  t.path("unknown-pairs", f.unknown_pairs, "A CSV of pairs of instruments to leave out of the fit");
  hierarchy_rows(t, f.hierarchy, f.tree, "1 - dependence across a split / within its sides");
  t.section("Options", false);
  t.path("truth", f.truth, "Known groups to score against: ticker,group rows, HDF5 or .npy");
  t.number("checkpoint-interval", f.checkpoint_interval, 0, 1e9, "Seconds between checkpoints");
}

void text_rows(OptionTable& t, Decimal& decimal, std::string& encoding) {
  t.section("Reading the input", false);
  t.choice("decimal", decimal, "The decimal mark");
  t.text("encoding", encoding, "NAME", "Of text that is not UTF-8, such as gbk, cp1252 or utf-16");
}

template <class Task>
void rectangle_rows(OptionTable& t, Task& task) {
  text_rows(t, task.decimal, task.encoding);
  t.section("Machine", false);
  t.choice("storage", task.storage, "rows holds the matrix, and stream reads it on each pass");
}

void planted_rows(OptionTable& t, PlantedOptions& p) {
  t.section("Planted data", false);
  t.choice("model", p.model, "The model");
  t.number("groups", p.groups, 1, 10000, "Planted groups");
  t.number("observations", p.observations, 3, 4e6,
           "By default 2000; 11960 for monitor; 40000 for mixing")
      .letter = 'T';
}

void series_rows(OptionTable& t, ReadOptions& r, PlantedOptions& planted) {
  text_rows(t, r.decimal, r.encoding);
  t.choice("values", r.values, "What the numbers are");
  t.choice("layout", r.layout, "What the rows and columns are");
  t.choice("date-order", r.date_order, "For dates such as 01/02/2024");
  t.choice(
      "return-type", r.return_type,
      "Of returns made from prices; difference is for yields, spreads and back-adjusted futures");
  t.choice("splits", r.splits,
           "auto divides out splits if the file shows itself unadjusted; repair says that it is, "
           "mask makes them gaps, and warn only names them");
  t.text("date-column", r.date_column, "TEXT",
         "The column of dates, by its heading or its number from 1");
  t.text("ticker-column", r.ticker_column, "TEXT", "The column of tickers");
  t.text("value-column", r.value_column, "TEXT",
         "The column of values in a long table, or the field in a wide one");
  t.text("where", r.where, "COLUMN=VALUE", "Read only such rows; commas join several");
  t.number("horizon", r.horizon, 1, 1000, "Compound so many days into one return");
  planted_rows(t, planted);
}

template <class Task>
void storage_rows(OptionTable& t, Task& task) {
  t.section("Machine", false);
  t.choice("storage", task.storage, "How S is held; all but `sampled` give the exact matrix");
  t.section("Machine", true);
  t.number(
      "landmarks", task.landmarks, 16, 65536,
      "Instruments that `sampled` first solves on; by default 64 to a cluster, or 32 in a window");
}

void cluster_rows(OptionTable& t, ClusterTask& task) {
  rank_row(t, task.k, any_level, rank_help);
  seed_row(t, task.solver.seed, &task.planted);
  measure_rows(t, task.measure);
  fit_rows(t, task.solver, task.fit);
  t.number("resamples", task.resamples, 0, 1000,
           "Refits on random thirds of the days, for each label's confidence; try 24");
  series_rows(t, task.read, task.planted);
  storage_rows(t, task);
}

void portfolio_rows(OptionTable& t, PortfolioOptions& p, double& level) {
  t.section("The portfolio", false);
  t.number("level", level, 0.5, 0.9999,
           "Of value at risk and expected shortfall; 0.99 if not given");
  t.path("benchmark", p.benchmark,
         "A table of weights, or one ticker, for tracking error and beta");
  t.number("nav", p.nav, 1e-9, 1e18, "What holdings in shares or money are divided by");
  t.number("forecast-days", p.forecast_days, 1, 2520, "The horizon of the forecast");
  t.text("scenario", p.scenarios, "FROM:TO", "Today's holdings over those dates; may repeat")
      .repeats = true;
  t.text("shock", p.shocks, "FACTOR=RETURN",
         "One factor's move, with the others as expected; may repeat")
      .repeats = true;
  t.text("group-by", p.group_by, "PATH", "A table of tickers and groups, to share the risk out by");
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
           "Days after which a return counts half; 0 weighs all alike");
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
  rank_row(t, task.k, only_auto, "Clusters: a number, or auto (from the days so far)");
  seed_row(t, task.solver.seed, &task.planted);
  measure_rows(t, task.measure, &task.measures);
  solver_rows(t, task.solver, task.restarts, true);
  t.section("Options", true);
  t.number("window", task.window, 1, 4e6,
           "Observations in a window; by default 250, or 2000 for planted data");
  t.number("stride", task.stride, 1, 4e6,
           "Observations between windows; by default a fiftieth of the window");
  t.toggle("loadings", task.keep_loadings, "Keep every window's loadings");
  inertia_row(t, task.inertia);
  t.section("Alarms", false);
  t.path("truth", task.truth, "A CSV of ticker,group rows, which names the clusters");
  t.number("false-alarm-rate", task.false_alarm_rate, 1e-9, 0.2, "For each window and alarm");
  t.choice("membership-rule", task.membership_rule,
           "Instruments that moved, or the published rule");
  series_rows(t, task.read, task.planted);
  storage_rows(t, task);
}

void add_rows(OptionTable& t, PcaTask& task) {
  folder_rows(t, task.output);
  rank_row(t, task.k, only_auto, "Components").required = true;
  seed_row(t, task.seed, &task.planted);
  t.toggle("correlation", task.correlation, "Of the correlation rather than the covariance");
  t.number("tol", task.tolerance, 0, 1, "On each eigenpair's relative residual");
  t.number("max-passes", task.max_passes, 3, 1e9, "Products with the covariance; by default 100");
  t.number("passes", task.fixed_passes, 2, 1000,
           "Take so many randomized passes, whatever the residual");
  t.toggle("covariance", task.covariance, "Also write the n x n matrix");
  series_rows(t, task.read, task.planted);
}

void add_rows(OptionTable& t, NmfTask& task) {
  folder_rows(t, task.output, &task.resume);
  rank_row(t, task.k, auto_or_cv, "Factors: a number, or cv (cross-validated)");
  t.number("seed", task.seed, 0, 4294967295.0, "Of the start, and of the entries that cv hides");
  t.choice("loss", task.loss,
           "Squared, robust or absolute error, or the likelihood of a distribution");
  t.number("huber-delta", task.huber_delta, 1e-15, 1e15,
           "By default a quarter of the positive entries' geometric mean");
  // A checkpoint records the power itself, and only under that loss.
  t.number("tweedie-power", task.tweedie_power, 1, 3,
           "The variance grows as the mean to this power; by default 1.5")
      .shapes_result = false;
  t.number("restarts", task.restarts, 1, 1000,
           "Fits from different starts; the best is kept, with the stability of its factors")
      .shapes_result = false;
  t.path("mask", task.mask,
         "Entries to leave out: zeros, a CSV of row,column pairs, or a matrix of flags");
  t.path("init", task.init, "A start for H, such as an earlier result.h5:/H");
  t.toggle("hold-h", task.hold_h, "Keep that H, and find only W");
  t.section("Penalties: one value for both sides, or W,H", true);
  const auto penalty = [&](const char* name, double FactorPenalty::*field, double least,
                           const char* help) {
    pair_row(t, [&](OptionTable& sides, int side) {
      sides.number(name, task.penalties[side].*field, least, 1e30, help);
    });
  };
  penalty("l1", &FactorPenalty::l1, 0, "On the sum of the entries");
  penalty("l2", &FactorPenalty::l2, 0, "On half the sum of their squares");
  penalty("l21", &FactorPenalty::l21, 0,
          "On the sum of the factors' lengths, which removes whole factors");
  penalty("angular", &FactorPenalty::angular, 0, "On the sum of the cosines between factors");
  pair_row(t, [&](OptionTable& sides, int side) {
    sides.path("graph", task.graphs[side], "Links between rows or columns that should load alike");
  });
  penalty("graph-weight", &FactorPenalty::graph_weight, 0,
          "On half the graph's Laplacian form; by default 1");
  penalty("upper-bound", &FactorPenalty::upper_bound, 1e-15, "The largest entry allowed");
  hierarchy_rows(t, task.hierarchy, task.tree, "1 - the cosine of the two sides' mean rows");
  t.section("Solver", false);
  t.number("tol", task.tolerance, 0, 1, "On the objective's relative fall; 0 runs every iteration");
  t.number("max-iter", task.max_iterations, 1, 1e9, "Iterations, each one pass over the matrix");
  t.number("checkpoint-interval", task.checkpoint_interval, 0, 1e9, "Seconds between checkpoints");
  rectangle_rows(t, task);
}

void add_rows(OptionTable& t, SvdTask& task) {
  folder_rows(t, task.output);
  rank_row(t, task.k, only_auto, "Singular triplets").required = true;
  t.number("seed", task.seed, 0, 4294967295.0, "Of the random start");
  t.choice("method", task.method, "Iterate to --tol, or take a fixed number of passes");
  t.toggle("center", task.center,
           "Take out each column's mean, without making a sparse matrix dense");
  t.number("tol", task.tolerance, 0, 1, "On each triplet's relative residual");
  t.number("max-passes", task.max_passes, 2, 1e9,
           "Products with A A'; by default 300, or 6 for randomized");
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
  t.number("l1-ratio", task.net.l1_ratio, 0, 1, "0 is ridge, 1 is the lasso");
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
  Option& size = t.number("n", task.planted.instruments, 1, 1e8, "Instruments");
  size.letter = 'n';
  size.required = true;
  planted_rows(t, task.planted);
  Option& groups = t.number("k", task.planted.groups, 1, 10000, "The same as --groups");
  groups.letter = 'k';
  groups.set = [set = groups.set](const std::string& text) {
    if (text != "auto") set(text);
  };
}

void add_rows(OptionTable& t, PlanTask& task) {
  t.section("Options", true);
  t.number("n", task.run.planted.instruments, 1, 1e8, "Instruments").letter = 'n';
  t.number("ranks", task.ranks, 1, 1e6, "By default those of this job");
  t.choice("device", task.device, "Each rank's device; auto is this one");
  t.number("memory", task.memory_gb, 1e-3, 1e6, "GB for each rank; by default the device's");
  t.toggle("stored", task.stored, "Plan `factor` rather than `cluster`");
  t.number("columns", task.columns, 1, 1e8,
           "Plan `nmf` of a matrix with -n rows and so many columns");
  t.number("nonzeros", task.nonzeros, 1, 1e16, "Of that matrix, if it is sparse");
  t.choice("loss", task.loss, "Of that `nmf`");
  cluster_rows(t, task.run);
}

void add_rows(OptionTable& t, ContextOptions& options) {
  t.section("Options", false);
  t.toggle("quiet", options.quiet, "Print only warnings and errors").letter = 'q';
  t.section("Machine", false);
  t.choice("resource", options.resource, "Overrides SYMNMF_RESOURCE, which overrides the deck");
  t.number("threads", options.threads, 1, most_threads,
           "For each rank; by default OMP_NUM_THREADS, or else its share of the cores");
  t.choice("engine", options.engine, "What runs matrix products");
  t.choice("precision", options.precision, "Of the products with S, and of its tiles");
}

}  // namespace symnmf
