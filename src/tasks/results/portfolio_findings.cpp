#include "src/tasks/results/portfolio_findings.hpp"

#include <fmt/format.h>

#include <numeric>
#include <sstream>

#include "src/comm/lists.hpp"
#include "src/core/phrase.hpp"
#include "src/io/lists/lists.hpp"
#include "src/risk/portfolio.hpp"
#include "src/risk/scenarios.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

constexpr Index worst_days = 20;
/// Enough for a pass over the returns to be bound by arithmetic, and not by memory.
constexpr Index funds_at_once = 32;

/// A level that was asked for must be met. The usual one is left out where it cannot be.
std::optional<double> level_within(double asked, Index days) {
  const double level = asked > 0 ? asked : usual_level;
  if (days >= days_for_level(level)) return level;
  const std::string cause =
      fmt::format("value at risk at {} needs at least {} returns, and there are {}", level,
                  days_for_level(level), days);
  if (asked > 0) throw InputError(cause + phrase("; give a lower <--level>"));
  warn(cause + phrase(", so it is left out; a lower <--level> would give it"));
  return {};
}

/// The forecast for some weights, over the whole horizon.
struct Forecast {
  std::vector<double> weights;
  OwnHistory history;
  PortfolioRisk risk;

  /// A part of the variance as one of the volatility.
  double over_volatility(double part) const {
    return risk.variance > 0 ? part / risk.volatility() : 0;
  }
  double contribution(Index at) const {
    return over_volatility(weights[at] * risk.covariances[at]);
  }
};

/// The held instruments in groups, by a label from 0.
struct Grouped {
  std::vector<int> labels;
  std::vector<std::string> names;
};

/// Gathers the rows of all funds for each table.
class PortfolioTables {
 public:
  PortfolioTables(const Comm& comm, const Books& books, const HeldModel& model, Index horizon,
                  std::optional<double> level, Findings& findings)
      : comm_(comm),
        books_(books),
        model_(model),
        horizon_(horizon),
        level_(level),
        findings_(findings),
        attribution_(model) {
    clusters_.names = numbered("", model.k);
    clusters_.names.insert(clusters_.names.begin(), "-1");
    for (const int label : model.labels) clusters_.labels.push_back(label + 1);
    for (const Index i : books.held) cells_.push_back(findings.cell_of(i));
    has_unlabelled_ = comm.any(std::ranges::count(model.labels, -1) > 0);
  }

  /// One pass over the returns serves all these funds.
  std::vector<Json> add(std::span<const Book> books) {
    std::vector<std::vector<double>> weights;
    for (const Book& book : books) {
      weights.push_back(book.weights);
      if (!books_.has_benchmark) continue;
      std::vector<double>& active = weights.emplace_back(book.weights);
      std::ranges::transform(active, book.benchmark, active.begin(), std::minus<>());
      weights.push_back(book.benchmark);
    }
    const std::vector<Forecast> forecasts = forecasts_of(weights);
    const std::size_t each = forecasts.size() / books.size();
    std::vector<Json> fields;
    for (std::size_t b = 0; b < books.size(); ++b)
      fields.push_back(add_fund(books[b], std::span(forecasts).subspan(b * each, each)));
    return fields;
  }

  void finish() {
    findings_.add_table_by_rank(
        "risk_by_position.csv",
        with_fund("instrument,cluster,weight,contribution,share,marginal,shortfall" +
                  active_headings("weight")),
        [lines = std::move(positions_).str()](std::ostream& out) { out << lines; });
    for (auto& [name, text] : tables_) findings_.add_table(name, std::move(text));
    if (model_.days() == 0) return;
    findings_.add("/portfolio_returns", std::move(returns_), model_.days());
    findings_.add("/portfolio_volatilities", std::move(volatilities_), model_.days());
  }

  Grouped groups;
  std::vector<Scenario> scenarios;

