#include "src/risk/scenarios.hpp"

#include <fmt/core.h>

#include <regex>
#include <span>
#include <sstream>

#include "kernels/series/prices.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/io/table/cells.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// A year or a month stands for all its days. Without dates, days count from 0.
Range days_of_period(const HeldModel& model, const std::string& period) {
  constexpr std::size_t longest_period = 21;
  if (model.days() == 0)
    throw InputError(
        phrase("<--scenario> needs returns, which this model does not hold; fit it again"));
  const std::vector<std::string>& dates = model.factors.dates;
  const std::string day =
      dates.empty() ? R"((\d{1,9}))" : R"((\d{4}(?:-(?:0[1-9]|1[0-2])(?:-[0-3]\d)?)?))";
  std::smatch ends;
  if (period.size() > longest_period ||
      !std::regex_match(period, ends, std::regex(day + ":" + day)))
    throw InputError(phrase("<--scenario> takes FROM:TO, such as {}, not '{}'",
                            dates.empty() ? "100:120" : "2020-02-20:2020-03-23", period));
  const std::string from = ends[1];
  const std::string to = ends[2];
  Range days;
  bool inside = false;
  if (dates.empty()) {
    days = {std::stoll(from), std::stoll(to) + 1};
    inside = days.end <= model.days();
  } else {
    days = {std::ranges::count_if(dates, [&](const auto& date) { return date < from; }),
            std::ranges::count_if(
                dates, [&](const auto& date) { return date.substr(0, to.size()) <= to; })};
    inside =
        from >= dates.front().substr(0, from.size()) && to <= dates.back().substr(0, to.size());
  }
  if (inside && days.begin < days.end) return days;
  throw InputError(phrase("<--scenario '{}'> {} the model's returns, which run from {} to {}",
                          period, inside ? "holds none of" : "reaches outside",
                          dates.empty() ? "0" : dates.front(),
                          dates.empty() ? std::to_string(model.days() - 1) : dates.back()));
}

/// Each position is held throughout, so its returns compound. Where a later return of the period
/// holds the move across a gap, the model does not stand in for the gap as well.
Scenario over_period(const HeldModel& model, const std::string& period) {
  const Range days = days_of_period(model, period);
  const Range until{0, days.end};
  const std::vector<float> present = download(clone(model.present.columns(until)));
  std::vector<float> daily = download(clone(model.returns.columns(days)));
  Scenario found{period};
  for (Index i = 0; i < model.returns.rows; ++i) {
    const std::span seen(&present[i * days.end], days.end);
    const Range priced{std::find(seen.begin(), seen.end(), 1.0F) - seen.begin(),
                       seen.rend() - std::find(seen.rbegin(), seen.rend(), 1.0F)};
    bool is_modelled = false;
    for (Index t = days.begin; t < days.end; ++t) {
      if (seen[t] != 0) continue;
      if (model.keeps_gap_moves && priced.contains(t)) {
        daily[i * days.size() + t - days.begin] = 0;
      } else {
        is_modelled = true;
      }
    }
    if (is_modelled) found.modelled.push_back(i);
  }
  const Array<float> whole("returns over a period", model.returns.rows);
  compound(upload("returns of a period", daily, days.size()),
           model.return_type != ReturnType::simple, whole);
  found.returns = on_host(whole).values;
  for (double& r : found.returns) r = model.return_type == ReturnType::log ? std::expm1(r) : r;
  return found;
}

/// The other factors move as their covariances with that one lead one to expect.
Scenario under_shock(const HeldModel& model, const std::string& shock) {
  const std::size_t equals = shock.find('=');
  const double size = equals == std::string::npos
                          ? NAN
                          : read_number(shock.substr(equals + 1), false).value_or(NAN);
  if (!std::isfinite(size))
    throw InputError(phrase("<--shock> takes FACTOR=RETURN, such as market=-0.1, not '{}'", shock));
  if (size < -1 && model.return_type == ReturnType::simple)
    throw InputError(
        phrase("<--shock '{}'> loses more than everything; a fall of 10% is -0.1", shock));
  const std::vector<std::string>& names = model.factors.names;
  const Index j = std::ranges::find(names, trimmed(shock.substr(0, equals))) - names.begin();
  if (j == std::ssize(names))
    throw InputError(phrase("<--shock '{}'> names no factor of the model, which has {}", shock,
                            format_list(names)));
  const double variance = model.factor_covariance(j, j);
  if (variance <= 0) throw InputError(phrase("<--shock '{}'>: that factor has no variance", shock));
  const Array<float> returns("returns under a shock", model.exposures.rows);
  mix(model.exposures, size / variance * model.factor_covariance.columns({j, j + 1}), returns);
  return {shock, on_host(returns).values};
}

}  // namespace

std::vector<Scenario> scenarios_of(const HeldModel& model, const std::string& periods,
                                   const std::string& shocks) {
  std::vector<Scenario> all;
  for (const auto& [list, scenario] : {std::pair(periods, &over_period), {shocks, &under_shock}}) {
    std::istringstream items(list);
    for (std::string item; std::getline(items, item, ',');)
      all.push_back(scenario(model, std::string(trimmed(item))));
  }
  return all;
}

}  // namespace symnmf
