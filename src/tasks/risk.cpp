#include <fmt/format.h>

#include <algorithm>

#include "src/comm/lists.hpp"
#include "src/core/log.hpp"
#include "src/io/borrowed.hpp"
#include "src/io/lists/holdings.hpp"
#include "src/risk/portfolio.hpp"
#include "src/tasks/cluster.hpp"
#include "src/tasks/results/risk_findings.hpp"

namespace symnmf {
namespace {

/// This rank's, as fractions or in money. A position that the series lacks is refused, since its
/// risk would be missed.
std::vector<double> weights_of(const Comm& comm, const RiskTask& task, const Series& series) {
  Holdings holdings;
  std::map<std::string, double>& portfolio = holdings.amounts;
  Sameness same;
  comm.agree([&] {
    if (const auto* given = std::get_if<1>(&task.portfolio)) {
      for (const auto& [name, weight] : *given) portfolio[normal_form(name)] += weight;
    } else {
      holdings = read_holdings(InputFile(path_of(task.portfolio), task.run.read.encoding),
                               task.run.read.decimal);
    }
    std::erase_if(portfolio, [](const auto& position) { return position.second == 0; });
    if (portfolio.empty()) throw InputError("--portfolio has no position");
    for (const auto& [name, weight] : portfolio) {
      if (!std::isfinite(weight)) throw InputError("--portfolio has no finite weight for " + name);
      same.add(name).add_values(std::span(&weight, 1));
    }
  });
  same.require(comm, "--portfolio must be whole, and the same, on every rank");
  std::vector<double> weights;
  std::vector<std::string> held;
  const Range mine = series.rows.mine();
  comm.agree([&] {
    if (holdings.in_shares && series.last_prices.empty() && !mine.empty())
      throw InputError(
          "--portfolio counts shares, and the series has no prices of shares to value them by; "
          "give money or weights");
    for (Index i = mine.begin; i < mine.end; ++i) {
      const std::string name = series.names[i];
      if (name == holdings.doubtful_header.first) throw InputError(holdings.doubtful_header.second);
      const auto position = portfolio.find(name);
      const bool is_held =
          position != portfolio.end() && !(holdings.cash.contains(name) && names_cash(name));
      weights.push_back(!is_held
                            ? 0
                            : position->second *
                                  (holdings.in_shares ? series.last_prices[i - mine.begin] : 1));
      if (is_held) held.push_back(name);
    }
  });
  if (holdings.in_shares)
    note_change(path_of(task.portfolio),
                {"counts of shares are valued at their last prices, so risk is in money",
                 std::ssize(portfolio)});
  if (comm.sum(static_cast<double>(held.size())) == static_cast<double>(portfolio.size()))
    return weights;
  const std::vector<std::string> all_held = join_texts(comm, held);
  for (const std::string& name : all_held) portfolio.erase(name);
  std::vector<std::string> unknown;
  std::vector<std::string> cash;
  for (const auto& [name, amount] : portfolio)
    (holdings.cash.contains(name) || names_cash(name) ? cash : unknown).push_back(name);
  if (!unknown.empty())
    throw InputError("--portfolio holds instruments that the series lacks: " +
                     format_list(unknown));
  if (all_held.empty()) throw InputError("--portfolio holds only cash");
  note_change("--portfolio", {"cash has no risk, and is left out", std::ssize(cash), cash});
  return weights;
}

void require_model(const Comm& comm, const Series& series, const RiskModel& model,
                   const std::vector<double>& weights) {
  std::vector<Index> unknown;
  for (Index i = 0; i < std::ssize(weights); ++i) {
    if (weights[i] != 0 && std::isnan(model.specific_variances[i]))
      unknown.push_back(series.rows.mine().begin + i);
  }
  if (const Names::Listed named = series.names.list(comm, unknown, 8); named.count > 0)
    throw InputError("--portfolio holds instruments with too few returns to tell their risk: " +
                     named.text);
}

/// A doubt about a held position stops the run, and so does a repair that the next days have yet to
/// bear out. Any other instrument in doubt is left out.
void heed_doubts(const Comm& comm, const Series& series, const std::vector<double>& weights,
                 Splits treatment) {
  if (!series.doubt.empty()) throw InputError(series.doubt);
  const auto is_held = [&](Index instrument) {
    return !weights.empty() && weights[instrument - series.rows.mine().begin] != 0;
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
        throw InputError("the move of " + moves.back() +
                         " is too recent to tell a split or a bad print from a real one; give "
                         "--splits warn to count such moves, or --splits mask to leave them out");
    }
  });
  doubtful.erase(std::unique(doubtful.begin(), doubtful.end()), doubtful.end());
  doubtful = join_texts(comm, doubtful);
  note_change("the model", {"instruments whose returns are in doubt are left out",
                            std::ssize(doubtful), doubtful});
  moves = join_texts(comm, moves);
  if (!moves.empty())
    warn(
        "these moves of held positions are taken for splits or bad prints, and add no risk; "
        "--splits warn keeps them: " +
        format_list(moves));
}

