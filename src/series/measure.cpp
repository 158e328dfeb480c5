#include "src/series/measure.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/series/measures/traits.hpp"

namespace symnmf {
namespace {

/// With room for the facts of these rows, and with the outline's market and tail.
Standardised blank_rows(const Partition& rows, const Standardised& outline) {
  return {.rows = rows,
          .histories = Array<History>("histories", rows.local()),
          .seen = Array<int>("columns seen", rows.local()),
          .lengths = Array<float>("lengths", rows.local()),
          .market_correlations = Array<float>("correlations with the market", rows.local()),
          .market = outline.market.cols > 0 ? clone(outline.market) : Array<float>(),
          .tail_days = outline.tail_days,
          .tail_weights = outline.tail_weights};
}

}  // namespace

const MeasureTraits& traits_of(Measure measure) {
#define SYMNMF_ADDRESS(name) &name##_measure,
  static constexpr std::array all{SYMNMF_MEASURES(SYMNMF_ADDRESS)};
#undef SYMNMF_ADDRESS
  return *all.at(static_cast<std::size_t>(measure));
}

bool of_tails(Measure measure) { return traits_of(measure).tail_days != nullptr; }

bool of_losses(Measure measure) { return traits_of(measure).of_losses; }

bool has_gram_form(const MeasureOptions& options) {
  return options.transform != Transform::neighbours &&
         (of_tails(options.measure) || options.transform == Transform::identity);
}

Index columns_of_z(const MeasureOptions& options, Index observations) {
  return of_tails(options.measure) ? traits_of(options.measure).tail_days(options, observations)
                                   : observations;
}

Index fewest_returns(Index observations) { return std::clamp<Index>(observations / 2, 3, 20); }

std::string describe(Exclusion reason) {
  constexpr std::array texts{"no loading on any cluster",
                             "too few returns",
                             "constant series",
                             "nothing is left of it once the market is removed",
                             "too few returns on the days of the joint tail",
                             "its row of the matrix is zero",
                             "constant, or with too few returns, in every window",
                             "its returns are in doubt (see the warnings)"};
  return texts[static_cast<int>(reason)];
}

bool weigh_rows(Range rows, std::vector<int> seen, View<const Exclusion> reasons, Out block,
                Standardised& result, DayTotals& totals) {
  const std::vector<Exclusion> left_out = download(reasons);
  const std::vector<History> histories = download(result.histories.slice(rows));
  std::vector<float> roots(rows.size());
  std::vector<float> lengths(rows.size());
  std::vector<float> weights(rows.size());
  for (Index i = 0; i < rows.size(); ++i) {
    if (left_out[i] != Exclusion::none) seen[i] = 0;
    roots[i] = static_cast<float>(std::sqrt(seen[i] / static_cast<double>(block.cols)));
    lengths[i] = 10 * Index{seen[i]} >= 9 * block.cols ? 1 : roots[i];
    weights[i] = market_weight(histories[i]);
  }
  detail::to_device(&result.seen[rows.begin], seen.data(), rows.size() * Index{sizeof(int)});
  copy(upload("lengths", lengths), result.lengths.slice(rows));
  if (*std::min_element(seen.begin(), seen.end()) == block.cols) {
    totals.add(block, weights);
    return true;
  }
  const Array<float> by_day("rows at equal weight a day", block.rows, block.cols, Contents::unset);
  scale_rows(upload("roots of shares", roots), block, by_day);
  totals.add(by_day, weights);
  scale_rows(result.lengths.slice(rows), block, block);
  return false;
}

Standardised outline_of(const Comm& comm, const Series& series, Range time,
                        const MeasureOptions& options) {
  if (!of_tails(options.measure) && options.market == Market::keep)
    return blank_rows(series.rows, {});
  return Standardiser(series, time, options, {}, false).read_all(comm);
}

Standardised piece_of(const Standardised& whole, Range local) {
  Standardised piece = blank_rows({local.size()}, whole);
  static_cast<Out&>(piece.z) = whole.z.slice(local);
  piece.transform = whole.transform;
  piece.reasons = {whole.reasons.begin() + local.begin, whole.reasons.begin() + local.end};
  piece.histories = upload("histories", download(whole.histories.slice(local)));
  piece.seen = upload("columns seen", download(whole.seen.slice(local)));
  copy(whole.lengths.slice(local), piece.lengths);
  copy(whole.market_correlations.slice(local), piece.market_correlations);
  piece.overlap = whole.overlap;
  piece.complete = whole.complete;
  return piece;
}

Standardised standardise(const Comm& comm, const Series& series, Range time,
                         const MeasureOptions& options) {
  return standardise_within(comm, series, time, options, {});
}

Standardised standardise_within(const Comm& comm, const Series& some, Range time,
                                const MeasureOptions& options, const Standardised& outline) {
  return Standardiser(some, time, options, outline).read_all(comm);
}

Standardiser::Standardiser(const Series& series, Range time, const MeasureOptions& options,
                           const Standardised& outline, bool keeps_rows)
    : result_(blank_rows(series.rows, outline)),
      pass_(traits_of(options.measure).start_pass({series, time, options, keeps_rows, result_})) {
  result_.overlap = series.overlap;
}

Standardiser::~Standardiser() = default;

void Standardiser::add(Range rows, In returns) { pass_->add(rows, returns, pass_->place(rows)); }

Standardised Standardiser::read_all(const Comm& comm) {
  const Series& series = pass_->setting.series;
  const Range time = pass_->setting.time;
  comm.agree([&] {
    series.for_block_rows(time.size(), "standardising returns", [&](Range rows) {
      const Out block = pass_->place(rows);
      pass_->add(rows, series.view(rows, time, block), block);
    });
  });
  return finish(comm);
}

Standardised Standardiser::finish(const Comm& comm) {
  const DayTotals totals = pass_->finish(comm);
  Standardised result = std::move(result_);
  if (!pass_->setting.keeps_rows) return result;
  const MeasureOptions& options = pass_->setting.options;
  const Index local = result.rows.local();
  if (options.transform == Transform::neighbours) {
    result.transform = options.transform;
    result.neighbours = options.neighbours;
  }

  const std::vector<History> histories = download(result.histories);
  std::vector<float> lengths = download(result.lengths);
  std::vector<int> seen = download(result.seen);
  const auto columns = static_cast<double>(result.z.cols);
  double diagonal = 0;
  bool partial = false;
  for (Index i = 0; i < local; ++i) {
    diagonal += std::pow(market_weight(histories[i]), 2) * seen[i] / columns;
    if (result.reasons[i] != Exclusion::none) {
      lengths[i] = 0;
      seen[i] = 0;
    }
    partial = partial || (seen[i] > 0 && seen[i] < result.z.cols);
  }
  result.seen = upload("columns seen", seen);
  result.lengths = upload("lengths", lengths);
  result.complete = !comm.any(partial);
  result.active = std::llround(comm.sum(static_cast<double>(
      std::count(result.reasons.begin(), result.reasons.end(), Exclusion::none))));
  result.mean_row = totals.means();
  // ‖Σz‖² is the sum of all entries of ZZᵀ. Each is a dependence times the share of days that its
  // pair has, and the counts give the sum of those shares in the same way.
  const auto squares = [](const std::vector<double>& v) {
    return std::inner_product(v.begin(), v.end(), v.begin(), 0.0);
  };
  diagonal = comm.sum(diagonal);
  const double shares = squares(totals.counts) / columns - diagonal;
  if (result.active > 1 && shares > 0)
    result.mean_dependence = (squares(totals.sums) - diagonal) / shares;
  return result;
}

}  // namespace symnmf
