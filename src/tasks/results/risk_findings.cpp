#include "src/tasks/results/risk_findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

struct BacktestRecord {
  Index days = 0;
  double squares = 0;  ///< of each return over its forecast volatility
  Index breaches = 0;

  void add(const BacktestDay& day) {
    ++days;
    squares += std::pow((day.earned - day.mean) / day.volatility, 2);
    breaches += -day.earned > day.value_at_risk ? 1 : 0;
  }
  double bias() const { return std::sqrt(squares / static_cast<double>(days)); }
};

}  // namespace

Json add_model(const Series& series, const RiskModel& model, Findings& findings) {
  const std::vector<std::string>& factors = model.factors.names;
  findings.add_rows("/exposures", model.exposures);
  findings.add("/factor_covariance", model.factor_covariance.values, std::ssize(factors));
  findings.add_column("/specific_variance", model.specific_variances);
  findings.add("/factors", factors);
  const Index f = std::ssize(factors);
  findings.add("/model_returns", model.factors.returns.values, f);
  findings.add_rows("/residuals", series.observations, [&] { return residuals_of(series, model); });
  // The specific variance follows the market and the clusters, ahead of styles and links.
  const Index at = 1 + std::ranges::count_if(factors, [](const std::string& name) {
                     return name.starts_with("cluster_");
                   });
  std::vector<std::string> headings = factors;
  headings.insert(headings.begin() + at, "specific_variance");
  Array<float> table("exposures and variances", model.exposures.rows, f + 1);
  copy(model.exposures.columns({0, at}), table.columns({0, at}));
  copy(upload("specific variances", model.specific_variances), table.columns({at, at + 1}));
  copy(model.exposures.columns({at, f}), table.columns({at + 1, f + 1}));
  findings.add_table_of_rows("exposures.csv", headings, findings.keep(std::move(table)));
  std::string text = fmt::format("factor,{}\n", fmt::join(factors, ","));
  for (Index j = 0; j < f; ++j)
    text += fmt::format("{},{:.8g}\n", factors[j],
                        fmt::join(model.factor_covariance.slice({j, j + 1}).values, ","));
  findings.add_table("factor_covariance.csv", text);
  return {{"factors", f}, {"links", f - model.first_link}, {"daily_regime", model.daily_regime}};
}

Json add_backtest(const Series& series, const std::vector<BacktestDay>& days, double level,
                  Findings& findings) {
  constexpr Index days_in_a_year = 252;
  std::map<std::pair<Index, std::string>, BacktestRecord> years;
  std::map<std::string, BacktestRecord> totals;
  std::string text = "date,portfolio,return,volatility,value_at_risk\n";
  for (const BacktestDay& day : days) {
    const Index year =
        series.dates.empty() ? 1 + day.day / days_in_a_year : std::stoi(series.dates[day.day]);
    years[{year, day.portfolio}].add(day);
    totals[day.portfolio].add(day);
    text += fmt::format("{},{},{:.7g},{:.7g},{:.7g}\n", name_or_number(series.dates, day.day),
                        csv_cell(day.portfolio), day.earned, day.volatility, day.value_at_risk);
  }
  findings.add_table("backtest_days.csv", text);
  text = "year,portfolio,days,bias,breaches\n";
  for (const auto& [key, year] : years)
    text += fmt::format("{},{},{},{:.4f},{}\n", key.first, csv_cell(key.second), year.days,
                        year.bias(), year.breaches);
  findings.add_table("backtest.csv", text);
  Json portfolios = Json::object();
  for (const auto& [name, total] : totals) {
    portfolios[name] = {{"days", total.days},
                        {"bias", total.bias()},
                        {"breaches", total.breaches},
                        {"kupiec_p_value", kupiec_test(total.days, total.breaches, level)}};
  }
  return {{"level", level}, {"portfolios", portfolios}};
}

}  // namespace symnmf
