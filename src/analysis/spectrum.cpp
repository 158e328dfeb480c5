#include "src/analysis/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "symnmf/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Real markets stay under a clear gap.
constexpr double clear_gap = 2.5;
constexpr double decisive_gap = 5;
/// A smaller drop counts if it is twice the whole fall over so many eigenvalues after it.
constexpr double least_gap = 1.1;
constexpr Index floor_length = 8;
/// Eigenvalues that add under this share to the dependence of those before them make no groups.
constexpr double faint = 0.02;

}  // namespace

Spectrum::Spectrum(const Operator& s, const Subspace& probe, Index most, bool exhausted)
    : comm_(s.comm()), scaled_("scaled eigenvectors", s.rows().local(), probe.width()) {
  const Eigenpairs pairs = probe.ritz();
  values = pairs.values;
  highest = std::min(most, exhausted ? probe.width() : probe.width() - 4);
  while (highest > 0 && values[highest - 1] <= 1e-4 * values[0]) --highest;
  std::vector<double> roots = values;
  for (double& root : roots) root = std::sqrt(std::max(root, 0.0));
  mix(probe.q(), scale_columns(pairs.vectors, roots), scaled_);
  const Array<double> squares("squared lengths", scaled_.rows);
  add_row_dots(scaled_, scaled_, squares);
  for (const double square : download(squares)) instruments_ += square > 1e-12 ? 1 : 0;
  instruments_ = comm_.sum(instruments_);
}

double Spectrum::ratio(Index r) const {
  // Noise may reach below zero, as in a graph, and its size is then that of either end.
  const double next = r < std::ssize(values) ? std::max(std::abs(values[r]), -values.back()) : 0;
  return values[r - 1] / std::max(next, 1e-6 * values[0]);
}

std::vector<Index> Spectrum::gaps() const {
  std::vector<Index> found;
  for (Index r = 2; r <= highest; ++r) {
    const bool onto_floor = r + floor_length < std::ssize(values) && values[r + floor_length] > 0 &&
                            ratio(r) >= least_gap &&
                            ratio(r) >= std::pow(values[r] / values[r + floor_length], 2);
    if (ratio(r) < clear_gap && !onto_floor) continue;
    const Index before = found.empty() ? 1 : found.back();
    if (dependence({before, r}) >= faint * dependence({0, before})) found.push_back(r);
  }
  return found;
}

bool Spectrum::ends_at(Index r) const {
  const Index width = std::ssize(values);
  if (ratio(r) < decisive_gap || !covers_all({0, r})) return false;
  return r == width ||
         std::max(dependence({r, r + 1}), dependence({r, std::min(r + floor_length, width)})) <
             faint * dependence({0, r});
}

bool Spectrum::covers_all(Range part) const {
  const auto [sum, squares] = shares(part);
  return sum * sum >= 0.7 * instruments_ * squares;
}

bool Spectrum::centred(Index r) const {
  const std::vector<double> sums = comm_.sum(column_sums(scaled_.columns({0, r})));
  double along_mean = 0;
  for (Index j = 0; j < r; ++j) along_mean += sums[j] * sums[j] / values[j];
  return along_mean < 0.1 * instruments_;
}

std::array<double, 2> Spectrum::shares(Range part) const {
  const Array<double> own("shares", scaled_.rows);
  add_row_dots(scaled_.columns(part), scaled_.columns(part), own);
  const std::vector<double> s = download(own);
  const std::vector<double> totals =
      comm_.sum({std::accumulate(s.begin(), s.end(), 0.0),
                 std::inner_product(s.begin(), s.end(), s.begin(), 0.0)});
  return {totals[0], totals[1]};
}

double Spectrum::dependence(Range part) const {
  const auto [sum, squares] = shares(part);
  return sum > 0 ? squares / sum : 0;
}

double noise_ceiling(Operator& s, const std::vector<double>& values, Index r) {
  const double rest = s.squared_norm() -
                      std::inner_product(values.begin(), values.begin() + r, values.begin(), 0.0);
  return 3.25 *
         std::sqrt(std::max(rest, 0.0) / static_cast<double>(std::max<Index>(s.rows().n - r, 1)));
}

bool only_noise_follows_first(Operator& s, std::vector<double> values) {
  if (std::ssize(values) < floor_length) return false;
  for (double& value : values) value *= s.unit();
  return values[1] < 1.3 * values[floor_length - 1] && values[1] < noise_ceiling(s, values, 1);
}

void settle_levels(RankChoice& choice) {
  if (choice.levels.empty()) return;
  std::erase_if(choice.levels, [&](Index level) {
    return choice.k == 1 || (3 * level > 2 * choice.k && 2 * level < 3 * choice.spectral_k);
  });
  choice.levels.insert(std::lower_bound(choice.levels.begin(), choice.levels.end(), choice.k),
                       choice.k);
}

}  // namespace symnmf
