#include "src/clustering/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/runtime/runtime.hpp"
#include "src/solvers/joint_sums.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// After so wide a gap, what follows may only tell how the members of a group differ.
constexpr double decisive_gap = 5;
/// A smaller drop counts if so many eigenvalues after it make a flat floor.
constexpr double least_gap = 1.1;
constexpr Index floor_length = 8;
/// Eigenvalues that add under this share to the dependence of those before them make no groups.
constexpr double faint = 0.01;
/// The top of noise over its root mean square, with a margin. That is 2 for independent entries, as
/// a graph's are, and up to 2.8 for correlations with n ≤ T, whose diagonal lifts them all.
constexpr double reach_of_links = 2.2;
constexpr double reach_of_correlations = 3.25;
/// So wide a gap may be the end of a sample's eigenvalues.
constexpr double gap_at_the_end = 100.0;
/// A steep slope halves over so many eigenvalues.
constexpr Index slope_length = 4;
/// The cosine from which two rows point the same way; chance gives far less.
constexpr float same_way = 0.7F;
/// What a finer level adds for nearly everyone, beside what the broader one explains.
constexpr double gain_of_a_level = 0.1;
/// Eigenvalues concern all instruments if their effective count is this share of them.
constexpr double nearly_everyone = 0.7;
/// Centred groups have under this share along the mean, where others have nearly all.
constexpr double share_along_mean = 0.1;
/// The residual at which eigenvalues are good enough to be compared.
constexpr double eigenvalue_residual = 0.03;
/// The leading eigenvalues of noise fall by under this over a floor's length.
constexpr double fall_of_noise = 1.3;
/// Ranks within this factor of each other stand for one level.
constexpr double same_level = 1.5;

}  // namespace

Spectrum::Spectrum(const Operator& s, const Subspace& probe, Index most, bool exhausted)
    : comm_(s.comm()), scaled_("scaled eigenvectors", s.rows().local(), probe.width()) {
  const Eigenpairs pairs = probe.ritz();
  values = pairs.values;
  highest = std::min(most, exhausted ? probe.width() : probe.width() - unsettled_eigenvalues);
  while (highest > 0 && values[highest - 1] <= 1e-4 * values[0]) --highest;
  std::vector<double> roots = values;
  for (double& root : roots) root = std::sqrt(std::max(root, 0.0));
  mix(probe.q(), scale_columns(pairs.vectors, roots), scaled_);

  Small products(scaled_.cols, scaled_.cols);
  Array<float> space;
  for_pieces({0, scaled_.rows}, on_gpu() ? 1 << 20 : 1 << 12, [&](Range rows) {
    const Out shares = space.workspace("shares", rows.size(), scaled_.cols);
    copy(scaled_.slice(rows), shares);
    apply_transform(Transform::squared, shares);
    products = products + local_gram(shares, shares);
  });
  share_products_ = comm_.sum(products);
  const Array<double> whole_shares("shares", scaled_.rows);
  add_row_dots(scaled_, scaled_, whole_shares);
  for (const double share : download(whole_shares)) instruments_ += share > 1e-12 ? 1 : 0;
  const auto [count, sums] = sum_together(comm_, known_term({instruments_}), column_term(scaled_));
  instruments_ = count(0, 0);
  column_sums_ = sums.values;
}

double Spectrum::ratio(Index r) const {
  // Noise may reach below zero, as in a graph, and its size is then that of either end.
  const double next = r < std::ssize(values) ? std::max(std::abs(values[r]), -values.back()) : 0;
  return values[r - 1] / std::max(next, 1e-6 * values[0]);
}

std::vector<Index> Spectrum::gaps() const {
  std::vector<Index> found;
  for (Index r = 2; r <= highest; ++r) {
    if (ratio(r) < clear_gap && !drops_onto_floor(r)) continue;
    if (ratio(r) > gap_at_the_end && r >= first_probe_width && !rows_repeat(r)) continue;
    const Index before = found.empty() ? 1 : found.back();
    if (dependence({before, r}) < faint * dependence({0, before})) continue;
    if (found.empty() || !varies_within(before, r)) found.push_back(r);
  }
  return found;
}

// By one step that is twice the floor's whole fall, or by a steep slope onto a very flat floor.
bool Spectrum::drops_onto_floor(Index r) const {
  if (r + floor_length >= std::ssize(values) || values[r + floor_length] <= 0) return false;
  const double fall = values[r] / values[r + floor_length];
  if (ratio(r) >= std::max(least_gap, fall * fall)) return true;
  return r > slope_length && fall < least_gap && ratio(r) > fall &&
         values[r - slope_length] > 2 * values[r];
}

