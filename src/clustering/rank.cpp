// The rule: k is the last gap in the spectrum. Where that leaves instruments without a group, it is
// the count of eigenvalues over the edge of pure noise, if that is more. A stored matrix tells that
// edge by the size of its other eigenvalues. How S is stored plays no part.

#include "src/clustering/rank.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/clustering/labels/significance.hpp"
#include "src/clustering/spectrum.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/matrix/storage.hpp"
#include "src/series/market.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

constexpr Index widest_probe = 512;
/// Instruments differ in how noisy they are, which lifts the edge of the noise by up to this.
constexpr double uneven_noise = 1.25;
/// Passes that sharpen a narrow probe and a wide one, whose passes are dearer.
constexpr Index narrow_probe_passes = 8;
constexpr Index wide_probe_passes = 2;
/// A gap before the last is a level from this ratio, which a slope does not reach.
constexpr double gap_of_a_level = 1.5;
/// Above this mean dependence nearly all is market, and the gaps are those of the little left.
constexpr double mostly_market = 0.8;
/// An eigenvalue under this share of what noise can reach has no group after it.
constexpr double deep_share_of_noise = 0.6;
/// One factor is all of a matrix of which it has this share of the squares.
constexpr double all_of_the_norm = 0.999;

Index count_over(const std::vector<double>& values, double edge) {
  return std::count_if(values.begin(), values.end(), [&](double value) { return value > edge; });
}

/// Doubles the probe until it has reached the noise, or its limit.
Spectrum look_until(Operator& s, Subspace& probe, Index most, std::uint64_t seed,
                    const std::function<bool(const Spectrum&)>& reached_noise) {
  for (Index width = first_probe_width;; width *= 2) {
    Spectrum spectrum = look_at_spectrum(
        s, probe, width, most,
        width <= 2 * first_probe_width ? narrow_probe_passes : wide_probe_passes, seed);
    if (probe.width() < width || width >= std::min(widest_probe, most + unsettled_eigenvalues) ||
        reached_noise(spectrum))
      return spectrum;
  }
}

/// The last gap, and before it those at which all instruments fall into broader groups.
std::vector<Index> levels_of(const Spectrum& spectrum) {
  std::vector<Index> levels = spectrum.gaps();
  if (levels.empty()) return levels;
  std::erase_if(levels, [&, last = levels.back()](Index r) {
    return r != last && (spectrum.ratio(r) < gap_of_a_level || !spectrum.covers_all({1, r}));
  });
  for (Index& level : levels) level += spectrum.centred(level) ? 1 : 0;
  return levels;
}

/// Noise reaches (√a + √b)², where a and b are the largest sums of variance along a row of Z and
/// down a column. Without gaps that is Marchenko and Pastur's edge.
double edge_with_gaps(const Comm& comm, const Standardised& series) {
  if (series.complete)
    return noise_edge(series.active, independent_days(series.z.cols, series.overlap));
  const std::vector<double> counts =
      day_counts(comm, series, std::vector<int>(series.z.rows), 1).values;
  const double fullest = *std::max_element(counts.begin(), counts.end());
  return std::pow(
      comm.max(largest_size(series.lengths)) +
          std::sqrt(fullest / static_cast<double>(independent_days(series.z.cols, series.overlap))),
      2);
}

/// Notes the two largest ratios of neighbouring eigenvalues, for the user to see.
void record(const Spectrum& spectrum, double unit, RankChoice& choice) {
  choice = {.spectrum = spectrum.values};
  for (double& value : choice.spectrum) value /= unit;
  for (Index r = 2; r <= spectrum.highest; ++r) {
    const double ratio = spectrum.ratio(r);
    if (ratio > choice.gap) {
      choice.runner_up = std::exchange(choice.gap_rank, r);
      choice.runner_up_gap = std::exchange(choice.gap, ratio);
    } else if (ratio > choice.runner_up_gap) {
      choice.runner_up = r;
      choice.runner_up_gap = ratio;
    }
  }
}

