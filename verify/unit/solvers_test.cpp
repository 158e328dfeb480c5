#include <algorithm>
#include <numeric>

#include "src/clustering/fit.hpp"
#include "src/clustering/labels/agreement.hpp"
#include "src/matrix/source.hpp"
#include "src/monitor/alarms.hpp"
#include "verify/unit/support.hpp"

namespace symnmf::test {
namespace {

struct Grouped : Measured {
  Grouped(Index n, Index k, double noise, unsigned seed)
      : Measured(grouped_returns(n, k, 150, noise, seed),
                 {Measure::pearson, Market::keep, Transform::absolute}) {
    for (Index i = returns.rows.mine().begin; i < returns.rows.mine().end; ++i)
      truth.push_back(static_cast<int>(i % k));
  }

  std::vector<int> truth;
};

constexpr std::array all_solvers{Solver::subspace, Solver::adaptgrow, Solver::adagrad, Solver::svrg,
                                 Solver::kmeans};

using Solvers = EachEngine;
INSTANTIATE_TEST_SUITE_P(Engines, Solvers, engines());

TEST_P(Solvers, RecoverGroupsAndReportTheTrueError) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    const Index k = 2 + 2 * seed;
    const Grouped data(31 + 20 * seed, k, 0.8, seed);
    const Array<float> full = on_device(data.z() * transpose(data.z()));
    apply_transform(Transform::absolute, full);
    const Small s = on_host(full);
    for (const Solver solver : all_solvers) {
      SCOPED_TRACE(name_of(solver));
      const Factorization found = fit(data.source(), {k, 1, {.solver = solver, .seed = seed}});
      const Small h = all_rows(found.clustering.loadings);
      const Small misfit = s - h * transpose(h);
      EXPECT_TRUE(found.converged);
      EXPECT_NEAR(found.error, dot(misfit, misfit) / dot(s, s), 1e-6);
      EXPECT_GE(*std::min_element(h.values.begin(), h.values.end()), 0);
      EXPECT_DOUBLE_EQ(
          adjusted_rand_index(contingency(world(), found.clustering.labels, data.truth)), 1);
      EXPECT_TRUE(std::is_sorted(found.clustering.sizes.rbegin(), found.clustering.sizes.rend()));
    }
  }
}

TEST(Checkpoints, AStoppedSolveResumesToTheSameBits) {
  const Grouped data(60, 5, 2.5, 1);
  for (const Solver solver : all_solvers) {
    SCOPED_TRACE(name_of(solver));
    FitSettings options{7, 2, {.solver = solver}};
    const Factorization unbroken = fit(data.source(), options);
    int calls = 0;
    Checkpoint checkpoint{world(), shared_folder(), data.returns.rows, "options", 1, [&] {
                            return world().root() && ++calls == 2;
                          }};
    options.checkpoint = &checkpoint;
    EXPECT_THROW(fit(data.source(), options), Interrupted);
    checkpoint.resume = true;
    const Factorization resumed = fit(data.source(), options);
    EXPECT_TRUE(
        near(all_rows(resumed.clustering.loadings), all_rows(unbroken.clustering.loadings), 0));
    EXPECT_EQ(resumed.restart_errors, unbroken.restart_errors);
    EXPECT_EQ(resumed.passes, unbroken.passes);
    checkpoint.fingerprint = 2;
    EXPECT_THROW(fit(data.source(), options), InputError);
  }
}

TEST(HiddenDiagonal, ASpareColumnStaysBoundedAndTheErrorTrue) {
  const Grouped data(45, 3, 0.3, 0);
  SeriesSource source = data.source();
  source.unknown = diagonal_entries(source.rows);
  const Factorization found = fit(source, {.k = 5});
  const Small h = all_rows(found.clustering.loadings);
  Small s = data.z() * transpose(data.z());
  for (double& entry : s.values) entry = std::abs(entry);
  Small misfit = s - h * transpose(h);
  for (Index i = 0; i < s.rows; ++i) s(i, i) = misfit(i, i) = 0;
  EXPECT_LE(*std::max_element(h.values.begin(), h.values.end()), 3);
  EXPECT_NEAR(found.error, dot(misfit, misfit) / dot(s, s), 2e-6);
}

TEST(KMeans, ReseedsAnEmptyCluster) {
  const Grouped data(40, 4, 0.5, 2);
  const Array<float> start = my_rows(
      tabulate(40, 4, [](Index i, Index j) { return std::min<Index>(i % 4, 2) == j ? 1 : 0; }));
  const Factorization found =
      fit(data.source(), {.k = 4, .solver = {Solver::kmeans}, .initial = start});
  EXPECT_GT(found.clustering.sizes[3], 0);
}

TEST(Agreement, ScoresMatchWorkedValues) {
  Small table(2, 3);
  table.values = {2, 1, 0, 0, 1, 2};
  EXPECT_NEAR(adjusted_rand_index(table), 8.0 / 33, 1e-12);
  EXPECT_NEAR(normalised_mutual_information(table), 4.0 / 3 * std::log(2) / std::log(6), 1e-12);
}

TEST(Agreement, TheMatchingIsTheBestOfAllPermutations) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const Small overlaps = random_matrix(5, 5, seed);
    const auto total = [&](const std::vector<int>& columns) {
      double sum = 0;
      for (Index i = 0; i < 5; ++i) sum += overlaps(i, columns[i]);
      return sum;
    };
    std::vector<int> columns{0, 1, 2, 3, 4};
    double best = total(columns);
    while (std::next_permutation(columns.begin(), columns.end()))
      best = std::max(best, total(columns));
    EXPECT_DOUBLE_EQ(total(best_matching(overlaps)), best);
  }
}

TEST(Alarms, FireOnTheirOwnKindOfChangeAndUseOnlyThePast) {
  std::vector<WindowResult> windows(70);
  const Range mine = world().partition(80).mine();
  for (Index w = 0; w < 70; ++w) {
    for (Index i = mine.begin; i < mine.end; ++i)
      windows[w].labels.push_back(static_cast<int>((i + (w >= 40 && i < 20 ? i / 8 : 0)) % 8));
    if (w >= 3)
      windows[w].overlap = contingency(world(), windows[w].labels, windows[w - 3].labels, 8);
    windows[w].mean_dependence = w == 50 ? 0.4 : 0.3;
    windows[w].dependence = windows[w].correlation = Small(8, 8);
    windows[w].joint_crashes = tabulate(
        8, 8, [&](Index a, Index b) { return w == 60 && a + b == 3 && a * b == 2 ? 40 : 5; });
  }
  const Signals signals = raise_alarms(windows, 3, 100);
  std::vector<std::array<Index, 3>> found;
  for (const Episode& e : signals.episodes)
    found.push_back({static_cast<Index>(e.kind), e.windows.begin, e.windows.end});
  EXPECT_EQ(found, (std::vector<std::array<Index, 3>>{{0, 40, 43}, {1, 50, 51}, {2, 60, 61}}));
  EXPECT_EQ(signals.episodes.back().pairs.at(0).second, 2);
  windows.resize(55);
  EXPECT_EQ(raise_alarms(windows, 3, 100)[Alarm::level][54].limit, signals[Alarm::level][54].limit);
}

}  // namespace
}  // namespace symnmf::test