// The eigenvalues of a correlation matrix also end, at the number of its observations. Its rows
// then point every way, where the members of a group point one way.
bool Spectrum::rows_repeat(Index r) const {
  std::vector<double> inverses(r);
  for (Index j = 0; j < r; ++j) inverses[j] = 1 / std::sqrt(values[j]);
  const Array<float> directions("directions of rows", scaled_.rows, r, Contents::unset);
  scale_columns(scaled_.columns({0, r}), upload_rounded("inverse roots", inverses), directions);
  const RowPlace anchor = longest_row(comm_, directions);
  finish_rows(directions, true);
  const Array<float> cosines("cosines", scaled_.rows);
  mix(directions, transpose(fetch_row(comm_, directions, anchor)), cosines);
  const std::vector<float> all = download(cosines);
  return comm_.sum(static_cast<double>(
             std::count_if(all.begin(), all.end(), [](float c) { return c > same_way; }))) >= 2;
}

Index Spectrum::final_gap() const {
  const std::vector<Index> all = gaps();
  if (all.empty()) return 0;
  const Index r = all.back();
  const bool nothing_follows =
      r == std::ssize(values) || (varies_within(r, r + 1) && varies_within(r, std::ssize(values)));
  return nothing_follows && covers_all({0, r}) ? r : 0;
}

// A new group's eigenvectors explain its members better than the earlier ones do, and a finer level
// adds a fair part for nearly everyone. Members of two groups at once do neither.
bool Spectrum::varies_within(Index r, Index end) const {
  if (ratio(r) < decisive_gap) return false;
  const bool market = ratio(1) > 2 && covers_all({0, 1});
  const Range added{r, end};
  const double gain = sum_of_products(added, added) / sum_of_products(added, {market ? 1 : 0, r});
  return !(gain >= (covers_all({r, end}) ? gain_of_a_level : 1));
}

bool Spectrum::covers_all(Range part) const {
  return std::pow(sum_of_shares(part), 2) >=
         nearly_everyone * instruments_ * sum_of_products(part, part);
}

bool Spectrum::centred(Index r) const {
  double along_mean = 0;
  for (Index j = 0; j < r; ++j) along_mean += column_sums_[j] * column_sums_[j] / values[j];
  return along_mean < share_along_mean * instruments_;
}

double Spectrum::sum_of_shares(Range part) const {
  double sum = 0;
  for (Index j = part.begin; j < part.end; ++j) sum += std::max(values[j], 0.0);
  return sum;
}

double Spectrum::sum_of_products(Range a, Range b) const {
  const std::vector<double> block = share_products_.slice(a).columns(b).values;
  return std::accumulate(block.begin(), block.end(), 0.0);
}

double Spectrum::dependence(Range part) const {
  return sum_of_products(part, part) / std::max(sum_of_shares(part), 1e-300);
}

Spectrum look_at_spectrum(Operator& s, Subspace& probe, Index width, Index most, Index passes,
                          std::uint64_t seed) {
  const Index asked = std::min(width, s.rows().n);
  probe.probe(asked - probe.width(), seed);
  if (passes > 0) probe.converge(asked, eigenvalue_residual, passes);
  probe.keep_leading(asked);
  if (probe.width() == 0 || probe.ritz().values[0] <= 0)
    throw InputError("the matrix has no positive eigenvalue, so no loadings fit it");
  return {s, probe, most, probe.width() < width};
}

double noise_ceiling(Operator& s, const std::vector<double>& values, Index r) {
  const double rest = s.squared_norm() -
                      std::inner_product(values.begin(), values.begin() + r, values.begin(), 0.0);
  return (s.has_diagonal ? reach_of_correlations : reach_of_links) *
         std::sqrt(std::max(rest, 0.0) / static_cast<double>(std::max<Index>(s.rows().n - r, 1)));
}

bool only_noise_follows_first(Operator& s, std::vector<double> values, Index k) {
  if (std::ssize(values) < std::max(floor_length, k + 1)) return false;
  if (k > 1 && values[k - 1] > clear_gap * values[k]) return false;
  for (double& value : values) value *= s.unit();
  const double fall =
      fall_of_noise + floor_length / static_cast<double>(s.rows().n);  // a few are far apart
  return values[1] < fall * values[floor_length - 1] &&
         values[1] < least_gap * noise_ceiling(s, values, 1);
}

void settle_levels(RankChoice& choice) {
  if (choice.levels.empty()) return;
  std::erase_if(choice.levels, [&](Index level) {
    return choice.k == 1 || (same_level * double(level) > double(choice.k) &&
                             double(level) < same_level * double(choice.spectral_k));
  });
  choice.levels.insert(std::lower_bound(choice.levels.begin(), choice.levels.end(), choice.k),
                       choice.k);
}

}  // namespace symnmf
