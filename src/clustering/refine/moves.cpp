#include "src/clustering/refine/moves.hpp"

#include <cmath>
#include <numeric>

#include "kernels/solvers/assignment.hpp"
#include "src/clustering/labels/agreement.hpp"
#include "src/comm/lists.hpp"
#include "src/core/random.hpp"

namespace symnmf {
namespace {

/// A rough leading vector is enough, since the halves are then settled and scored.
constexpr int steps_to_leading_vector = 5;
constexpr int settling_steps = 3;
constexpr Index seeds_at_once = 128;
/// Seeding goes on while at least this share of the seeds find a partner.
constexpr double least_yield = 0.125;

std::vector<int> in_falling_order(const std::vector<double>& values) {
  std::vector<int> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(), [&](int c) { return values[c]; });
  return order;
}

/// Each row's closest cluster but its own, and its closeness to that.
std::pair<std::vector<int>, std::vector<float>> next_closest(const Grouping& grouping,
                                                             const std::vector<int>& own) {
  const Array<int> runners("runners-up", grouping.closeness.rows);
  const Array<float> margins("margins", runners.rows);
  runners_up(grouping.closeness, upload("labels", own), runners, margins);
  const std::vector<int> next = download(runners);
  return {next, own_entries(next, grouping.closeness)};
}

// The power method on G − aaᵀ/Σa within each cluster, where G holds the rows' products and a = G·1.
// The halves of cluster c are 2c and 2c + 1.
std::vector<int> halves_by_leading_vectors(const Comm& comm, RowSpace& space,
                                           const Grouping& grouping) {
  const std::vector<int>& labels = grouping.labels;
  const Index k = grouping.k;
  std::vector<float> u(labels.size(), 1);
  const std::vector<float> a = space.own_products(labels, k, u);
  const auto dots = [&](const std::vector<float>& x, const std::vector<float>& y) {
    std::vector<double> terms(x.size());
    std::ranges::transform(x, y, terms.begin(), [](double a, double b) { return a * b; });
    return sums_by_cluster(comm, labels, k, terms);
  };
  const std::vector<double> totals = dots(a, u);
  const Random random{static_cast<std::uint64_t>(k), Stream::seeding};
  Index key = comm.sum_before(std::ranges::count_if(labels, [](int c) { return c >= 0; }));
  for (std::size_t i = 0; i < u.size(); ++i) u[i] = labels[i] < 0 ? 0 : random(key++).gaussian(0);
  for (int step = 0; step < steps_to_leading_vector; ++step) {
    const std::vector<double> along = dots(a, u);
    const std::vector<double> squares = dots(u, u);
    u = space.own_products(labels, k, u);
    for (std::size_t i = 0; i < u.size(); ++i) {
      const int c = labels[i];
      if (c >= 0 && squares[c] > 0 && totals[c] > 0)
        u[i] = static_cast<float>((u[i] - a[i] * along[c] / totals[c]) / std::sqrt(squares[c]));
    }
  }
  std::vector<int> halves = labels;
  for (std::size_t i = 0; i < u.size(); ++i)
    halves[i] = labels[i] < 0 ? -1 : 2 * labels[i] + (u[i] < 0 ? 1 : 0);
  return halves;
}

/// Settles each pair of halves, and keeps its best state. Returns their joint scores.
std::vector<double> settle_halves(const Comm& comm, RowSpace& space, Index k,
                                  std::vector<int>& best) {
  std::vector<double> best_scores(k, -HUGE_VAL);
  std::vector<int> halves = best;
  for (int step = 0; step < settling_steps; ++step) {
    std::vector<int> others = halves;
    for (int& half : others) half = half < 0 ? -1 : half ^ 1;
    const auto [own, other] = space.closeness_to(halves, 2 * k, others);
    const std::vector<double> sizes = cluster_sizes(comm, halves, 2 * k);
    const std::vector<double> gains = sums_by_cluster(comm, halves, 2 * k, gains_of(space, own));
    std::vector<bool> improved(k);
    for (Index c = 0; c < k; ++c) {
      if (sizes[2 * c] == 0 || sizes[2 * c + 1] == 0) continue;
      double score = 0;
      for (const Index h : {2 * c, 2 * c + 1})
        score += sizes[h] == 1 ? 0 : gains[h] + naming_term(sizes[h]);
      improved[c] = score > best_scores[c];
      best_scores[c] = std::max(best_scores[c], score);
    }
    for (std::size_t i = 0; i < halves.size(); ++i) {
      if (halves[i] >= 0 && improved[halves[i] / 2]) best[i] = halves[i];
      if (other[i] > own[i]) halves[i] = others[i];
    }
  }
  return best_scores;
}

/// The `most` least explained of the rows that have not been `tried`, as clusters of their own.
Grouping next_seeds(const Comm& comm, const Partition& rows, const std::vector<double>& gains,
                    std::vector<bool>& tried, Index most) {
  std::vector<std::pair<double, Index>> candidates;
  for (Index i = 0; i < rows.local(); ++i) {
    if (!tried[i]) candidates.emplace_back(gains[i], rows.mine().begin + i);
  }
  Grouping seeds{0, std::vector<int>(rows.local(), -1)};
  for (const auto& [gain, row] : least_over_ranks(comm, std::move(candidates), most)) {
    if (rows.mine().contains(row)) {
      seeds.labels[row - rows.mine().begin] = static_cast<int>(seeds.k);
      tried[row - rows.mine().begin] = true;
    }
    ++seeds.k;
  }
  return seeds;
}

}  // namespace

