#include <fmt/format.h>

#include <algorithm>

#include "src/comm/lists.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/risk/exposures.hpp"
#include "src/risk/forecast.hpp"
#include "src/tasks/cluster.hpp"
#include "src/tasks/results/portfolio_findings.hpp"
#include "src/tasks/results/risk_findings.hpp"

namespace symnmf {
namespace {

/// A doubt about a held position stops the run, and so does a repair that the next days have yet to
/// bear out. Any other instrument in doubt is left out.
void heed_doubts(const Comm& comm, const Series& series, const Books& books, Splits treatment) {
  if (!series.doubt.empty()) throw InputError(series.doubt);
  const auto is_held = [&](Index instrument) {
    return std::ranges::binary_search(books.held, instrument - series.rows.mine().begin);
  };
  std::vector<std::string> moves;
  std::vector<std::string> doubtful;
  comm.agree([&] {
    for (const Doubt& each : series.doubts) {
      if (is_held(each.instrument)) throw InputError(each.cause);
      doubtful.push_back(series.names[each.instrument]);
    }
    for (const Artefact& each : series.artefacts) {
      if (!is_held(each.instrument) || treatment == Splits::warn) continue;
      moves.push_back(fmt::format("{} by {:+.0f}% at {}", series.names[each.instrument],
                                  100 * std::expm1(each.log_return),
                                  name_or_number(series.dates, each.day / series.horizon)));
      if (treatment == Splits::automatic && each.is_recent)
        throw InputError(
            "the move of " + moves.back() +
            phrase(" is too recent to tell a split or a bad print from a real one; give <--splits "
                   "warn> to count such moves, or <--splits mask> to leave them out"));
    }
  });
  doubtful.erase(std::unique(doubtful.begin(), doubtful.end()), doubtful.end());
  doubtful = join_texts(comm, doubtful);
  note_change("the model", {"instruments whose returns are in doubt are left out",
                            std::ssize(doubtful), doubtful});
  moves = join_texts(comm, moves);
  if (!moves.empty())
    warn(phrase("these moves of held positions are taken for splits or bad prints, and add no "
                "risk; <--splits warn> keeps them: ") +
         format_list(moves));
}

/// What `portfolio` needs of the series beside the model.
void add_prices(const Comm& comm, const Series& series, Splits treatment, Findings& findings) {
  if (comm.any(!series.last_prices.empty()))
    findings.add_column("/last_prices",
                        std::vector<float>(series.last_prices.begin(), series.last_prices.end()));
  std::vector<int> recent(series.rows.local());
  for (const Artefact& each : series.artefacts) {
    if (each.is_recent && treatment == Splits::automatic)
      recent[each.instrument - series.rows.mine().begin] = 1;
  }
  if (comm.any(std::ranges::count(recent, 1) > 0))
    findings.add_column("/recently_repaired", recent);
}

/// Of the next period of --horizon, from the market's daily returns; or 0 if a period is a day.
double market_variance_by_day(Call& call, const Input& input, const RiskTask& task,
                              const Clustering& clustering) {
  ReadOptions read = task.run.read;
  const Index days = std::exchange(read.horizon, 1);
  if (days == 1 || task.half_life == 0) return 0;
  const Hush hush;
  const std::vector<Change> told = current_call()->changes;
  const std::unique_ptr<Series> daily = open_input(call, input, read, task.run.planted);
  current_call()->changes = told;
  std::vector<double> returns = market_and_clusters(call.comm, *daily, clustering, 0).values;
  std::erase_if(returns, [](double x) { return std::isnan(x); });
  const OwnHistory market(std::move(returns), task.half_life);
  return market.variances.back() * market.growth_over(days);
}

void check_risk_options(const RiskTask& task) {
  constexpr double shortest_half_life = 10;
  check_options(task.run);
  if (task.half_life > 0 && task.half_life < shortest_half_life)
    throw InputError(phrase(
        "<--half-life> under 10 leaves too few days to measure a covariance; 0 weighs all alike"));
  const PortfolioOptions& p = task.options;
  if (!is_given(task.portfolio) && (is_given(p.benchmark) || p.nav > 0 || p.forecast_days > 1 ||
                                    !(p.scenarios + p.shocks + p.group_by).empty()))
    throw InputError(
        phrase("<--benchmark>, <--nav>, <--forecast-days>, <--scenario>, <--shock> and "
               "<--group-by> need <--portfolio>"));
}

BacktestOptions backtest_of(const RiskTask& task, const Books& books, Index local) {
  BacktestOptions options{task.half_life, task.level.value_or(usual_level)};
  for (const Book& book : books.funds) {
    const bool is_taken = book.fund == "equal" || book.fund == "minimum_variance";
    auto& [name, weights] = options.portfolios.emplace_back(
        books.funds.size() == 1 ? "portfolio" : book.fund + (is_taken ? " (yours)" : ""),
        std::vector<double>(local));
    for (std::size_t at = 0; at < books.held.size(); ++at)
      weights[books.held[at]] = book.weights[at];
  }
  return options;
}

}  // namespace

Result risk(Context& context, const Input& input, const RiskTask& task) {
  Call call(context, "risk", input, task);
  const Comm& comm = call.comm;
  check_risk_options(task);
  std::vector<std::string> also_read = side_files(task.run.fit);
  also_read.push_back(path_of(task.portfolio));
  std::ranges::copy(side_files(task.options), std::back_inserter(also_read));
  call.open_folder(task.run.output, task.run.resume, also_read);
  ReadOptions read = task.run.read;
  read.ends_on_last_day = true;
  std::unique_ptr<Series> series = open_input(call, input, read, task.run.planted);
  if (series->looks_like_percent && series->doubt.empty())
    throw InputError(
        phrase("the returns are too large for fractions, so their risk has no known unit; give "
               "<--values percent>, or <--values returns> to take them as they are"));
  const Partition rows = series->rows;
  const Books books = is_given(task.portfolio)
                          ? read_books(comm, task.portfolio, task.options, read, rows,
                                       series->names, series->last_prices)
                          : Books();
  heed_doubts(comm, *series, books, read.splits);
  Findings findings(comm, rows, series->names);
  add_prices(comm, *series, read.splits, findings);
  series = without_doubtful(std::move(series));
  BacktestOptions walk = backtest_of(task, books, rows.local());
  if (task.backtest) require_days_to_backtest(series->observations, walk.level);

  ClusterTask clustering = task.run;
  if (clustering.k == automatic_k && !is_given(clustering.fit.init) && !clustering.fit.hierarchy)
    clustering.k = finest_k;
  ClusterRun run = cluster_series(call, *series, clustering, limits_of_risk(series->observations));
  for (const Doubt& each : series->doubts)
    run.fit.reasons[each.instrument - series->rows.mine().begin] = Exclusion::doubtful;
  std::unique_ptr<Series> held;
  Json fields = add_clustering(comm, run, findings);
  const double of_market = market_variance_by_day(call, input, task, run.fit.clustering);
  std::optional<PhaseScope> modelling(Phase::model);
  // The model reads the returns ten times over.
  if (has_room_for_returns(comm, series->rows.block(), series->observations)) {
    comm.agree([&] { held = hold_in_memory(*series); });
  }
  const Series& returns = held ? *held : *series;
  const RiskModel model =
      fit_risk_model(comm, returns, run.fit.clustering, run.fit.reasons, task.half_life, of_market);
  fields.update(add_model(returns, model, findings));
  if (is_given(task.portfolio)) {
    HeldModel part;
    comm.agree([&] { part = held_part(returns, model, run.fit.clustering, books.held); });
    part.return_type = read.return_type;
    part.keeps_gap_moves = comm.any(!series->last_prices.empty());
    fields.update(add_portfolios(comm, books, part, task.options, task.level.value_or(0), rows,
                                 series->names, read, findings));
  }
  modelling.reset();
  if (task.backtest) {
    walk.cluster = [&](const Series& past) {
      return cluster_again(call, past, clustering, run.storage);
    };
    call.timed(Phase::refit, [&] {
      fields["backtest"] =
          add_backtest(returns, backtest(comm, returns, walk), walk.level, findings);
    });
  }
  return findings.finish(call, fields);
}

}  // namespace symnmf
