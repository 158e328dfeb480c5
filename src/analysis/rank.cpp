#include "symnmf/analysis/rank.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/matrix/storage.hpp"

namespace symnmf {
namespace {

constexpr Index first_width = 32;
constexpr Index widest_probe = 512;
/// Real markets stay under a clear gap; a decisive one ends the search for a wider one.
constexpr double clear_gap = 2.5;
constexpr double decisive_gap = 5;

double noise_edge(Index instruments, Index observations) {
  return std::pow(
      1 + std::sqrt(static_cast<double>(instruments) / static_cast<double>(observations)), 2);
}

/// Ranks the candidates from 2 to `most`. The drop after the first eigenvalue is passed over, since
/// a market makes it the largest whatever lies behind it.
void find_gaps(RankChoice& choice, Index most) {
  const std::vector<double>& values = choice.spectrum;
  choice.gap = choice.runner_up_gap = 0;
  for (Index k = 2; k <= std::min(most, std::ssize(values)) && values[k - 1] > 1e-4 * values[0];
       ++k) {
    // Noise may reach below zero, as in a graph, and its size is then that of either end.
    const double next = k < std::ssize(values) ? std::max(std::abs(values[k]), -values.back()) : 0;
    const double ratio = values[k - 1] / std::max(next, 1e-6 * values[0]);
    if (ratio > choice.gap) {
      choice.runner_up = std::exchange(choice.gap_rank, k);
      choice.runner_up_gap = std::exchange(choice.gap, ratio);
    } else if (ratio > choice.runner_up_gap) {
      choice.runner_up = k;
      choice.runner_up_gap = ratio;
    }
  }
}

/// Whether the first eigenvalue is nearly all of S, or stands alone over a flat floor.
bool one_factor_spectrum(const RankChoice& choice) {
  const std::vector<double>& values = choice.spectrum;
  const double total = std::accumulate(values.begin(), values.end(), 0.0,
                                       [](double sum, double v) { return sum + std::abs(v); });
  if (values.size() < 2) return true;
  const double lead = values[0] / std::max(std::abs(values[1]), 1e-6 * values[0]);
  const double floor = values[std::min<std::size_t>(values.size() / 2, 16)];
  return (values[0] > 0.95 * total && choice.gap < lead) ||
         (choice.gap < clear_gap && lead >= clear_gap && values[1] < 1.5 * floor);
}

EdgeCount count_above_edge(const Comm& comm, const Series& series, Range time, std::uint64_t seed) {
  // On ranks, since a few outliers make eigenvalues of their own.
  const Standardised plain =
      standardise(comm, series, time, {Measure::spearman, Market::keep, Transform::identity});
  const auto correlation = gram_operator(comm, plain.rows, plain.z);
  EdgeCount found{0, noise_edge(plain.active, time.size())};
  Subspace space(*correlation);
  for (Index wanted = first_width - oversampling; wanted <= widest_probe; wanted *= 2) {
    space.probe(wanted + oversampling, seed);
    space.converge(wanted, 0.02, 12);
    const std::vector<double> values = space.ritz().values;
    found.count = std::count_if(values.begin(), values.end(),
                                [&](double value) { return value > found.edge; });
    if (found.count < wanted) break;
  }
  return found;
}

}  // namespace

RankHints rank_hints(const Comm& comm, const Series& series, Range time,
                     const MeasureOptions& options, const Standardised& standardised) {
  const bool centred = options.measure != Measure::tpdm && options.market == Market::remove &&
                       options.transform == Transform::identity;
  return {standardised.active, standardised.z.cols, standardised.mean_dependence, centred,
          [&comm, &series, time] { return count_above_edge(comm, series, time, 0); }};
}

RankChoice choose_rank(Operator& s, Subspace& probe, const RankHints& hints, std::uint64_t seed) {
  const bool from_series = hints.columns > 0;
  // Eigenvalues run out at the rank of Z, and are ragged near the end.
  const Index most = (from_series ? std::min(hints.active, hints.columns) : s.rows().n) / 2;
  RankChoice choice;
  for (Index width = first_width;; width *= 2) {
    const Index asked = std::min(width, s.rows().n);
    probe.probe(asked - probe.width(), seed);
    if (s.cheap_passes()) probe.converge(asked - std::min(asked - 1, oversampling), 0.1, 12);
    probe.keep_leading(asked);
    choice.spectrum = probe.ritz().values;
    if (choice.spectrum.empty() || choice.spectrum[0] <= 0)
      throw InputError("the matrix has no positive eigenvalue, so no loadings fit it");
    const bool exhausted = probe.width() < width;
    find_gaps(choice, exhausted ? most : std::min(most, width - 4));
    const bool at_floor =
        from_series && choice.spectrum.back() <
                           noise_edge(hints.active, hints.columns) *
                               (1 - choice.spectrum[0] / static_cast<double>(hints.active)) / 2;
    if (exhausted || at_floor || choice.gap >= (s.cheap_passes() ? 1.5 : decisive_gap) ||
        width >= std::min(widest_probe, most + 4))
      break;
  }
  for (double& value : choice.spectrum) value /= s.unit();

  // A graph's noise is far nearer its signal than a correlation's is.
  const bool clear = choice.gap >= (s.cheap_passes() ? 1.5 : clear_gap);
  if (from_series && (!clear || hints.mean_dependence > 0.8)) {
    const EdgeCount above = hints.count_above_edge();
    choice.noise_edge = above.edge;
    if (!clear || above.count <= 1) {
      choice.k = std::max<Index>(above.count, 1);
      choice.rule = RankRule::marchenko_pastur;
    }
  } else if (!from_series && one_factor_spectrum(choice)) {
    choice.k = 1;
    choice.rule = RankRule::one_factor;
  }
  if (choice.k == 0 && clear) {
    choice.k = choice.gap_rank + (hints.lost_a_direction ? 1 : 0);
    choice.rule = RankRule::gap;
  }
  if (choice.k > 0) return choice;
  std::vector<std::string> shown;
  for (const double value : choice.spectrum) shown.push_back(fmt::format("{:.3g}", value));
  throw InputError(
      fmt::format("the spectrum has no clear gap (the largest ratio is {:.2f}, after eigenvalue "
                  "{}), so give --k, or try "
                  "--k cv. Leading eigenvalues: {}",
                  choice.gap, choice.gap_rank, format_list(shown, 24)));
}

std::string describe(const RankChoice& choice) {
  const auto gap = [](Index k, double ratio) {
    return fmt::format("{} (eigenvalue ratio {:.3g})", k, ratio);
  };
  if (choice.rule == RankRule::gap) {
    return fmt::format(
        "k = {} by the eigenvalue gap (ratio {:.3g}){}", choice.k, choice.gap,
        choice.runner_up > 0 ? "; runner-up " + gap(choice.runner_up, choice.runner_up_gap) : "");
  }
  if (choice.rule == RankRule::marchenko_pastur) {
    return fmt::format(
        "k = {} by the count of eigenvalues over the Marchenko-Pastur edge, {:.3g}{}", choice.k,
        choice.noise_edge,
        choice.gap_rank > 0 ? "; runner-up " + gap(choice.gap_rank, choice.gap) : "");
  }
  return fmt::format("k = {} ({})", choice.k, name_of(choice.rule));
}

}  // namespace symnmf
