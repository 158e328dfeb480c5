#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/dense/elementwise.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/io/arrays/masks.hpp"
#include "src/rectangular/nmf_selection.hpp"

namespace symnmf {
namespace {

/// Rows and columns are brought to one size, which keeps the rank and lets each have its say. A
/// size is the squared mean root of the entries that are not zero, and so hardly feels an outlier.
/// The rare entries that are far over it are then left out.
RowSource evened(const Comm& comm, const RowSource& source) {
  std::array scales{std::vector<double>(source.rows.local(), 1),
                    std::vector<double>(source.cols, 1)};
  for (const int side : {0, 1, 0}) {
    Small sums(std::ssize(scales[side]), 2);
    comm.agree([&] {
      for_stored(source, [&](Index i, int j, float value) {
        sums(side == 0 ? i : j, 0) += std::sqrt(value * scales[0][i] * scales[1][j]);
        sums(side == 0 ? i : j, 1) += value > 0 ? 1 : 0;
      });
    });
    if (side == 1) sums = comm.sum(sums);
    for (Index at = 0; at < sums.rows; ++at)
      scales[side][at] *= sums(at, 0) > 0 ? std::pow(sums(at, 1) / sums(at, 0), 2) : 1;
  }
  // How many entries lie over 0, and over 10, 20, 40 and so on.
  std::vector<double> over(40);
  comm.agree([&] {
    for_stored(source, [&](Index i, int j, float value) {
      const double even = value * scales[0][i] * scales[1][j];
      for (int at = 0; at < std::ssize(over) && even > (at == 0 ? 0 : std::ldexp(5, at)); ++at)
        ++over[at];
    });
  });
  over = comm.sum(over);
  int rare = 1;
  while (rare < std::ssize(over) && over[rare] > 1 + over[0] / 2000) ++rare;
  return changed(source, [scales, most = std::ldexp(5, rare)](Index i, int j, float value) {
    const double even = value * scales[0][i] * scales[1][j];
    return even > most ? NAN : static_cast<float>(even);
  });
}

/// A likelihood has no bound where a hidden entry is predicted to be nearly zero, so a few such
/// entries would decide the rank. Predictions therefore take this share from the fit of rank 1.
constexpr float share_of_rank_one = 0.05F;

NmfFit hedged(const NmfFit& fit, const NmfFit& rank_one) {
  const Index k = fit.w.cols;
  NmfFit both{{"hedged W", fit.w.rows, k + 1}, {"hedged H", fit.h.rows, k + 1}};
  copy(fit.w, both.w.columns({0, k}));
  copy(rank_one.w, both.w.columns({k, k + 1}));
  scale(1 - share_of_rank_one, fit.h, both.h.columns({0, k}));
  scale(share_of_rank_one, rank_one.h, both.h.columns({k, k + 1}));
  // A fit with too many factors has too small a dispersion, so every rank is scored with the same.
  both.dispersions = clone(rank_one.dispersions);
  return both;
}

}  // namespace

HeldOutCurve cross_validate_nmf(const Comm& comm, RowSource source, const EntryFacts& facts,
                                RectangleOptions layout, NmfOptions options) {
  if (options.loss == Loss::mse && !options.scaled) source = evened(comm, source);
  // Hidden zeros must be stored, so a very sparse matrix hides a smaller share.
  const RowSource hidden =
      speckle(source, std::min(0.1, 4 * facts.nonzeros / facts.observed), options.seed);
  const RowSource rest = without_listed(source, hidden);
  const Rectangle fitted(comm, rest, layout);
  // A dispersion is found by its row, which needs dense rows. Those are filled in when scored.
  const bool by_rows = has_row_dispersions(options.loss);
  const RowSource scored = only_listed(source, hidden);
  const Rectangle held_out(comm, by_rows ? as_dense(scored) : scored,
                           {layout.k, layout.stream || by_rows});
  if (held_out.facts.nonzeros == 0 || fitted.facts.nonzeros == 0)
    throw InputError(
        phrase("the matrix has too few entries to cross-validate; give <--k> a number"));
  if (options.tolerance > 0) options.tolerance = std::max(options.tolerance, 1e-4);

  const bool level = !source.zeros_missing && is_mostly_level(fitted.facts);
  HeldOutCurve curve;
  Progress progress("cross-validation");
  // A rank must gain more than an unfinished solve can.
  const auto score = [&](Index k) {
    return curve.losses.at(k)[1] + 1e-5 * static_cast<double>(k) * curve.losses.at(1)[1];
  };
  NmfFit rank_one;
  const auto attempt = [&](Index k) {
    options.k = k;
    const NmfFit first = level ? start_from_triplets(fitted, rest, options) : NmfFit();
    options.start = first.h;
    options.start_w = first.w;
    NmfFit fit = fit_nmf(fitted, options);
    const double fitted_loss = fit.misfit.loss;
    if (k == 1)
      rank_one = {.w = clone(fit.w), .h = clone(fit.h), .dispersions = clone(fit.dispersions)};
    if (is_likelihood(options.loss)) fit = hedged(fit, rank_one);
    curve.losses[k] = {fitted_loss / fitted.facts.observed,
                       misfit_of(held_out, fit, options).loss / held_out.facts.observed};
    if (score(k) < score(curve.k)) curve.k = k;
    progress.update("k = " + std::to_string(k));
  };
  // Doubling brackets the best rank, and halving the wider side closes in on it.
  const auto most = std::min<Index>({source.rows.n, source.cols, 256});
  attempt(1);
  // One more factor may go to an outlier and gain nothing, so the smallest ranks prove little.
  for (Index k = 1; k < most && (k < 8 || k == curve.k);) attempt(k = std::min(2 * k, most));
  // An overfitted rank has an erratic loss, and can look best by luck. So the search closes in on
  // every local minimum up to the best rank, and not only on that.
  const auto next_rank = [&]() -> std::optional<Index> {
    for (auto at = curve.losses.begin(); at != curve.losses.upper_bound(curve.k); ++at) {
      const Index k = at->first;
      const Index lower = at == curve.losses.begin() ? k : std::prev(at)->first;
      const Index higher = std::next(at) == curve.losses.end() ? k : std::next(at)->first;
      if (score(k) > std::min(score(lower), score(higher)) || std::max(k - lower, higher - k) <= 1)
        continue;
      return higher - k > k - lower ? k + (higher - k) / 2 : k - (k - lower) / 2;
    }
    return {};
  };
  while (const std::optional<Index> k = next_rank()) attempt(*k);
  return curve;
}

}  // namespace symnmf
