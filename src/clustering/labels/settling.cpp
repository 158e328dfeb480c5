#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/labels.hpp"
#include "src/comm/comm.hpp"
#include "src/solvers/methods.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Settling ends once so small a share moves: from the loadings, and from earlier labels, which
/// start near their end.
constexpr double few_moves = 1e-3;
constexpr double few_moves_from_earlier = 0.02;
/// Under this share, moves that no longer get fewer are rows that swap for ever.
constexpr double share_that_swaps = 0.01;
/// Most rows have found their cluster after so many steps.
constexpr int steps_of_most = 4;

/// How closely the members of c follow d, over how closely they follow c, once the mean of all the
/// other centres is taken out. That stands for the market, and holds nothing of these two.
class Likeness {
 public:
  explicit Likeness(const Relations& relations)
      : members_(relations.members), centres_(relations.centres) {
    Small ones(centres_.rows, 1);
    std::fill(ones.values.begin(), ones.values.end(), 1);
    member_sums_ = (members_ * ones).values;
    centre_sums_ = (centres_ * ones).values;
    total_ = std::accumulate(centre_sums_.begin(), centre_sums_.end(), 0.0);
  }

  double operator()(Index c, Index d) const {
    const double others_squares = total_ - 2 * (centre_sums_[c] + centre_sums_[d]) +
                                  centres_(c, c) + centres_(d, d) + 2 * centres_(c, d);
    // With no others the market stays in, and even unrelated clusters are much alike.
    if (others_squares < 1e-3) return std::pow(ratio(members_(c, d), members_(c, c)), 3);
    const auto with_others = [&](const Small& table, const std::vector<double>& sums, Index row) {
      return (sums[row] - table(row, c) - table(row, d)) / std::sqrt(others_squares);
    };
    const auto partial = [&](Index centre) {
      const double shared = with_others(centres_, centre_sums_, centre);
      return (members_(c, centre) - with_others(members_, member_sums_, c) * shared) /
             std::sqrt(std::max(1 - shared * shared, 1e-6));
    };
    return ratio(partial(d), partial(c));
  }

 private:
  static double ratio(double to_other, double to_own) {
    return to_own > 0 && to_other > 0 ? to_other / to_own : 0;
  }

  const Small& members_;
  const Small& centres_;
  std::vector<double> member_sums_;
  std::vector<double> centre_sums_;
  double total_ = 0;
};

std::vector<float> strengths_among_others(std::vector<float> strengths, const Grouping& grouping,
                                          const std::vector<Index>& sizes) {
  for (std::size_t i = 0; i < strengths.size(); ++i) {
    if (grouping.labels[i] < 0 || sizes[grouping.labels[i]] == 1) strengths[i] = NAN;
  }
  return strengths;
}

}  // namespace

Grouping first_grouping(const Comm& comm, Out loadings, const std::vector<Exclusion>& reasons) {
  std::vector<float> kept(loadings.rows, 1);
  for (std::size_t i = 0; i < reasons.size(); ++i) kept[i] = reasons[i] == Exclusion::none ? 1 : 0;
  scale_rows(upload("kept rows", kept), loadings, loadings);
  std::vector<double> weights = comm.sum(column_sums(loadings, true));
  // What is left of a column that has died, or of AdaGrad's floor, must not be scaled up.
  const double largest = std::sqrt(*std::max_element(weights.begin(), weights.end()));
  for (double& weight : weights)
    weight = std::sqrt(weight) > 1e-5 * largest ? 1 / std::sqrt(weight) : 0;
  const Array<int> labels("labels", loadings.rows);
  const Array<float> margins("margins", loadings.rows);
  label_rows(loadings, upload_rounded("inverse column lengths", weights),
             static_cast<float>(1e-12 * largest), labels, margins);
  Grouping grouping{loadings.cols, download(labels)};
  if (grouping.k == 1) {  // one cluster is everyone, whatever their loading
    for (std::size_t i = 0; i < kept.size(); ++i) grouping.labels[i] = kept[i] > 0 ? 0 : -1;
  }
  return grouping;
}

