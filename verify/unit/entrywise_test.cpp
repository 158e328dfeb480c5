#include <algorithm>
#include <set>

#include "kernels/dense/elementwise.hpp"
#include "kernels/dense/reductions.hpp"
#include "kernels/solvers/assignment.hpp"
#include "kernels/solvers/elastic_net.hpp"
#include "kernels/solvers/updates.hpp"
#include "src/core/random.hpp"
#include "verify/unit/support.hpp"

namespace symnmf::test {
namespace {

TEST(Entrywise, KernelsMatchTheReference) {
  const Small a = random_matrix(37, 19, 1);
  const Small b = random_matrix(37, 19, 2);
  const Array<float> x = on_device(a);
  const Array<float> y = on_device(b);
  const Array<float> out("out", 37, 19);
  const auto holds = [&](const std::function<double(Index, Index)>& entry) {
    return near(on_host(out), tabulate(37, 19, entry), 2e-7);
  };
  combine(2, x, -3, y, out);
  EXPECT_TRUE(holds([&](Index i, Index j) { return 2 * a(i, j) - 3 * b(i, j); }));
  scale_rows(y.columns({4, 5}), x, out);
  EXPECT_TRUE(holds([&](Index i, Index j) { return b(i, 4) * a(i, j); }));
  scale_columns(x, y.columns({4, 5}), out);
  EXPECT_TRUE(holds([&](Index i, Index j) { return b(j, 4) * a(i, j); }));
  copy_transposed(on_device(transpose(a)), out);
  EXPECT_TRUE(near(on_host(out), a, 0));
  clamp(out, -0.5F, 1);
  EXPECT_TRUE(holds([&](Index i, Index j) { return std::clamp(a(i, j), -0.5, 1.0); }));
  take_columns(x, upload("chosen", std::vector<int>(19, 3)), out);
  EXPECT_TRUE(holds([&](Index i, Index) { return a(i, 3); }));
  for (const Transform f :
       {Transform::positive, Transform::absolute, Transform::squared, Transform::identity}) {
    copy(x, out);
    apply_transform(f, out);
    EXPECT_TRUE(holds([&](Index i, Index j) {
      const double v = a(i, j);
      return std::array{std::max(v, 0.0), std::abs(v), v * v, v}[static_cast<int>(f)];
    }));
  }
}

TEST(Reductions, MatchTheReference) {
  Small a = random_matrix(700, 23, 1);
  a(345, 6) = -50;
  const Array<float> x = on_device(a);
  EXPECT_NEAR(local_dot(x, x), dot(a, a), 1e-8);
  EXPECT_EQ(largest_size(x), 50);
  EXPECT_EQ(longest_row(x).row, 345);
  EXPECT_EQ(longest_row(x.slice({0, 0})).row, -1);
  const Small ones = tabulate(1, 700, [](Index, Index) { return 1; });
  EXPECT_NEAR(column_sums(x)[6], reference_product(ones, a)(0, 6), 1e-10);
  EXPECT_NEAR(column_sums(x, true)[22], reference_product(transpose(a), a)(22, 22), 1e-9);
  const Array<double> rows("rows", 700);
  add_row_dots(x, x, rows);
  EXPECT_NEAR(download(rows)[345], dot(a.slice({345, 346}), a.slice({345, 346})), 1e-10);
  EXPECT_NEAR(local_sum(rows), dot(a, a), 1e-8);
}

TEST(Updates, MatchTheReference) {
  const Small g = random_matrix(40, 5, 1);
  const Small raw = random_matrix(40, 5, 2);
  const Small h =
      tabulate(40, 5, [&](Index i, Index j) { return std::clamp(raw(i, j), 0.0, 1.0); });
  const Penalty penalty{0.25, 0.5, 1};
  const Small slope =
      tabulate(40, 5, [&](Index i, Index j) { return g(i, j) + 0.25 + 0.5 * h(i, j); });
  const Array<float> next("next", 40, 5);
  const Array<double> totals("sums", 1, 2);
  projected_step(on_device(h), on_device(g), upload("c", std::vector<float>(5, 4)), penalty,
                 on_device(h), next, totals);
  const std::vector<double> sums = download(totals);
  const Small stepped = tabulate(
      40, 5, [&](Index i, Index j) { return std::clamp(h(i, j) - slope(i, j) / 4, 0.0, 1.0); });
  EXPECT_TRUE(near(on_host(next), stepped, 2e-7));
  EXPECT_NEAR(sums[0], 16 * dot(h - stepped, h - stepped), 1e-4);
  EXPECT_NEAR(sums[1], -4 * dot(h - stepped, h - stepped), 1e-4);

  const Small free = tabulate(40, 5, [&](Index i, Index j) {
    return h(i, j) == (slope(i, j) > 0 ? 0 : 1) ? 0 : slope(i, j);
  });
  EXPECT_NEAR(projected_gradient_squares(on_device(h), on_device(g), penalty, 0), dot(free, free),
              1e-4);

  const Array<float> moved = on_device(h);
  const Array<float> squares("squares", 40, 5);
  fill(squares, 2);
  adagrad_step(on_device(g), 0.1F, penalty, squares, moved);
  EXPECT_TRUE(near(on_host(moved),
                   tabulate(40, 5,
                            [&](Index i, Index j) {
                              return std::clamp(
                                  h(i, j) - 0.4 * slope(i, j) /
                                                std::sqrt(2 + std::pow(4 * slope(i, j), 2)),
                                  1e-16, 1.0);
                            }),
                   3e-7));
}

TEST(Assignment, LabelsMarginsAndIndicators) {
  const Array<float> h = upload("h", std::vector<float>{4, 1, 0, 0, 0, 0, 1, 1, 8}, 3);
  const Array<int> labels("labels", 3);
  const Array<float> values("values", 3);
  label_rows(h, upload("weights", std::vector<float>{0.25F, 3, 1}), 0, labels, values);
  EXPECT_EQ(download(labels), (std::vector{1, -1, 2}));
  EXPECT_FLOAT_EQ(download(values)[0], 0.5F);
  EXPECT_FLOAT_EQ(download(values)[2], 5 / 11.25F);
  const Array<float> weights("weights", 3);
  inverse_roots(upload("squares", std::vector<double>{4, 0, 16}), weights);
  best_columns(h, weights, labels, values);
  EXPECT_EQ(download(labels), (std::vector{0, -1, 2}));
  EXPECT_EQ(download(values), (std::vector<float>{2, 0, 2}));
  indicate(labels, weights, h);
  EXPECT_EQ(download(h), (std::vector<float>{0.5F, 0, 0, 0, 0, 0, 0, 0, 0.25F}));
  shorten_distances(upload("nearest", std::vector<float>{0.75F, 0, 2}), h);
  EXPECT_EQ(download(h), (std::vector<float>{0.5F, 0.75F, 0.75F, 0, 0, 0, 1, 1, 0.75F}));
}

TEST(RandomNumbers, DependOnTheGlobalIndexAndHaveTheirDistributions) {
  const Array<float> whole("whole", 4000, 7);
  const Array<float> part("part", 100, 7);
  fill_gaussian(whole, 5, 0);
  fill_gaussian(part, 5, 300);
  EXPECT_EQ(download(part), download(whole.slice({300, 400})));
  EXPECT_NEAR(local_dot(whole, whole) / 28000, 1, 0.03);
  fill_uniform(whole, 5, 0);
  EXPECT_NEAR(column_sums(whole)[3] / 4000, 0.5, 0.02);

  const Array<float> weights = upload("weights", std::vector<float>{1, 3});
  const Array<float> keys("keys", 2);
  double wins = 0;
  for (Index draw = 0; draw < 1000; ++draw) {
    race_keys(weights, 1, draw, 0, keys);
    wins += static_cast<double>(longest_row(keys).row);
  }
  EXPECT_NEAR(wins / 1000, 0.75, 0.05);
  for (const Index n : {1, 2, 17, 1000}) {
    std::set<Index> places;
    for (Index i = 0; i < n; ++i) places.insert(shuffled(i, n, 3));
    EXPECT_EQ(std::ssize(places), n);
    EXPECT_EQ(*places.rbegin(), n - 1);
  }
}

TEST(Checksum, SeesOneBitAndIgnoresGaps) {
  const Array<float> x = upload("x", std::vector<float>{1, 1, std::nextafter(1.0F, 2.0F), 1, NAN});
  const Array<float> hashes("hashes", 5);
  hash_entries(x, upload("keys", std::vector<std::uint64_t>{7, 7, 7, 8, 7}), hashes);
  const std::vector<float> h = download(hashes);
  EXPECT_EQ(h[0], h[1]);
  EXPECT_NE(h[0], h[2]);
  EXPECT_NE(h[0], h[3]);
  EXPECT_EQ(h[4], 0);
}

TEST(ElasticNetKernel, MeetsTheOptimalityConditionsOverTheObservedDays) {
  const Small f = random_matrix(200, 4, 1);
  const Small noise = random_matrix(1, 200, 2);
  const Small y = tabulate(1, 200, [&](Index, Index t) {
    return t < 50 ? NAN : static_cast<float>(3 + f(t, 0) - 2 * f(t, 2) + 0.1 * noise(0, t));
  });
  const Small design = side_by_side(tabulate(200, 1, [](Index, Index) { return 1; }), f);
  const Array<float> results("results", 1, 4 + regression_extras);
  elastic_net_rows(on_device(y), Regressors(f), {0.2, 0.5}, results);
  const Small w = on_host(results);
  const Small residual = tabulate(1, 200, [&](Index, Index t) {
    return t < 50
               ? 0
               : y(0, t) - w(0, 4 + intercept_column) - dot(w.columns({0, 4}), f.slice({t, t + 1}));
  });
  const Small slope = (1.0 / 150) * (residual * design);
  EXPECT_NEAR(slope(0, 0), 0, 1e-6);
  for (const Index j : {0, 2})
    EXPECT_NEAR(slope(0, j + 1), 0.1 * w(0, j) + std::copysign(0.1, w(0, j)), 1e-6);
  for (const Index j : {1, 3}) EXPECT_EQ(w(0, j), 0);
  EXPECT_EQ(w(0, 4 + count_column), 150);
}

}  // namespace
}  // namespace symnmf::test
