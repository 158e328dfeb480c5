#include "src/clustering/labels/significance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace symnmf {
namespace {

/// With fewer, as in the tail of a short window, even real members are seldom clear of chance.
constexpr Index fewest_days_to_judge = 60;
/// So many standard errors beyond a significant score, an instrument is well clear of chance.
constexpr double well_clear = 1.5;
/// Centres whose mean correlation is under this show no market.
constexpr double least_market = 0.1;
/// A squared loading cannot pass 1, so beyond noise the assumption is wrong.
constexpr double most_squared_loading = 1.1;
/// The members of a real group of short histories lead by so many standard errors.
constexpr double lead_of_a_real_group = 3.0;
/// By √(2 ln 5k), the closest of k unrelated clusters passes about one time in forty.
constexpr double strictness = 5.0;
/// A leak is known to about this share of itself.
constexpr double error_of_a_leak = 0.125;
/// Of a real cluster, at least this share is well clear of chance, however many outsiders join.
constexpr double least_clear_share = 0.1;

/// A row's part along the market, over the length of what is left of it.
double market_ratio(double correlation) {
  return correlation / std::sqrt(std::max(1 - correlation * correlation, 0.01));
}

/// A cluster's unit centre, as it would be with the market in: own·residual + market·m.
struct Centre {
  double size = 0;
  double own = 1;
  double market = 0;
  double members_market = 0;  ///< the mean market_ratio() of its members
  double residual = 1;        ///< the length of the mean of its members, without the market
  double weight = 0;          ///< in m
  double length = 0;          ///< of the mean of its members with the market in
};

std::vector<Centre> centres_with_market(const Comm& comm, const Evidence& evidence) {
  Small sums(evidence.centres.rows, 3);
  for (std::size_t i = 0; i < evidence.labels.size(); ++i) {
    const int c = evidence.labels[i];
    if (c < 0) continue;
    const double ratio = market_ratio(evidence.market_correlations[i]);
    sums(c, 0) += 1;
    sums(c, 1) += ratio;
    sums(c, 2) += evidence.market_weights[i] / std::hypot(1, ratio);
  }
  sums = comm.sum(sums);
  std::vector<Centre> centres(sums.rows);
  for (Index c = 0; c < sums.rows; ++c) {
    const double size = sums(c, 0);
    if (size == 0) continue;
    // The mean of unit rows that have the closeness K has the length s, with s² = Ks + 1/size.
    const double half = size > 1 ? evidence.summed_closeness(c, c) / size / 2 : 0;
    const double residual = half + std::sqrt(half * half + 1 / size);
    const double ratio = sums(c, 1) / size;
    const double length = std::hypot(residual, ratio);
    centres[c] = {size,
                  residual / length,
                  ratio / length,
                  ratio,
                  residual,
                  sums(c, 2) * length,
                  length / std::hypot(1, ratio)};
  }
  return centres;
}

/// The removed market m holds a little of every cluster, so a row that follows only the true market
/// keeps a residual, and seems close to the clusters that are most like the market. This is that
/// closeness for each cluster, at a market_ratio() of 1. The true market is what the centres have
/// in common: with loadings λ on it, two centres correlate by λ·λ'.
std::vector<double> market_leaks(const std::vector<Centre>& centres, const Small& correlations) {
  const Index k = correlations.rows;
  const auto count = static_cast<double>(
      std::count_if(centres.begin(), centres.end(), [](const Centre& c) { return c.size > 0; }));
  std::vector<double> sums(k);
  std::vector<double> squares(k);
  for (Index c = 0; c < k; ++c) {
    for (Index d = 0; d < k; ++d) {
      sums[c] += c == d ? 0 : correlations(c, d);
      squares[c] += c == d ? 0 : correlations(c, d) * correlations(c, d);
    }
  }
  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  std::vector<double> leaks(k);
  if (count < 2 || total < least_market * count * (count - 1)) return leaks;
  double lengths = 0;
  for (const Centre& centre : centres) lengths += centre.length;
  std::vector<double> loadings(k);
  double of_true = 0;
  double of_removed = 0;
  for (Index c = 0; c < k; ++c) {
    const double others = std::max(total - 2 * sums[c], 1e-3);
    loadings[c] = std::sqrt(std::clamp((sums[c] * sums[c] - squares[c]) / others, 0.0, 1.0));
    if (count == 2 && centres[c].size > 0) {
      // Two centres give only λ·λ', so their members are taken to follow the market equally.
      const double own = centres[c].length;
      const double squared = total / 2 * (lengths - own) / own;
      if (squared > most_squared_loading) return leaks;
      loadings[c] = std::sqrt(squared);
    }
    of_true += centres[c].weight * loadings[c];
    of_removed += centres[c].weight * centres[c].market;
  }
  for (Index c = 0; c < k && of_true > 0; ++c) {
    leaks[c] = (loadings[c] * of_removed / of_true - centres[c].market) / centres[c].own;
  }
  return leaks;
}

/// Short histories have little to go by, and share the accidents of their few days, so they readily
/// form clusters of their own. A real group of them is far closer to itself than to any other.
std::vector<bool> find_cohorts(const Comm& comm, const Evidence& evidence) {
  const auto is_short = [&](int days) { return 2 * Index{days} < evidence.days; };
  if (!comm.any(std::ranges::any_of(evidence.observations, is_short)))
    return std::vector<bool>(evidence.centres.rows);
  enum Column { members, short_ones, margin_scores, columns };
  Small sums(evidence.centres.rows + 1, columns);  // the last row is for everyone
  for (std::size_t i = 0; i < evidence.labels.size(); ++i) {
    if (evidence.labels[i] < 0) continue;
    const bool doubtful = is_short(evidence.observations[i]) &&
                          (evidence.confirmed.empty() || !evidence.confirmed[i]);
    for (const Index row : {Index{evidence.labels[i]}, sums.rows - 1}) {
      sums(row, members) += 1;
      sums(row, short_ones) += doubtful ? 1 : 0;
      sums(row, margin_scores) += score_of(evidence.margins[i], evidence.observations[i]);
    }
  }
  sums = comm.sum(sums);
  const auto mean = [&](Index row, Column column) {
    return sums(row, column) / std::max(sums(row, members), 1.0);
  };
  std::vector<bool> cohorts(sums.rows - 1);
  for (Index c = 0; c < std::ssize(cohorts); ++c) {
    cohorts[c] = mean(c, short_ones) > (1 + mean(sums.rows - 1, short_ones)) / 2 &&
                 mean(c, margin_scores) < lead_of_a_real_group;
  }
  return cohorts;
}

}  // namespace