void close_ranks(const Comm& comm, Grouping& grouping) {
  std::vector<int> numbers;
  int count = 0;
  for (const double size : cluster_sizes(comm, grouping.labels, grouping.k))
    numbers.push_back(size > 0 ? count++ : -1);
  for (int& label : grouping.labels) label = label < 0 ? -1 : numbers[label];
  grouping.k = std::max(count, 1);
}

Index split_clusters(const Comm& comm, RowSpace& space, Grouping& grouping, Index most) {
  const Index k = grouping.k;
  if (most < 1) return 0;
  std::vector<int> halves = halves_by_leading_vectors(comm, space, grouping);
  std::vector<double> gains{1};
  if (k > 1) {
    const std::vector<double> whole = cluster_scores(comm, space, grouping);
    gains = settle_halves(comm, space, k, halves);
    std::ranges::transform(gains, whole, gains.begin(), std::minus<>());
  }
  std::vector<int> numbers(k, -1);  // of the second halves
  for (const int c : in_falling_order(gains)) {
    if (gains[c] > 0 && grouping.k < k + most) numbers[c] = static_cast<int>(grouping.k++);
  }
  for (std::size_t i = 0; i < halves.size(); ++i) {
    if (halves[i] % 2 == 1 && numbers[halves[i] / 2] >= 0)
      grouping.labels[i] = numbers[halves[i] / 2];
  }
  return grouping.k - k;
}

Index dissolve_clusters(const Comm& comm, const RowSpace& space, Grouping& grouping,
                        const std::vector<int>& condemned, Index fewest, Index most) {
  const Index k = grouping.k;
  if (k <= fewest) return 0;
  const auto [heirs, closeness] = next_closest(grouping, grouping.labels);
  const Small flows = contingency(comm, grouping.labels, heirs, k);
  const std::vector<double> sizes = cluster_sizes(comm, grouping.labels, k);
  const std::vector<double> scores = cluster_scores(comm, space, grouping);
  std::vector<double> gains = sums_by_cluster(comm, grouping.labels, k, gains_of(space, closeness));
  for (Index c = 0; c < k; ++c) {
    gains[c] -= scores[c];
    for (Index d = 0; d < k; ++d)
      gains[c] += flows(c, d) > 0 ? naming_term(sizes[d] + flows(c, d)) - naming_term(sizes[d]) : 0;
  }
  std::vector<int> order = condemned;
  std::ranges::copy(in_falling_order(gains), std::back_inserter(order));
  // A cluster that has gained or lost an heir is judged again once it has been measured.
  std::vector<bool> gone(k);
  std::vector<bool> touched(k);
  Index left = k;
  Index passed_over = 0;
  for (std::size_t at = 0; at < order.size() && left > fewest; ++at) {
    const int c = order[at];
    if (at >= condemned.size() && gains[c] <= 0 && left - passed_over <= most) break;
    if (gone[c]) continue;
    if (touched[c]) {
      ++passed_over;
      continue;
    }
    gone[c] = true;
    --left;
    for (Index d = 0; d < k; ++d) touched[d] = touched[d] || flows(c, d) + flows(d, c) > 0;
  }
  for (std::size_t i = 0; i < heirs.size(); ++i) {
    if (grouping.labels[i] >= 0 && gone[grouping.labels[i]]) grouping.labels[i] = heirs[i];
  }
  if (left < k) close_ranks(comm, grouping);
  return k - left;
}

void seed_clusters(const Comm& comm, const Partition& rows, RowSpace& space, Grouping& grouping,
                   Index most) {
  const std::vector<double> gains =
      grouping.k > 1 ? own_gains(comm, space, grouping) : std::vector<double>(rows.local());
  // An instrument joins a seed if that doubles its gain, and pays for naming it among all.
  const double price = 2 * std::log(static_cast<double>(rows.n));
  std::vector<bool> tried(rows.local());
  for (Index i = 0; i < rows.local(); ++i) tried[i] = grouping.labels[i] < 0 || gains[i] > price;
  for (const Index old = grouping.k; grouping.k < most;) {
    Grouping seeds =
        next_seeds(comm, rows, gains, tried, std::min(seeds_at_once, most - grouping.k));
    if (seeds.k < 2) break;
    space.measure_plainly(seeds);
    std::vector<int> own = seeds.labels;
    const Array<int> closest("closest seeds", rows.local());
    const Array<float> best("closeness", rows.local());
    best_columns(seeds.closeness, space.active, closest, best);
    auto [partners, closeness] = next_closest(seeds, seeds.labels);
    const std::vector<int> of_others = download(closest);
    const std::vector<float> to_others = download(best);
    for (Index i = 0; i < rows.local(); ++i) {
      if (own[i] < 0) std::tie(partners[i], closeness[i]) = std::pair(of_others[i], to_others[i]);
    }
    const std::vector<double> offered = gains_of(space, closeness);
    for (Index i = 0; i < rows.local(); ++i) {
      const bool is_free = grouping.labels[i] >= 0 && grouping.labels[i] < old;
      if (is_free && offered[i] > std::max(2 * gains[i], price) &&
          (own[i] < 0 || partners[i] < own[i]))
        own[i] = partners[i];
    }
    const std::vector<double> sizes = cluster_sizes(comm, own, seeds.k);
    std::vector<int> numbers(seeds.k, -1);
    const Index before = grouping.k;
    for (Index c = 0; c < seeds.k; ++c) numbers[c] = sizes[c] > 1 ? int(grouping.k++) : -1;
    for (Index i = 0; i < rows.local(); ++i) {
      if (own[i] < 0 || numbers[own[i]] < 0) continue;
      grouping.labels[i] = numbers[own[i]];
      tried[i] = true;
    }
    if (static_cast<double>(grouping.k - before) < least_yield * static_cast<double>(seeds.k))
      break;
  }
  close_ranks(comm, grouping);
}

}  // namespace symnmf
