// The tail pairwise dependence matrix. The series is read twice, once to find the days of the joint
// tail and once to keep them, so that all the returns are never held at once.

#include <algorithm>
#include <cmath>

#include "src/series/measures/traits.hpp"

namespace symnmf {
namespace {

/// A cosine over fewer days than this is near 1 whatever the dependence.
constexpr Index fewest_tail_days = 5;

struct TailDays {
  std::vector<int> days;
  std::vector<float> weights;
};

/// The days with the largest norms, each weighted by the inverse of its norm. Days that tie at the
/// cut share the places that are left, so the order of days does not matter.
TailDays choose_tail_days(const std::vector<double>& squares, Index wanted) {
  std::vector<double> sorted = squares;
  std::nth_element(sorted.begin(), sorted.begin() + wanted - 1, sorted.end(), std::greater<>());
  const double low = sorted[wanted - 1] * (1 - 1e-12);
  const double high = sorted[wanted - 1] * (1 + 1e-12);
  const auto above =
      std::count_if(squares.begin(), squares.end(), [&](double s) { return s > high; });
  const auto reached =
      std::count_if(squares.begin(), squares.end(), [&](double s) { return s >= low; });
  const double tied_share =
      static_cast<double>(wanted - above) / static_cast<double>(reached - above);
  TailDays tail;
  for (int t = 0; t < std::ssize(squares); ++t) {
    if (squares[t] < low || squares[t] == 0) continue;
    tail.days.push_back(t);
    tail.weights.push_back(
        static_cast<float>(std::sqrt((squares[t] > high ? 1 : tied_share) / squares[t])));
  }
  return tail.days.empty() ? TailDays{{0}, {0}} : tail;
}

/// Turns blocks of returns into losses on a common scale.
struct Losses {
  Losses(const Series& series, Range time, const MeasureOptions& options, View<History> of_rows)
      : alpha(static_cast<float>(options.tail_index)),
        by_rank(options.tail_margins == TailMargins::ranks),
        ranked_already(series.ranked),
        histories(of_rows),
        counts("counts", series.rows.local()),
        reasons("reasons", series.rows.local()),
        table("Frechet table", 2 * time.size() + 1) {
    frechet_table(alpha, table);
  }

  /// The steps that need all of a row's days.
  void prepare(Range rows, Out block) const {
    // A loss that was spread out would no longer be extreme.
    mend_stale_rows(block, IdleDays::missing, histories.slice(rows));
    screen_rows(block, fewest_returns(block.cols), counts.slice(rows), reasons.slice(rows));
    if (by_rank && !ranked_already) rank_rows(block);
  }

  void finish(Range rows, Out block) const {
    if (by_rank) return frechet_rows(block, counts.slice(rows), alpha, table);
    scale(-1, block, block);
    apply_transform(Transform::positive, block);
  }

  float alpha;
  bool by_rank;
  bool ranked_already;
  View<History> histories;
  Array<int> counts;
  Array<Exclusion> reasons;
  Array<float> table;
};

Index tail_length(const MeasureOptions& options, Index observations) {
  const auto share =
      static_cast<Index>(options.tail_fraction * static_cast<double>(observations) + 1e-9);
  return std::min(std::max<Index>(share, 30), observations);
}

// By a mean, since a sum would put the tail wherever most instruments are listed.
void find_tail(const Comm& comm, const Series& series, Range time, const MeasureOptions& options,
               Standardised& result) {
  const Losses losses(series, time, options, result.histories);
  DayTotals squares(time.size());
  series.for_blocks(comm, time, "finding the joint tail", [&](Range rows, Out block) {
    losses.prepare(rows, block);
    losses.finish(rows, block);
    const std::vector<int> seen = download(losses.counts.slice(rows));
    const std::vector<Exclusion> left_out = download(losses.reasons.slice(rows));
    const bool whole = std::count(seen.begin(), seen.end(), time.size()) == rows.size() &&
                       std::count(left_out.begin(), left_out.end(), Exclusion::none) == rows.size();
    squares.add(block, std::vector<float>(rows.size(), 1), whole, true);
  });
  squares.finish(comm);
  TailDays tail = choose_tail_days(squares.means(), tail_length(options, time.size()));
  result.tail_days = std::move(tail.days);
  result.tail_weights = std::move(tail.weights);
}

DayTotals tail_rows(const Comm& comm, const Series& series, Range time,
                    const MeasureOptions& options, Standardised& result) {
  if (result.tail_days.empty()) find_tail(comm, series, time, options, result);
  const Index local = series.rows.local();
  const Losses losses(series, time, options, result.histories);
  const View<int> counts = losses.counts;
  const Array<int> days = upload("tail days", result.tail_days);
  const Array<float> weights = upload("tail weights", result.tail_weights);
  const Array<Exclusion> in_tail("reasons in the tail", local);
  result.z = Array<float>("Z", local, days.rows, Contents::unset);
  DayTotals totals(days.rows);
  series.for_blocks(comm, time, "keeping the joint tail", [&](Range rows, Out block) {
    const Out kept = result.z.slice(rows);
    losses.prepare(rows, block);
    take_columns(block, days, kept);
    losses.finish(rows, kept);
    scale_columns(kept, weights, kept);
    screen_rows(kept, std::min(fewest_tail_days, days.rows), counts.slice(rows),
                in_tail.slice(rows));
    normalise_rows(kept);
    weigh_rows(rows, download(counts.slice(rows)), in_tail.slice(rows), kept, result, totals);
    finish_rows(kept, false);
  });
  totals.finish(comm);

  result.reasons = download(losses.reasons);
  const std::vector<Exclusion> later = download(in_tail);
  for (Index i = 0; i < local; ++i) {
    if (result.reasons[i] == Exclusion::none && later[i] != Exclusion::none)
      result.reasons[i] = Exclusion::no_tail_days;
  }
  return totals;
}

}  // namespace

const MeasureTraits tpdm_measure{
    .make_rows = tail_rows, .make_outline = find_tail, .tail_days = tail_length, .of_losses = true};

}  // namespace symnmf
