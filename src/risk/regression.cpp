#include "src/risk/regression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/dense/products.hpp"
#include "kernels/solvers/assignment.hpp"
#include "src/series/measure.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Monthly dates as their months, which a file may label by the first day or the last. A date in
/// the midst of a month stays. Empty unless there is at most one a month.
std::vector<std::string> as_months(const std::vector<std::string>& dates) {
  std::vector<std::string> months;
  for (std::size_t t = 0; t < dates.size(); ++t) {
    const std::string month = dates[t].substr(0, 7);
    if (dates[t].size() != 10 || (t > 0 && dates[t - 1].starts_with(month))) return {};
    const std::string day = dates[t].substr(8);
    months.push_back(day <= "05" || day >= "24" ? month : dates[t]);
  }
  return months;
}

}  // namespace

bool label_months_differently(const Series& series, const Factors& factors) {
  const auto shared = [](const std::vector<std::string>& a, const std::vector<std::string>& b) {
    return std::ranges::count_if(
        a, [&](const std::string& date) { return std::ranges::binary_search(b, date); });
  };
  return shared(as_months(series.dates), as_months(factors.dates)) >
         shared(series.dates, factors.dates);
}

Shared shared_observations(const Series& series, const Factors& factors, Needs needs) {
  const bool dated = !series.dates.empty() && !factors.dates.empty();
  const Index k = factors.returns.cols;
  if (!dated && series.observations != factors.returns.rows) {
    throw InputError(
        fmt::format("the series has {} returns and the factors {}; without dates on both sides "
                    "they must be equally long",
                    series.observations, factors.returns.rows));
  }
  const bool by_month = needs == Needs::every_factor && label_months_differently(series, factors);
  const std::vector<std::string> ours = by_month ? as_months(series.dates) : series.dates;
  const std::vector<std::string> theirs = by_month ? as_months(factors.dates) : factors.dates;
  Shared shared{{}, Small(0, k)};
  Index other_periods = 0;
  for (int t = 0; t < series.observations; ++t) {
    Index at = t;
    if (dated) {
      at = std::ranges::lower_bound(theirs, ours[t]) - theirs.begin();
      if (at == factors.returns.rows || theirs[at] != ours[t]) continue;
      if (t > 0 && at > 0 && theirs[at - 1] != ours[t - 1]) {
        ++other_periods;
        continue;
      }
    }
    const auto row = factors.returns.values.begin() + at * k;
    const auto gaps = std::count_if(row, row + k, [](double value) { return std::isnan(value); });
    if (gaps >= (needs == Needs::every_factor ? 1 : k)) continue;
    shared.times.push_back(t);
    shared.factors.values.insert(shared.factors.values.end(), row, row + k);
    ++shared.factors.rows;
  }
  if (other_periods > std::ssize(shared.times)) {
    throw InputError(
        fmt::format("{} returns of the series end on a date of the factors but cover another "
                    "period, as monthly and daily returns do; give both at one frequency",
                    other_periods));
  }
  if (shared.times.size() < 3) {
    throw InputError(fmt::format(
        "the series and the factors share only {} dates on which {} has a return",
        shared.times.size(), needs == Needs::every_factor ? "every factor" : "a factor"));
  }
  return shared;
}

Factors cluster_factors(const Comm& comm, const Series& series, const std::vector<int>& labels,
                        Index k, In signs) {
  const Array<int> device_labels = upload("labels", labels);
  const auto members = [&](Range rows, Out weights) {
    indicate(device_labels.slice(rows), signs.cols > 0 ? signs.slice(rows) : In(), weights);
  };
  Factors factors{portfolio_returns(comm, series, k, members), {}, series.dates};
  for (Index c = 0; c < k; ++c) factors.names.push_back(fmt::format("cluster_{}", c));
  return factors;
}

Factors factors_of(const Comm& comm, const Series& series) {
  constexpr Index most_factors = 500;
  if (series.rows.n > most_factors)
    throw InputError(
        fmt::format("{} factors are more than the limit of {}", series.rows.n, most_factors));
  const Array<float> local("factors", series.rows.local(), series.observations);
  comm.agree([&] { series.read(series.rows.mine(), {0, series.observations}, local); });
  const std::vector<float> all = comm.join(download(local));
  Small by_factor(series.rows.n, series.observations);
  by_factor.values.assign(all.begin(), all.end());
  Factors factors{transpose(by_factor), series.names.all(comm), series.dates};
  for (Index j = std::ssize(factors.names); j < series.rows.n; ++j)
    factors.names.push_back(fmt::format("factor_{}", j));
  return factors;
}

Regression regress(const Series& series, const Factors& factors, const ElasticNet& net) {
  const Shared shared = shared_observations(series, factors, Needs::every_factor);
  const Index k = shared.factors.cols - (factors.ends_with_rate ? 1 : 0);
  const Regressors regressors(shared.factors.columns({0, k}));
  const Small minus_rate = -1 * transpose(shared.factors.columns({k, shared.factors.cols}));
  Regression regression{Array<float>("exposures", series.rows.local(), k + regression_extras),
                        shared.factors.rows};
  chosen_days(series, shared.times)
      ->for_blocks({0, shared.factors.rows}, "regressing", [&](Range rows, Out y) {
        if (factors.ends_with_rate)
          mix(upload("ones", std::vector<float>(y.rows, 1)), minus_rate, y, true);
        elastic_net_rows(y, regressors, net, regression.results.slice(rows));
      });
  return regression;
}

}  // namespace symnmf