void Inertia::hold(In closeness, std::vector<int>& labels) const {
  if (lead == 0 || earlier.empty()) return;
  const std::vector<float> closest = own_entries(labels, closeness);
  const std::vector<float> kept = own_entries(earlier, closeness);
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] >= 0 && earlier[i] >= 0 && closest[i] - kept[i] < lead) labels[i] = earlier[i];
  }
}

void settle(const Comm& comm, Closeness& space, Grouping& grouping, int most_steps,
            const Inertia& inertia) {
  const Index local = std::ssize(grouping.labels);
  grouping.closeness = Array<float>("closeness", local, grouping.k, Contents::unset);
  const Array<int> closest("labels", local);
  const Array<float> best("best closeness", local);
  const std::vector<double> counts = comm.sum(
      std::vector{static_cast<double>(local), static_cast<double>(inertia.earlier.size())});
  const double rows = counts[0];
  const double negligible = counts[1] == 0 ? few_moves : few_moves_from_earlier;
  double moved_before = rows;
  std::vector<int> earlier = grouping.labels;
  space.measure(grouping);
  for (int step = 1; step <= most_steps && grouping.k > 1; ++step) {
    best_columns(grouping.closeness, space.active, closest, best);
    const std::vector<int> before = std::exchange(grouping.labels, download(closest));
    inertia.hold(grouping.closeness, grouping.labels);
    const double moved =
        comm.sum(std::inner_product(before.begin(), before.end(), grouping.labels.begin(), 0.0,
                                    std::plus<>(), std::not_equal_to<>()));
    const bool stalled = moved <= share_that_swaps * rows && moved >= moved_before;
    moved_before = moved;
    if (moved <= negligible * rows || stalled || step == most_steps) return;
    // All rows move at once, so two that follow each other swap clusters for ever. Among many small
    // clusters that is common, so a row may go straight back only to one with a lower number.
    for (Index i = 0; i < local && step > steps_of_most && grouping.k >= many_clusters; ++i) {
      int& label = grouping.labels[i];
      if (label == earlier[i] && label > before[i] && before[i] >= 0) label = before[i];
    }
    earlier = before;
    heed_stop(comm);
    space.measure(grouping);
  }
}

Index Faults::count() const {
  std::set<int> faulty(empty.begin(), empty.end());
  faulty.insert(hollow.begin(), hollow.end());
  for (const auto& [kept, gone] : alike) faulty.insert(gone);
  return std::ssize(faulty);
}

Faults find_faults(const Comm& comm, const Closeness& space, const Grouping& grouping) {
  Relations relations = space.relate(grouping);
  const std::vector<double> sizes = cluster_sizes(comm, grouping.labels, grouping.k);
  const Likeness likeness(relations);
  Faults faults{.outsiders = std::move(relations.outsiders)};
  for (int c = 0; c < grouping.k; ++c) {
    if (sizes[c] == 0) {
      faults.empty.push_back(c);
      continue;
    }
    if (relations.cohorts[c] || relations.hollow[c]) faults.hollow.push_back(c);
    if (relations.cohorts[c]) faults.cohorts.push_back(c);
    for (int d = 0; d < c; ++d) {
      if (sizes[d] == 0) continue;
      const double both_ways = std::sqrt(likeness(c, d) * likeness(d, c));
      if (both_ways >= relations.alike_from)
        faults.alike.push_back(sizes[c] > sizes[d] ? std::array{c, d} : std::array{d, c});
    }
  }
  const auto smaller_side = [&](const std::array<int, 2>& pair) {
    return std::min(sizes[pair[0]], sizes[pair[1]]);
  };
  std::stable_sort(faults.alike.begin(), faults.alike.end(),
                   [&](const auto& a, const auto& b) { return smaller_side(a) > smaller_side(b); });
  return faults;
}