/// A series is judged by its plain rank correlation, which is cheap to apply and has known noise.
void choose_for_series(SeriesSource& series, const std::vector<Index>& own_levels,
                       RankChoice& choice) {
  const EdgeCount plain = count_above_edge(series);
  choice.noise_edge = plain.edge;
  choice.levels = plain.levels;
  const Index last_gap = plain.levels.empty() ? 0 : plain.levels.back();
  choice.k = std::max({last_gap, plain.count, Index{1}});
  choice.rule = last_gap == choice.k ? RankRule::gap : RankRule::marchenko_pastur;
  // S can have groups that the plain correlation lacks: those of the tails alone, or a group's
  // inverse.
  if (!own_levels.empty() && own_levels.back() > choice.k &&
      series.z().mean_dependence <= mostly_market) {
    choice.k = own_levels.back();
    choice.rule = RankRule::gap;
  }
}

/// A stored matrix does not say its n/T. So the Marchenko-Pastur law is fitted to the mean and the
/// mean square of the eigenvalues after the first r, for the least r that leaves none over its
/// edge. Returns the edge of a correlation matrix with that n/T, whose diagonal is the largest
/// entry.
double fitted_edge(Operator& s, const std::vector<double>& values, Index highest) {
  constexpr double margin = 1.05;  // by which the largest eigenvalue of a sample can pass the edge
  const double diagonal = s.largest_entry() * s.unit();
  double sum = diagonal * static_cast<double>(s.rows().n);
  double squares = s.squared_norm();
  for (Index r = 1;; ++r) {
    sum -= values[r - 1];
    squares -= values[r - 1] * values[r - 1];
    const auto left = static_cast<double>(s.rows().n - r);
    const double reach =
        margin * std::pow(1 + std::sqrt(std::max(squares * left / (sum * sum) - 1, 0.0)), 2);
    const double edge = s.has_diagonal ? reach * sum / left : noise_ceiling(s, values, r);
    if (r >= highest || r >= std::ssize(values) || values[r] <= edge)
      return s.has_diagonal ? reach * diagonal : edge;
  }
}

void choose_for_matrix(Operator& s, Subspace& probe, Index most, std::uint64_t seed,
                       RankChoice& choice) {
  const auto ends_in_noise = [&](const Spectrum& seen) {
    const std::vector<Index> gaps = seen.gaps();
    const Index last = std::ssize(seen.values) - 1;
    const bool deep_in_noise =
        last >= first_probe_width &&
        seen.values[last] < deep_share_of_noise * noise_ceiling(s, seen.values, last);
    if (deep_in_noise || gaps.empty()) return deep_in_noise;
    const Index r = gaps.back();
    return r == std::ssize(seen.values) || seen.final_gap() > 0 ||
           seen.values[r] <= noise_ceiling(s, seen.values, r);
  };
  const Spectrum spectrum = look_until(s, probe, most, seed, ends_in_noise);
  record(spectrum, s.unit(), choice);
  choice.levels = levels_of(spectrum);
  const std::vector<double>& values = spectrum.values;
  if (!choice.levels.empty()) {
    choice.k = choice.levels.back();
    choice.rule = RankRule::gap;
  } else if (values.size() < 2 || values[0] * values[0] > all_of_the_norm * s.squared_norm() ||
             (spectrum.ratio(1) > clear_gap && values[1] <= noise_ceiling(s, values, 1)) ||
             only_noise_follows_first(s, choice.spectrum)) {
    choice.k = 1;
    choice.rule = RankRule::one_factor;
  } else {
    const double edge = fitted_edge(s, values, spectrum.highest);
    choice.k = std::max<Index>(std::min(count_over(values, edge), spectrum.highest), 1);
    choice.noise_edge = edge / s.unit();
    choice.rule = RankRule::marchenko_pastur;
  }
}

}  // namespace