 private:
  /// The forecasts are of its own weights and, with a benchmark, of its active weights and the
  /// benchmark's.
  Json add_fund(const Book& book, std::span<const Forecast> forecasts) {
    fund_ = books_.funds.size() > 1 ? "," + csv_cell(book.fund) : "";
    const Forecast& own = forecasts[0];
    std::optional<Forecast> active;
    Json fields = fields_of(book, own);
    if (books_.has_benchmark) {
      active = forecasts[1];
      fields["tracking_error"] = active->risk.volatility();
      fields["beta"] = beta_of(*active, forecasts[2]);
    }
    const Tail tail = level_ ? own.history.tail(*level_) : Tail{NAN, NAN};
    fields["level"] = level_.value_or(NAN);
    fields["value_at_risk"] = tail.value_at_risk * own.risk.volatility();
    fields["expected_shortfall"] = tail.expected_shortfall * own.risk.volatility();
    add_positions(own, active, tail);
    add_factors(own, active);
    add_groups("risk_by_cluster.csv", "cluster", clusters_, own, active);
    if (!groups.names.empty()) add_groups("risk_by_group.csv", "group", groups, own, active);
    for (const Scenario& scenario : scenarios) {
      const double result = total_of(book.weights, scenario.returns);
      fields["scenarios"][scenario.name] = result;
      add_row("scenarios.csv", "scenario,return",
              fmt::format("{},{:.7g}", csv_cell(scenario.name), result));
    }
    if (model_.days() > 0) add_history(own);
    return fields;
  }

  std::vector<Forecast> forecasts_of(const std::vector<std::vector<double>>& books) const {
    Small weights(std::ssize(cells_), std::ssize(books));
    Small shares = weights;
    for (Index b = 0; b < weights.cols; ++b) {
      const std::vector<double> of_gross = gross_shares(comm_, books[b]);
      for (Index at = 0; at < weights.rows; ++at) {
        weights(at, b) = books[b][at];
        shares(at, b) = of_gross[at];
      }
    }
    const auto by_day = [&](In values, const Small& held) {
      return model_.days() == 0 ? Small(held.cols, 0) : gram(comm_, upload_rounded(held), values);
    };
    const Small earned = by_day(model_.returns, weights);
    const Small covered = by_day(model_.present, shares);
    std::vector<Forecast> forecasts;
    for (Index b = 0; b < weights.cols; ++b) {
      Forecast found{books[b], OwnHistory(earned.slice({b, b + 1}).values, model_.half_life,
                                          covered.slice({b, b + 1}).values)};
      found.risk = attribution_.of(comm_, books[b], &found.history);
      found.risk.scale(found.history.growth_over(horizon_));
      forecasts.push_back(std::move(found));
    }
    return forecasts;
  }

  double total_of(const std::vector<double>& a, const std::vector<double>& b) const {
    return comm_.sum(std::inner_product(a.begin(), a.end(), b.begin(), 0.0));
  }

  /// Over one day. The active holdings can move with the benchmark by no more than their own
  /// volatility, which their history may have corrected.
  double beta_of(const Forecast& active, const Forecast& index) const {
    const auto daily = [&](const Forecast& x) {
      return x.risk.variance / x.history.growth_over(horizon_);
    };
    const double most = std::sqrt(daily(active) / daily(index));
    return 1 + std::clamp(total_of(active.weights, index.risk.covariances) / index.risk.variance,
                          -most, most);
  }

  Json fields_of(const Book& book, const Forecast& own) const {
    const PortfolioRisk& risk = own.risk;
    std::vector<double> signs;
    for (const double weight : book.weights) signs.push_back(weight < 0 ? -1 : 1);
    Json exposures;
    for (std::size_t j = 0; j < model_.factors.names.size(); ++j)
      exposures[model_.factors.names[j]] = risk.factor_exposures[j];
    return {{"volatility", risk.volatility()},
            {"specific_share", risk.variance > 0 ? risk.specific / risk.variance : 0},
            {"effective_bets", risk.effective_bets},
            {"factor_exposures", risk.factor_exposures},
            {"exposures", exposures},
            {"unit", book.in_money ? "money" : "fraction"},
            {"gross", total_of(book.weights, signs)},
            {"net", total_of(book.weights, std::vector<double>(signs.size(), 1))},
            {"forecast_days", horizon_},
            {"history_ratio", std::sqrt(risk.correction)}};
  }

  std::string active_headings(const char* what) const {
    return books_.has_benchmark ? fmt::format(",active_{},active_contribution", what) : "";
  }
  std::string with_fund(const std::string& heading) const {
    return heading + (books_.funds.size() > 1 ? ",portfolio" : "");
  }
  void add_row(const std::string& table, const std::string& heading, const std::string& row) {
    std::string& text = tables_[table];
    if (text.empty()) text = with_fund(heading) + '\n';
    text.append(row).append(fund_) += '\n';
  }

