#include "src/risk/links.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "src/comm/chosen_rows.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

constexpr double least_correlation = 0.5;
constexpr Index most_links = 200;

/// Of two rows, over the days that both have.
struct PairMoments {
  double first = 0, second = 0, covariance = 0;
  double draws = 0;  ///< the count of equal weights that would tell as much

  double correlation() const {
    return first * second > 0 ? covariance / std::sqrt(first * second) : 0;
  }
  /// The variance of the second that the first leaves.
  double unexplained() const { return second * (1 - correlation() * correlation()); }
};

/// Values are cut off at `most` in size.
PairMoments moments_of(const Small& x, Index a, Index b, const std::vector<double>& weights,
                       std::array<double, 2> most = {HUGE_VAL, HUGE_VAL}) {
  double total = 0, squared = 0, u = 0, v = 0, uu = 0, vv = 0,
         uv = 0;  // NOLINT(readability-isolate-declaration)
  for (Index t = 0; t < x.cols; ++t) {
    if (std::isnan(x(a, t) + x(b, t))) continue;
    const double w = weights[t];
    const double first = std::clamp(x(a, t), -most[0], most[0]);
    const double second = std::clamp(x(b, t), -most[1], most[1]);
    total += w;
    squared += w * w;
    u += w * first;
    v += w * second;
    uu += w * first * first;
    vv += w * second * second;
    uv += w * first * second;
  }
  if (total == 0) return {};
  return {std::max(uu - u * u / total, 0.0) / total, std::max(vv - v * v / total, 0.0) / total,
          (uv - u * v / total) / total, total * total / squared};
}

/// The instruments of the likely pairs, on every rank.
struct Linkable {
  std::vector<Index> instruments;
  Small returns, exposures, residuals;
  std::vector<double> specific_variances, leverages;
};

Linkable gather_candidates(const Comm& comm, const Series& series, const RiskModel& model,
                           const std::vector<double>& leverages, std::vector<Index> instruments) {
  std::ranges::sort(instruments);
  instruments.erase(std::unique(instruments.begin(), instruments.end()), instruments.end());
  const auto of_rows = [&](In local) {
    return on_host(gather_chosen(comm, series.rows, instruments, local));
  };
  Linkable found{instruments,
                 on_host(gather_returns(comm, series, {0, series.observations}, instruments)),
                 of_rows(model.exposures),
                 {},
                 of_rows(upload("specific variances", model.specific_variances)).values,
                 of_rows(upload_rounded("leverages", leverages)).values};
  found.residuals = found.returns - found.exposures * transpose(model.factors.returns);
  return found;
}

/// Whether b is so like a that their exposures differ only by error, as where one listed later.
bool are_twins(const Linkable& all, Index a, Index b, const std::vector<double>& weights) {
  const PairMoments whole = moments_of(all.returns, a, b, weights);
  return std::abs(whole.correlation()) > 0.9 &&
         whole.unexplained() < moments_of(all.residuals, a, b, weights).unexplained();
}

struct Pair {
  Index a = 0, b = 0;  ///< among the candidates
  double strength = 0;
};

/// The size of the correlation if it is beyond doubt among n instruments, and else 0.
double strength_of(const Linkable& all, Index a, Index b, const std::vector<double>& weights,
                   Index n) {
  const Small& compared = are_twins(all, a, b, weights) ? all.returns : all.residuals;
  const PairMoments plain = moments_of(compared, a, b, weights);
  // One day, such as that of a merger, does not make a link.
  const PairMoments trimmed = moments_of(compared, a, b, weights,
                                         {3 * std::sqrt(plain.first), 3 * std::sqrt(plain.second)});
  const double size =
      std::min({std::abs(plain.correlation()), std::abs(trimmed.correlation()), 1 - 1e-9});
  const double score = std::atanh(size) * std::sqrt(std::max(plain.draws - 3, 0.0));
  // A cross-section itself makes the residuals of a small cluster's members opposite.
  const double leverage = std::max(all.leverages[a], all.leverages[b]);
  if (&compared == &all.residuals && plain.covariance < 0 && leverage > 0.2) return 0;
  return size >= least_correlation && score > 1 + 2 * std::sqrt(std::log(n))
             ? std::abs(plain.correlation())
             : 0;
}

/// A candidate's place in a link.
struct LinkMember {
  Index link = -1;
  double loading = 0;  ///< its residuals' correlation with the link
  double exposure = 0;
};

void borrow_exposures(Linkable& all, Index from, Index to, const std::vector<double>& weights) {
  const PairMoments whole = moments_of(all.returns, from, to, weights);
  const double slope = whole.covariance / whole.first;
  for (Index j = 0; j < all.exposures.cols; ++j)
    all.exposures(to, j) = slope * all.exposures(from, j);
  for (Index t = 0; t < all.returns.cols; ++t)
    all.residuals(to, t) =
        all.returns(to, t) - slope * (all.returns(from, t) - all.residuals(from, t));
}