// On ranks, since a few outliers make eigenvalues of their own.
EdgeCount count_above_edge(const SeriesSource& source) {
  const Comm& comm = source.comm;
  const Series& series = source.returns;
  const Range time = source.days;
  require_memory(comm, 4 * static_cast<double>(series.rows.block() * time.size()),
                 phrase("with no gap in the spectrum, finding k (which <--k> would give)"));
  const Standardised plain =
      standardise(comm, series, time, {Measure::spearman, Market::keep, Transform::identity});
  const auto correlation = gram_operator(comm, plain.rows, plain.z);
  const double edge = edge_with_gaps(comm, plain);
  const Index draws = independent_days(time.size(), series.overlap);
  const double trace = dot(comm, plain.lengths, plain.lengths);
  // Each eigenvalue over the edge leaves less variance to the noise, and so lowers the edge.
  const auto count_over_noise_left = [&](const std::vector<double>& values) {
    double left = trace;
    Index r = 0;
    for (; r < std::min(std::ssize(values), std::min(plain.active, draws) / 2); ++r) {
      const double variance = left / trace * static_cast<double>(plain.active) /
                              static_cast<double>(plain.active - r) /
                              (1 - static_cast<double>(r) / static_cast<double>(draws));
      if (values[r] <= uneven_noise * variance * edge) break;
      left -= values[r];
    }
    return r;
  };
  Subspace probe(*correlation);
  const Spectrum spectrum = look_until(
      *correlation, probe, std::min(plain.active, draws) / 2, 0, [&](const Spectrum& seen) {
        return seen.final_gap() > 0 ||
               count_over_noise_left(seen.values) + 2 * oversampling < std::ssize(seen.values);
      });
  // A count that runs past a gap which already groups everyone ends amid the next level.
  const std::vector<Index> gaps = spectrum.gaps();
  const bool whole_level = !gaps.empty() && spectrum.covers_all({1, gaps.back()});
  const Index most = whole_level || spectrum.final_gap() > 0 ? gaps.back() : widest_probe;
  return {std::min(most, count_over(spectrum.values, edge)), edge, levels_of(spectrum),
          spectrum.final_gap() > 0 ? 0 : count_over_noise_left(spectrum.values)};
}

void require_rank_within(Index k, Index instruments) {
  if (k > instruments)
    throw InputError(phrase("<--k {}> is more than the number of instruments, {}", k, instruments));
}

RankChoice choose_rank(Operator& s, Subspace& probe, SeriesSource* series, std::uint64_t seed) {
  const Standardised* z = series == nullptr ? nullptr : &series->z();
  // Eigenvalues run out at the rank of Z, and are ragged near the end.
  const Index most =
      (z != nullptr ? std::min(z->active, independent_days(z->z.cols, z->overlap)) : s.rows().n) /
      2;
  RankChoice choice;
  // The two passes that the solver needs anyway often settle it. They cannot where nearly all was
  // market, since the gaps are then those of the little that is left.
  const Spectrum first =
      look_at_spectrum(s, probe, std::max(first_probe_width, probe.width()), most, 0, seed);
  record(first, s.unit(), choice);
  if (first.final_gap() > 0 && (z == nullptr || z->mean_dependence <= mostly_market)) {
    choice.levels = levels_of(first);
    choice.is_final = true;
    choice.k = choice.levels.back();
    choice.rule = RankRule::gap;
  } else if (series != nullptr) {
    choose_for_series(*series, levels_of(first), choice);
  } else {
    choose_for_matrix(s, probe, most, seed, choice);
  }
  choice.spectral_k = choice.k;
  choice.levels.push_back(choice.k);
  std::sort(choice.levels.begin(), choice.levels.end());
  settle_levels(choice);
  return choice;
}

std::string describe(const RankChoice& choice) {
  const Index found = choice.spectral_k > 0 ? choice.spectral_k : choice.k;
  std::string text = fmt::format("k = {} ({})", found, name_of(choice.rule));
  if (choice.rule == RankRule::gap)
    text = fmt::format("k = {} by the last gap in the spectrum", found);
  if (choice.rule == RankRule::finest)
    text = fmt::format("k = {}, the finest level that the data support", found);
  if (choice.rule == RankRule::marchenko_pastur) {
    text = fmt::format("k = {} by the count of eigenvalues over the Marchenko-Pastur edge, {:.3g}",
                       found, choice.noise_edge);
  }
  if (found != choice.k) text += fmt::format(", of which {} are distinct clusters", choice.k);
  for (const Index level : choice.levels) {
    if (level != choice.k)
      text += level < choice.k ? phrase("; <--k {}> gives a broader level", level)
                               : phrase("; <--k finest> gives {}", level);
  }
  return text;
}

}  // namespace symnmf