// hᵢ = Σⱼ Sᵢⱼ / √(the sum of the cluster's block), over the members j of i's cluster.
Array<float> block_loadings(Operator& s, const std::vector<int>& labels, Index k) {
  Array<float> h("H", s.rows().local(), k);
  const Array<float> image("image", h.rows, k);
  indicate(upload("labels", labels), {}, h);
  s.apply(h, image);
  const Small blocks = gram(s.comm(), h, image);
  std::vector<float> strengths = own_entries(labels, image);
  for (std::size_t i = 0; i < strengths.size(); ++i) {
    if (labels[i] < 0) continue;
    const double block = std::max(blocks(labels[i], labels[i]), 1e-12);
    strengths[i] = static_cast<float>(std::max<double>(strengths[i], 1e-9 * block) /
                                      std::sqrt(block * s.unit()));
  }
  indicate(upload("labels", labels), upload("strengths", strengths), h);
  return h;
}

void judge_members(const Comm& comm, const Standardised& series, Clustering& clustering) {
  Grouping grouping{clustering.k(), clustering.labels};
  const auto space = closeness_of_returns(comm, series, grouping);
  settle(comm, *space, grouping, 0);
  clustering.strengths =
      strengths_among_others(space->strengths(grouping), grouping, clustering.sizes);
  clustering.outsiders = space->relate(grouping).outsiders;
}

void place_thin_rows(SeriesSource& source, Clustering& clustering) {
  const Comm& comm = source.comm;
  const Standardised& tail = source.z();
  std::vector<Index> thin;
  const std::vector<int> seen = download(tail.seen);
  for (Index i = 0; i < std::ssize(seen); ++i) {
    if (seen[i] > 0 && 2 * Index{seen[i]} < tail.z.cols) thin.push_back(i);
  }
  if (!comm.any(!thin.empty())) return;
  const Standardised ranks = standardise(comm, source.returns, source.days, {});
  Grouping grouping{clustering.k(), clustering.labels};
  const auto space = closeness_of_returns(comm, ranks, grouping);
  for (int step = 0; step < steps_of_most; ++step) {
    const std::vector<int> held = grouping.labels;
    settle(comm, *space, grouping, 1);
    const std::vector<int> closest = std::exchange(grouping.labels, held);
    for (const Index i : thin) grouping.labels[i] = closest[i] < 0 ? held[i] : closest[i];
  }
  const std::vector<bool> outsiders = space->relate(grouping).outsiders;
  const Clustering placed = describe_grouping(comm, *space, std::move(grouping), {});
  clustering.labels = placed.labels;
  clustering.sizes = placed.sizes;
  for (const Index i : thin) {
    copy(placed.closeness.slice({i, i + 1}), clustering.closeness.slice({i, i + 1}));
    clustering.margins[i] = placed.margins[i];
    clustering.runners_up[i] = placed.runners_up[i];
    clustering.strengths[i] = placed.strengths[i];
    clustering.outsiders[i] = outsiders[i];
  }
}

Clustering describe_grouping(const Comm& comm, const Closeness& space, Grouping grouping,
                             Array<float> loadings) {
  std::vector<float> strengths = space.strengths(grouping);
  return describe_grouping(comm, std::move(grouping), std::move(strengths), std::move(loadings));
}

Clustering describe_grouping(const Comm& comm, Grouping grouping, std::vector<float> strengths,
                             Array<float> loadings) {
  const Index local = grouping.closeness.rows;
  const Array<int> runners("runners-up", local);
  const Array<float> margins("margins", local);
  runners_up(grouping.closeness, upload("labels", grouping.labels), runners, margins);
  std::vector<Index> sizes;
  for (const double size : cluster_sizes(comm, grouping.labels, grouping.k))
    sizes.push_back(std::llround(size));
  strengths = strengths_among_others(std::move(strengths), grouping, sizes);
  return {std::move(loadings),
          std::move(grouping.labels),
          download(margins),
          sizes,
          std::move(grouping.closeness),
          download(runners),
          std::move(strengths),
          std::vector<bool>(local)};
}

}  // namespace symnmf