constexpr double usual_level = 0.99;

/// A level that was asked for must be met. The usual one is left out where it cannot be.
std::optional<double> level_of(const RiskTask& task, Index days) {
  const double level = task.level > 0 ? task.level : usual_level;
  if (task.backtest) require_days_to_backtest(days, level);
  if (days >= days_for_level(level)) return level;
  const std::string cause =
      fmt::format("value at risk at {} needs at least {} returns, and there are {}", level,
                  days_for_level(level), days);
  if (task.level > 0) throw InputError(cause + "; give a lower --level");
  if (is_given(task.portfolio)) warn(cause + ", so it is left out; a lower --level would give it");
  return {};
}

}  // namespace

Result risk(Context& context, const Input& input, const RiskTask& task) {
  Call call(context, "risk", input, task);
  const Comm& comm = call.comm;
  check_options(task.run);
  if (task.half_life > 0 && task.half_life < 10)
    throw InputError(
        "--half-life under 10 leaves too few days to measure a covariance; 0 weighs all alike");
  std::vector<std::string> also_read = side_files(task.run.fit);
  also_read.push_back(path_of(task.portfolio));
  call.open_folder(task.run.output, task.run.resume, also_read);
  std::unique_ptr<Series> series = open_input(call, input, task.run.read, task.run.planted);
  if (series->looks_like_percent && series->doubt.empty())
    throw InputError(
        "the returns are too large for fractions, so their risk has no known unit; give --values "
        "percent, or --values returns to take them as they are");
  const std::vector<double> weights =
      is_given(task.portfolio) ? weights_of(comm, task, *series) : std::vector<double>();
  heed_doubts(comm, *series, weights, task.run.read.splits);
  series = without_doubtful(std::move(series));
  const std::optional<double> level = level_of(task, series->observations);

  ClusterTask clustering = task.run;
  if (clustering.k == automatic_k && !is_given(clustering.fit.init) && !clustering.fit.hierarchy)
    clustering.k = finest_k;
  ClusterRun run = cluster_series(call, *series, clustering, most_factors(series->observations));
  for (const Doubt& each : series->doubts)
    run.fit.reasons[each.instrument - series->rows.mine().begin] = Exclusion::doubtful;
  std::unique_ptr<Series> held;
  Findings findings(comm, series->rows, series->names);
  Json fields = add_clustering(comm, run, findings);
  std::optional<PhaseScope> modelling(Phase::model);
  // The model reads the returns ten times over.
  if (has_room_for_returns(comm, series->rows.block(), series->observations)) {
    comm.agree([&] { held = hold_in_memory(*series); });
  }
  const Series& returns = held ? *held : *series;
  const RiskModel model =
      fit_risk_model(comm, returns, run.fit.clustering, run.fit.reasons, task.half_life);
  fields.update(add_model(returns, model, findings));
  if (is_given(task.portfolio)) {
    require_model(comm, *series, model, weights);
    fields["portfolio"] = add_portfolio(comm, run, model, weights, level, findings);
  }
  modelling.reset();
  if (task.backtest) {
    BacktestOptions options{task.half_life, level.value_or(usual_level)};
    if (is_given(task.portfolio)) options.portfolio = weights;
    options.cluster = [&](const Series& past) {
      return cluster_again(call, past, clustering, run.storage);
    };
    call.timed(Phase::refit, [&] {
      fields["backtest"] = add_backtest(backtest(comm, returns, options), options.level, findings);
    });
  }
  return findings.finish(call, fields);
}

}  // namespace symnmf