  /// The held instruments' returns on those days.
  Small returns_on(const std::vector<int>& days) const {
    const Array<float> chosen("returns on some days", model_.returns.rows, std::ssize(days));
    take_columns(model_.returns, upload("days", days), chosen);
    return on_host(chosen);
  }

  void add_positions(const Forecast& own, const std::optional<Forecast>& active, const Tail& tail) {
    std::vector<int> days;
    for (int t = 0; t < std::ssize(tail.day_weights); ++t) {
      if (tail.day_weights[t] != 0) days.push_back(t);
    }
    const Small returns = days.empty() ? Small() : returns_on(days);
    write_lines(positions_, std::ssize(cells_), [&](Index at, std::string& text) {
      if (own.weights[at] == 0 && (!active || active->weights[at] == 0)) return;
      const auto out = std::back_inserter(text);
      fmt::format_to(out, "{},{},{},{:.7g},{:.6f},{:.7g},", cells_[at], model_.labels[at],
                     own.weights[at], own.contribution(at),
                     own.over_volatility(own.contribution(at)),
                     own.over_volatility(own.risk.covariances[at]));
      double in_tail = 0;
      for (Index d = 0; d < returns.cols; ++d)
        in_tail += tail.day_weights[days[d]] * returns(at, d);
      if (!tail.day_weights.empty())
        fmt::format_to(out, "{:.7g}", 0 - own.weights[at] * in_tail * own.risk.volatility());
      if (active)
        fmt::format_to(out, ",{:.7g},{:.7g}", active->weights[at], active->contribution(at));
      text.append(fund_) += '\n';
    });
  }

  void add_factors(const Forecast& own, const std::optional<Forecast>& active) {
    const std::size_t f = model_.factors.names.size();
    const std::string heading = "factor,exposure,contribution,share" + active_headings("exposure");
    for (std::size_t j = 0; j <= f; ++j) {
      const auto exposure = [&](const Forecast& x) {
        return j < f ? fmt::format("{:.7g}", x.risk.factor_exposures[j]) : "";
      };
      const auto part = [&](const Forecast& x) {
        return x.over_volatility(j < f ? x.risk.factor_parts[j] : x.risk.specific);
      };
      add_row(
          "risk_by_factor.csv", heading,
          fmt::format("{},{},{:.7g},{:.6f}{}", j < f ? model_.factors.names[j] : "specific",
                      exposure(own), part(own), own.over_volatility(part(own)),
                      active ? fmt::format(",{},{:.7g}", exposure(*active), part(*active)) : ""));
    }
  }

  /// The first group is for those that have none, and is left out if it is empty.
  void add_groups(const char* table, const std::string& key, const Grouped& grouped,
                  const Forecast& own, const std::optional<Forecast>& active) {
    enum Column { positions, weight, contribution, active_weight, active_contribution, columns };
    Small sums(std::ssize(grouped.names), columns);
    for (Index at = 0; at < std::ssize(cells_); ++at) {
      double* const row = &sums(grouped.labels[at], 0);
      row[positions] += own.weights[at] != 0 ? 1 : 0;
      row[weight] += own.weights[at];
      row[contribution] += own.contribution(at);
      row[active_weight] += active ? active->weights[at] : 0;
      row[active_contribution] += active ? active->contribution(at) : 0;
    }
    sums = comm_.sum(sums);
    const std::string heading =
        key + ",positions,weight,contribution,share" + active_headings("weight");
    for (Index g = sums(0, positions) > 0 || sums(0, active_weight) != 0 ? 0 : 1; g < sums.rows;
         ++g) {
      add_row(table, heading,
              fmt::format("{},{},{:.7g},{:.7g},{:.6f}{}", grouped.names[g], sums(g, positions),
                          sums(g, weight), sums(g, contribution),
                          own.over_volatility(sums(g, contribution)),
                          active ? fmt::format(",{:.7g},{:.7g}", sums(g, active_weight),
                                               sums(g, active_contribution))
                                 : ""));
    }
  }

