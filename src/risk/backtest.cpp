#include "src/risk/backtest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "src/core/log.hpp"
#include "src/risk/exposures.hpp"
#include "src/risk/portfolio.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

constexpr Index year = 252;
constexpr Index days_between_fits = 21;
constexpr Index longest_fit = 3 * year;
constexpr std::array names{"equal", "minimum_variance", "portfolio"};

Index shortest_fit(double level) { return std::max(year, days_for_level(level)); }

/// 1 for each of this rank's instruments that has risk, and a return on most of the last days.
std::vector<double> traded(const Comm& comm, const Series& past, const RiskModel& model) {
  const Array<double> counts("days with a return", past.rows.local());
  past.for_blocks(comm, {past.observations - days_between_fits, past.observations}, "listings",
                  [&](Range rows, Out block) {
                    mark_present(block, block);
                    add_row_dots(block, block, counts.slice(rows));
                  });
  std::vector<double> flags = download(counts);
  for (std::size_t i = 0; i < flags.size(); ++i)
    flags[i] = 2 * flags[i] > days_between_fits && model.specific_variances[i] > 0 ? 1 : 0;
  return flags;
}

/// In the order of `names`. The user's is left out unless all its positions are traded.
std::vector<std::vector<double>> portfolios_of(const Comm& comm, const Series& past,
                                               const RiskModel& model,
                                               const BacktestOptions& options) {
  const std::vector<double> allowed = traded(comm, past, model);
  const double count = comm.sum(static_cast<double>(std::ranges::count(allowed, 1.0)));
  if (count == 0) return {};
  std::vector portfolios{allowed, least_variance(comm, model, allowed)};
  for (double& weight : portfolios[0]) weight /= count;
  if (!options.portfolio) return portfolios;
  bool known = true;
  for (std::size_t i = 0; i < allowed.size(); ++i)
    known = known &&
            (options.portfolio->at(i) == 0 || allowed[i] > 0 || model.specific_variances[i] == 0);
  if (!comm.any(!known)) portfolios.push_back(*options.portfolio);
  return portfolios;
}

/// Each day's forecast of a portfolio's variance, over the first day's.
std::vector<double> changes_in_variance(const Comm& comm, const PortfolioRisk& risk,
                                        const std::vector<int>& labels,
                                        const std::vector<Levels>& levels) {
  std::vector<double> parts(levels[0].clusters.size() + 1);
  for (std::size_t i = 0; i < labels.size(); ++i)
    parts[labels[i] + 1] += std::abs(risk.contributions[i]);
  parts = comm.sum(parts);
  const double whole = std::accumulate(parts.begin(), parts.end(), 0.0);
  std::vector<double> changes;
  changes.reserve(levels.size());
  for (const Levels& day : levels) {
    double others = 0;
    for (int c = -1; c + 1 < std::ssize(parts); ++c)
      others += parts[c + 1] / whole * day.of(c) / levels[0].of(c);
    changes.push_back(std::lerp(others, day.market / levels[0].market, risk.market_share));
  }
  return changes;
}

/// Calls score(portfolio, day, return over its forecast volatility, whether it is a breach).
void forecast_ahead(const Comm& comm, const Series& past, const Series& ahead,
                    const BacktestOptions& options,
                    const std::function<void(Index, Index, double, bool)>& score) {
  const Hush hush;
  const Factorization fit = options.cluster(past);
  if (std::isnan(fit.error)) return;
  RiskModel model = fit_risk_model(comm, past, fit.clustering, fit.reasons, options.half_life);
  const std::vector<std::vector<double>> portfolios = portfolios_of(comm, past, model, options);
  if (portfolios.empty()) return;
  const Array<float> holdings("holdings", past.rows.local(), std::ssize(portfolios));
  for (Index p = 0; p < holdings.cols; ++p)
    copy(upload_rounded("weights", portfolios[p]), holdings.columns({p, p + 1}));
  const Small before = earnings_of(comm, past, holdings, &model);
  const Small after = earnings_of(comm, ahead, holdings, nullptr);
  model.regime.observe(comm, ahead, market_and_clusters(comm, ahead, fit.clustering, 0).values);
  std::vector<Levels> levels(after.rows);
  for (Index t = 0; t < after.rows; ++t) levels[t] = model.regime.forecast(past.observations + t);
  for (Index p = 0; p < holdings.cols; ++p) {
    const PortfolioRisk risk = portfolio_risk(comm, model, portfolios[p]);
    if (risk.volatility == 0) continue;
    const std::vector<double> earned = before.columns({p, p + 1}).values;
    const double mean =
        std::accumulate(earned.begin(), earned.end(), 0.0) / static_cast<double>(before.rows);
    const Tail tail = tail_of(earned, options.half_life, options.level);
    const std::vector<double> changes =
        changes_in_variance(comm, risk, fit.clustering.labels, levels);
    for (Index t = 0; t < after.rows; ++t) {
      const double volatility = risk.volatility * std::sqrt(changes[t]);
      score(p, t, (after(t, p) - mean) / volatility,
            -after(t, p) > tail.value_at_risk * volatility);
    }
  }
}

}  // namespace

void require_days_to_backtest(Index days, double level) {
  const Index needed = shortest_fit(level) + days_between_fits;
  if (days < needed) {
    throw InputError(fmt::format(
        "--backtest needs at least {} returns, {} of them for its first fit, and there are {}",
        needed, shortest_fit(level), days));
  }
}

std::vector<BacktestYear> backtest(const Comm& comm, const Series& series,
                                   const BacktestOptions& options) {
  const Range all{0, series.observations};
  const Index first = shortest_fit(options.level);
  std::map<std::pair<Index, Index>, BacktestYear> records;
  Progress progress("backtest");
  for_pieces({first, all.end}, days_between_fits, [&](Range days) {
    const Range known = Range{days.begin - std::max(longest_fit, first), days.begin}.within(all);
    forecast_ahead(comm, *stretch_of(series, known), *stretch_of(series, days), options,
                   [&](Index p, Index t, double z, bool breach) {
                     const Index day = days.begin + t;
                     const Index number =
                         series.dates.empty() ? 1 + day / year : std::stoi(series.dates[day]);
                     BacktestYear& record = records[{number, p}];
                     record = {std::to_string(number), names.at(p), record.days + 1,
                               record.squares + z * z, record.breaches + (breach ? 1 : 0)};
                   });
    progress.update(static_cast<double>(days.end - first) / static_cast<double>(all.end - first));
  });
  std::vector<BacktestYear> years;
  years.reserve(records.size());
  for (const auto& record : records) years.push_back(record.second);
  return years;
}

}  // namespace symnmf
