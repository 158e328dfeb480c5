#include "src/series/lead_lag.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/dense/products.hpp"
#include "kernels/dense/reductions.hpp"
#include "kernels/series/prices.hpp"
#include "src/comm/chosen_rows.hpp"
#include "src/core/log.hpp"
#include "src/series/measure.hpp"

namespace symnmf {
namespace {

constexpr Index sampled_instruments = 128;
constexpr Index most_days = 2000;
constexpr Index longest_lag = 13;

class OverlappingSums : public Series {
 public:
  OverlappingSums(const Series& source, Index days) : source_(source) {
    Series::operator=(source);
    overlap = days;
  }

  void read(Range instruments, Range time, Out out) const override {
    const Range wider{std::max<Index>(time.begin - overlap + 1, 0), time.end};
    const Out days = space_.workspace("days to sum", instruments.size(), wider.size());
    source_.read(instruments, wider, days);
    trailing_sums(days, overlap, out);
  }

 private:
  const Series& source_;
  mutable Array<float> space_;
};

/// For each lag from 1: the sum over instruments of (the correlation with the market that many days
/// before, less that with the market as many days after)², over the sum of the same day's squared.
std::vector<double> asymmetries(const Comm& comm, const Standardised& series) {
  const std::vector<float> market = download(series.market);
  const double length =
      std::sqrt(std::inner_product(market.begin(), market.end(), market.begin(), 1e-30));
  Small shifts(std::ssize(market), longest_lag);
  for (Index lag = 1; lag <= longest_lag; ++lag) {
    for (Index t = lag; t < shifts.rows; ++t) {
      shifts(t, lag - 1) += market[t - lag] / length;
      shifts(t - lag, lag - 1) -= market[t] / length;
    }
  }
  const Array<float> differences("leads less lags", series.z.rows, longest_lag);
  mix(series.z, shifts, differences);
  std::vector<float> shares = download(series.market_correlations);
  const double same_day =
      comm.sum(std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0));
  // The market's own part of a row is symmetric in time, and Z is what is left, at unit length.
  for (float& share : shares) share = std::sqrt(std::max(1 - share * share, 0.0F));
  scale_rows(upload("shares left", shares), differences, differences);
  std::vector<double> sums = comm.sum(column_sums(differences, true));
  for (double& sum : sums) sum /= same_day;
  return sums;
}

// The longer lags show what noise gives. Thin trading within one market adds up to 0.02 at the
// first, and two markets that close eight hours apart add 0.03.
bool closes_hours_apart(const Comm& comm, const Series& series) {
  const Index n = series.rows.n;
  if (!series.daily || n < 4 || series.observations < 100) return false;
  const std::vector<Index> chosen = sample_of_rows(n, sampled_instruments);
  const Range days{std::max<Index>(series.observations - most_days, 0), series.observations};
  const auto sample = chosen_instruments(comm, series, days, chosen);
  const std::vector<double> by_lag =
      asymmetries(comm, standardise(comm, *sample, {0, days.size()}, {}));
  const double noise = std::accumulate(by_lag.begin() + 1, by_lag.end(), 0.0) / (longest_lag - 1);
  double variance = 0;
  for (Index lag = 1; lag < longest_lag; ++lag)
    variance += std::pow(by_lag[lag] - noise, 2) / (longest_lag - 2);
  return by_lag[0] - noise > std::max({0.02, noise, 7 * std::sqrt(variance)});
}

}  // namespace

std::unique_ptr<Series> overlapping_sums(const Series& series, Index days) {
  return std::make_unique<OverlappingSums>(series, days);
}

std::unique_ptr<Series> sums_if_hours_apart(const Comm& comm, const Series& series,
                                            Index fitted_days) {
  if (!closes_hours_apart(comm, series)) return nullptr;
  // What is left of the time zones falls as 1/length, and should stay within the noise.
  const Index length = std::clamp<Index>(std::llround(std::sqrt(fitted_days) / 5.5), 3, 10);
  note(
      "some instruments follow others by a day, as where markets close hours apart, so dependence "
      "is measured on sums of " +
      std::to_string(length) + " days");
  return overlapping_sums(series, length);
}

}  // namespace symnmf
