#include "src/risk/backtest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/risk/portfolio.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

constexpr Index year = 252;
constexpr Index days_between_fits = 21;
constexpr Index longest_fit = 3 * year;

Index shortest_fit(double level) { return std::max(year, days_for_level(level)); }

/// 1 for each of this rank's instruments that has risk, and a price that moved on most of the last
/// days.
std::vector<double> traded(const Comm& comm, const Series& past, const RiskModel& model) {
  const Array<double> counts("days with a return", past.rows.local());
  past.for_blocks(comm, {past.observations - days_between_fits, past.observations}, "listings",
                  [&](Range rows, Out block) {
                    mark_moves(block);
                    add_row_dots(block, block, counts.slice(rows));
                  });
  std::vector<double> flags = download(counts);
  for (std::size_t i = 0; i < flags.size(); ++i)
    flags[i] = 2 * flags[i] > days_between_fits && model.specific_variances[i] > 0 ? 1 : 0;
  return flags;
}

/// A user's portfolio is scored on those of its positions that trade, if they are most of it.
decltype(BacktestOptions::portfolios) portfolios_of(const Comm& comm, const Series& past,
                                                    const RiskModel& model,
                                                    const BacktestOptions& options) {
  const std::vector<double> allowed = traded(comm, past, model);
  const double count = comm.sum(static_cast<double>(std::ranges::count(allowed, 1.0)));
  if (count == 0) return {};
  decltype(BacktestOptions::portfolios) all{
      {"equal", allowed}, {"minimum_variance", least_variance(comm, model, allowed)}};
  for (double& weight : all[0].second) weight /= count;
  for (auto [name, weights] : options.portfolios) {
    double balance = 0;
    for (std::size_t i = 0; i < allowed.size(); ++i) {
      const bool trades = allowed[i] > 0 || model.specific_variances[i] == 0;
      balance += (trades ? 1 : -1) * std::abs(weights[i]);
      if (!trades) weights[i] = 0;
    }
    if (comm.sum(balance) > 0) all.emplace_back(name, weights);
  }
  return all;
}

/// Between fits, a forecast rises and falls with that of the portfolio's own history.
void forecast_ahead(const Comm& comm, const Series& past, const Series& ahead, Index first_day,
                    const BacktestOptions& options, std::vector<BacktestDay>& days) {
  const Hush hush;
  const Factorization fit = options.cluster(past);
  if (std::isnan(fit.error)) return;
  const RiskModel model =
      fit_risk_model(comm, past, fit.clustering, fit.reasons, options.half_life);
  const auto portfolios = portfolios_of(comm, past, model, options);
  if (portfolios.empty()) return;
  const Array<float> holdings("holdings", past.rows.local(), std::ssize(portfolios));
  const Array<float> shares("shares of the gross weight", holdings.rows, holdings.cols);
  for (Index p = 0; p < holdings.cols; ++p) {
    const std::vector<double>& weights = portfolios[p].second;
    copy(upload_rounded("weights", weights), holdings.columns({p, p + 1}));
    copy(upload_rounded("shares", gross_shares(comm, weights)), shares.columns({p, p + 1}));
  }
  const Small covered = coverage_of(comm, past, shares);
  const Small before = earnings_of(comm, past, holdings, &model);
  const Small after = earnings_of(comm, ahead, holdings, nullptr);
  const Attribution attribution(model);
  for (Index p = 0; p < holdings.cols; ++p) {
    const OwnHistory known(before.columns({p, p + 1}).values, options.half_life,
                           covered.columns({p, p + 1}).values);
    const double variance = attribution.of(comm, portfolios[p].second, &known).variance;
    const double multiple = known.tail(options.level).value_at_risk;
    std::vector<double> returns = known.returns;
    for (Index t = 0; t < after.rows && variance > 0; ++t) {
      const double volatility =
          std::sqrt(variance * OwnHistory(returns, options.half_life).variances.back() /
                    known.variances.back());
      returns.push_back(after(t, p));
      days.push_back({first_day + t, portfolios[p].first, after(t, p), known.mean, volatility,
                      multiple * volatility});
    }
  }
}

}  // namespace

void require_days_to_backtest(Index days, double level) {
  const Index needed = shortest_fit(level) + days_between_fits;
  if (days < needed) {
    throw InputError(phrase(
        "<--backtest> needs at least {} returns, {} of them for its first fit, and there are {}",
        needed, shortest_fit(level), days));
  }
}

// Twice the log-likelihood ratio is χ² with one degree of freedom.
double kupiec_test(Index days, Index breaches, double level) {
  const auto term = [&](Index count, double rate) {
    const auto seen = static_cast<double>(count);
    return count > 0 ? seen * std::log(seen / (rate * static_cast<double>(days))) : 0;
  };
  return std::erfc(
      std::sqrt(std::max(term(breaches, 1 - level) + term(days - breaches, level), 0.0)));
}

std::vector<BacktestDay> backtest(const Comm& comm, const Series& series,
                                  const BacktestOptions& options) {
  const Range all{0, series.observations};
  const Index first = shortest_fit(options.level);
  std::vector<BacktestDay> scored;
  Progress progress("backtest");
  for_pieces({first, all.end}, days_between_fits, [&](Range days) {
    const Range known = Range{days.begin - std::max(longest_fit, first), days.begin}.within(all);
    forecast_ahead(comm, *stretch_of(series, known), *stretch_of(series, days), days.begin, options,
                   scored);
    progress.update(static_cast<double>(days.end - first) / static_cast<double>(all.end - first));
  });
  std::ranges::stable_sort(scored, {}, &BacktestDay::day);
  return scored;
}

}  // namespace symnmf