/// The closest pair of a group starts its link, and others join through their partners. Returns the
/// variance of each link, to which its first member has an exposure of 1.
std::vector<double> form_links(const std::vector<Pair>& pairs, const std::vector<double>& weights,
                               Linkable& all, std::vector<LinkMember>& members) {
  const auto draws = [&](Index a) { return moments_of(all.returns, a, a, weights).draws; };
  std::vector<double> variances;
  for (auto [a, b, strength] : pairs) {
    if (members[a].link < 0 && (members[b].link >= 0 || draws(b) > draws(a))) std::swap(a, b);
    if (members[b].link >= 0 || (members[a].link < 0 && std::ssize(variances) == most_links))
      continue;
    if (are_twins(all, a, b, weights)) borrow_exposures(all, a, b, weights);
    const PairMoments both = moments_of(all.residuals, a, b, weights);
    const double size = std::min(std::abs(both.correlation()), 1 - 1e-6);
    if (members[a].link < 0) {
      members[a] = {std::ssize(variances), std::sqrt(size), 1};
      const double own = std::min(both.first, all.specific_variances[a]) * (1 - size);
      variances.push_back(std::exchange(all.specific_variances[a], own) - own);
    }
    const LinkMember& partner = members[a];
    const double loading = std::min(size / partner.loading, 1 - 5e-7);
    const double ratio = std::copysign(std::sqrt(both.second / both.first), both.covariance);
    members[b] = {partner.link, loading, partner.exposure * ratio * loading / partner.loading};
    all.specific_variances[b] = both.second * (1 - loading * loading);
  }
  return variances;
}

/// days × links, by weighted least squares on the members' residuals.
Small returns_of_links(const Linkable& all, const std::vector<LinkMember>& members, Index links) {
  Small sums(all.returns.cols, links);
  Small totals = sums;
  for (Index a = 0; a < std::ssize(members); ++a) {
    const auto [link, loading, exposure] = members[a];
    for (Index t = 0; t < sums.rows && link >= 0; ++t) {
      if (std::isnan(all.residuals(a, t))) continue;
      sums(t, link) += exposure * all.residuals(a, t) / all.specific_variances[a];
      totals(t, link) += exposure * exposure / all.specific_variances[a];
    }
  }
  std::ranges::transform(sums.values, totals.values, sums.values.begin(),
                         [](double sum, double total) { return total > 0 ? sum / total : 0; });
  return sums;
}

}  // namespace

void add_links(const Comm& comm, const Series& series, const std::vector<double>& weights,
               const std::vector<double>& leverages, RiskModel& model) {
  const std::vector<std::array<Index, 2>> likely =
      likely_partners(comm, series, weights, leverages, model);
  if (likely.empty()) return;
  std::vector<Index> instruments;
  for (const auto& pair : likely) instruments.insert(instruments.end(), pair.begin(), pair.end());
  Linkable all = gather_candidates(comm, series, model, leverages, std::move(instruments));
  const auto place = [&](Index i) {
    return std::ranges::lower_bound(all.instruments, i) - all.instruments.begin();
  };
  std::vector<Pair> pairs;
  for (const auto& [i, j] : likely) {
    const auto [a, b] = std::pair<Index, Index>(std::minmax(place(i), place(j)));
    if (const double strength = strength_of(all, a, b, weights, series.rows.n); strength > 0)
      pairs.push_back({a, b, strength});
  }
  std::ranges::stable_sort(pairs, std::greater<>(), &Pair::strength);
  std::vector<LinkMember> members(all.instruments.size());
  const std::vector<double> variances = form_links(pairs, weights, all, members);
  const Index links = std::ssize(variances);
  if (links == 0) return;

  const Index f = model.first_link;
  Small covariance(f + links, f + links);
  for (Index j = 0; j < f; ++j) std::copy_n(&model.factor_covariance(j, 0), f, &covariance(j, 0));
  for (Index link = 0; link < links; ++link) {
    covariance(f + link, f + link) = variances[link];
    model.factors.names.push_back(fmt::format("link_{}", link));
  }
  model.factor_covariance = covariance;
  model.factors.returns =
      side_by_side(model.factors.returns, returns_of_links(all, members, links));
  Array<float> exposures("exposures", model.exposures.rows, f + links);
  copy(model.exposures, exposures.columns({0, f}));
  const Range own = own_places(series.rows, all.instruments);
  for (Index a = own.begin; a < own.end; ++a) {
    if (members[a].link < 0) continue;
    const Index i = all.instruments[a] - series.rows.mine().begin;
    Small row = side_by_side(all.exposures.slice({a, a + 1}), Small(1, links));
    row(0, f + members[a].link) = members[a].exposure;
    copy(upload_rounded(row), exposures.slice({i, i + 1}));
    model.specific_variances[i] = static_cast<float>(all.specific_variances[a]);
  }
  model.exposures = std::move(exposures);
}

}  // namespace symnmf
