#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/series/measures.hpp"
#include "symnmf/kernels/reductions.hpp"

namespace symnmf {

Index MeasureOptions::columns(Index observations) const {
  if (measure != Measure::tpdm) return observations;
  const auto share = static_cast<Index>(tail_fraction * static_cast<double>(observations) + 1e-9);
  return std::min(std::max<Index>(share, 30), observations);
}

Index fewest_returns(Index observations) { return std::clamp<Index>(observations / 2, 3, 20); }

std::string describe(Exclusion reason) {
  constexpr std::array texts{"no loading on any cluster",
                             "too few returns",
                             "constant series",
                             "nothing is left of it once the market is removed (see --market keep)",
                             "too few returns on the days of the joint tail",
                             "its row of the matrix is zero",
                             "constant, or with too few returns, in every window"};
  return texts[static_cast<int>(reason)];
}

Standardised standardise(const Comm& comm, const Series& series, Range time,
                         const MeasureOptions& options) {
  Standardised result;
  result.rows = series.rows;
  const auto rows_of = options.measure == Measure::tpdm ? tail_rows : correlation_rows;
  const std::vector<double> sums = rows_of(comm, series, time, options, result);
  const double active = comm.sum(static_cast<double>(
      std::count(result.reasons.begin(), result.reasons.end(), Exclusion::none)));
  result.active = std::llround(active);
  // ‖Σz‖² is the sum of all entries of ZZᵀ, whose diagonal is 1.
  const double total = std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0);
  result.mean_dependence = active > 1 ? (total - active) / (active * (active - 1)) : 0;
  return result;
}

}  // namespace symnmf