  void add_history(const Forecast& own) {
    const std::vector<double>& returns = own.history.returns;
    for (Index t = 0; t < model_.days(); ++t) {
      returns_.push_back(returns[t]);
      volatilities_.push_back(std::sqrt(own.history.variances[t]));
    }
    std::vector<int> days(returns.size());
    std::iota(days.begin(), days.end(), 0);
    std::ranges::stable_sort(days, {}, [&](Index t) { return returns[t]; });
    days.resize(std::min(model_.days(), worst_days));
    const Small on_days = returns_on(days);
    Small parts(on_days.cols, model_.k + 1);
    for (Index at = 0; at < on_days.rows; ++at) {
      for (Index d = 0; d < on_days.cols; ++d)
        parts(d, model_.labels[at] < 0 ? model_.k : model_.labels[at]) -=
            own.weights[at] * on_days(at, d);
    }
    parts = comm_.sum(parts).columns({0, model_.k + (has_unlabelled_ ? 1 : 0)});
    const std::string heading =
        fmt::format("date,loss,{}{}", fmt::join(numbered("cluster_", model_.k), ","),
                    has_unlabelled_ ? ",no_cluster" : "");
    for (Index d = 0; d < parts.rows; ++d) {
      add_row("worst_days.csv", heading,
              fmt::format("{},{:.7g},{:.7g}", name_or_number(model_.factors.dates, days[d]),
                          0 - returns[days[d]], fmt::join(parts.slice({d, d + 1}).values, ",")));
    }
  }

  const Comm& comm_;
  const Books& books_;
  const HeldModel& model_;
  Index horizon_;
  std::optional<double> level_;
  Findings& findings_;
  Attribution attribution_;
  Grouped clusters_;
  std::vector<std::string> cells_;  ///< that name the held instruments
  bool has_unlabelled_ = false;
  std::string
      fund_;  ///< the last cell of the rows that are being added, if there are several funds
  std::ostringstream positions_;
  std::map<std::string, std::string> tables_;
  std::vector<double> returns_, volatilities_;  ///< a row for each fund
};

Grouped groups_of(const Comm& comm, const std::vector<std::string>& own, const InputFile& source) {
  const std::vector<std::string> all = join_texts(comm, own);
  std::map<std::string, std::string> group_of;
  comm.agree([&] { group_of = read_group_table(source, all, std::ssize(all)); });
  if (group_of.empty())
    throw InputError(phrase("<--group-by> gives a group for none of the positions"));
  std::map<std::string, int> numbers;
  for (const auto& [name, group] : group_of) numbers[group] = 0;
  Grouped grouped{{}, {"(no group)"}};
  for (auto& [group, number] : numbers) {
    number = static_cast<int>(grouped.names.size());
    grouped.names.push_back(csv_cell(group));
  }
  for (const std::string& name : own)
    grouped.labels.push_back(group_of.contains(name) ? numbers[group_of[name]] : 0);
  return grouped;
}

}  // namespace

Json add_portfolios(const Comm& comm, const Books& books, const HeldModel& model,
                    const PortfolioOptions& options, double level, const Partition& rows,
                    const Names& names, const ReadOptions& read, Findings& findings) {
  if (read.horizon > 1 && (options.forecast_days > 1 || !options.scenarios.empty()))
    throw InputError(
        phrase("<--forecast-days> and <--scenario> need a model of single days, and this one has "
               "<--horizon {}>",
               read.horizon));
  require_priced(comm, books, model, rows, names);
  PortfolioTables tables(comm, books, model, options.forecast_days,
                         level_within(level, model.days()), findings);
  comm.agree([&] { tables.scenarios = scenarios_of(model, options.scenarios, options.shocks); });
  for (const Scenario& scenario : tables.scenarios) {
    std::vector<Index> modelled = scenario.modelled;
    for (Index& at : modelled) at = rows.mine().begin + books.held[at];
    if (const Names::Listed named = names.list(comm, modelled, most_named_changes); named.count > 0)
      warn(fmt::format(
          "{} position(s) lack returns in the scenario {}, and get those that the model fits: {}",
          named.count, scenario.name, named.text));
  }
  if (!options.group_by.empty()) {
    std::vector<std::string> held;
    for (const Index i : books.held) held.push_back(names[rows.mine().begin + i]);
    tables.groups = groups_of(comm, held, agreed_file(comm, options.group_by, read.encoding));
  }
  Json fields;
  for_pieces({0, std::ssize(books.funds)}, funds_at_once, [&](Range some) {
    const auto funds = std::span(books.funds).subspan(some.begin, some.size());
    const std::vector<Json> found = tables.add(funds);
    for (std::size_t b = 0; b < funds.size(); ++b)
      (books.funds.size() > 1 ? fields["portfolios"][funds[b].fund] : fields["portfolio"]) =
          found[b];
  });
  tables.finish();
  return fields;
}

}  // namespace symnmf