double noise_edge(Index instruments, Index observations) {
  return std::pow(
      1 + std::sqrt(static_cast<double>(instruments) / static_cast<double>(observations)), 2);
}

double score_of(double correlation, double observations) {
  return std::atanh(std::clamp(correlation, -0.999, 0.999)) *
         std::sqrt(std::max(observations - 3, 1.0));
}

double significant_score(Index k) {
  return std::sqrt(2 * std::log(strictness * static_cast<double>(k)));
}

Relations test_significance(const Comm& comm, const Evidence& evidence) {
  const Index k = evidence.centres.rows;
  const std::vector<Centre> centres = centres_with_market(comm, evidence);
  Relations relations{
      .members = Small(k, k), .centres = Small(k, k), .cohorts = find_cohorts(comm, evidence)};
  for (Index c = 0; c < k; ++c) {
    const Centre& a = centres[c];
    for (Index d = 0; d < k && a.size > 0; ++d) {
      const Centre& b = centres[d];
      if (b.size == 0) continue;
      relations.centres(c, d) = a.own * b.own * evidence.centres(c, d) + a.market * b.market;
      relations.members(c, d) =
          (evidence.summed_closeness(c, d) / a.size * b.own + a.members_market * b.market) /
          std::hypot(1, a.members_market);
    }
  }

  const double chance = significant_score(k);
  const std::vector<double> leaks = market_leaks(centres, relations.centres);
  double market_weight = 0;
  for (std::size_t i = 0; i < evidence.labels.size(); ++i)
    market_weight += evidence.labels[i] >= 0 ? evidence.market_weights[i] : 0;
  market_weight = comm.sum(market_weight);
  std::vector<double> clear_members(k);
  std::vector<double> closeness(k);
  relations.outsiders.resize(evidence.labels.size());
  for (std::size_t i = 0; i < evidence.labels.size(); ++i) {
    const int c = evidence.labels[i];
    if (c < 0) continue;
    const double leak = leaks[c] * market_ratio(evidence.market_correlations[i]);
    // Each row is a part of the market itself, and loses that much correlation with every other.
    const double own_part = evidence.market_correlations[i] == 0
                                ? 0
                                : evidence.market_weights[i] / market_weight / centres[c].residual;
    const double found = centres[c].size > 1 ? evidence.closeness[i] + own_part : 0;
    const double at_most = leak + error_of_a_leak * std::abs(leak);
    relations.outsiders[i] =
        centres[c].size == 1 || score_of(found - at_most, evidence.observations[i]) < chance;
    // The leak of one cluster in two rests on an assumption, which may flag but not dissolve it.
    const double real = found - (k > 2 && centres[c].size > 1 && leaks[c] > 0 ? leak : 0);
    clear_members[c] += score_of(real, evidence.observations[i]) > chance + well_clear ? 1 : 0;
    closeness[c] += real;
  }
  clear_members = comm.sum(clear_members);
  closeness = comm.sum(closeness);
  // Members were chosen for being close, so a cluster needs more than each of them does: some that
  // are well clear of chance or, where they are many and weak, an eigenvalue over the noise.
  for (Index c = 0; c < k; ++c) {
    const double size = std::max(centres[c].size, 1.0);
    const double eigenvalue = std::pow(std::max(closeness[c], 0.0), 2) / size;
    relations.hollow.push_back(evidence.days >= fewest_days_to_judge &&
                               clear_members[c] < std::max(2.0, least_clear_share * size) &&
                               eigenvalue < noise_edge(evidence.instruments, evidence.days));
  }
  return relations;
}

}  // namespace symnmf
