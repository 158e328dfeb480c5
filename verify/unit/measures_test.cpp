#include <hwy/targets.h>

#include <algorithm>
#include <numeric>

#include "kernels/series/planted.hpp"
#include "src/core/random.hpp"
#include "src/series/market.hpp"
#include "src/series/measure.hpp"
#include "src/series/series.hpp"
#include "verify/unit/support.hpp"

namespace symnmf::test {
namespace {

Small reference_ranks(const Small& x) {
  return tabulate(x.rows, x.cols, [&](Index i, Index j) {
    double rank = 0.5;
    for (Index t = 0; t < x.cols; ++t) rank += x(i, t) < x(i, j) ? 1 : x(i, t) == x(i, j) ? 0.5 : 0;
    return std::isnan(x(i, j)) ? NAN : rank;
  });
}

/// Over the values of row i that are present.
double row_total(const Small& x, Index i, const std::function<double(double, Index)>& term) {
  double sum = 0;
  for (Index t = 0; t < x.cols; ++t) sum += std::isnan(x(i, t)) ? 0 : term(x(i, t), t);
  return sum;
}

double row_count(const Small& x, Index i) {
  return row_total(x, i, [](double, Index) { return 1; });
}

Small unit_rows(const Small& x) {
  return tabulate(x.rows, x.cols, [&](Index i, Index j) {
    return x(i, j) / std::sqrt(row_total(x, i, [](double v, Index) { return v * v; }));
  });
}

Small gaps_to_zero(const Small& x) {
  return tabulate(x.rows, x.cols,
                  [&](Index i, Index j) { return std::isnan(x(i, j)) ? 0 : x(i, j); });
}

Small scaled_rows(const Small& x, const std::function<double(double)>& length_for_share) {
  const Small unit = unit_rows(x);
  return gaps_to_zero(tabulate(x.rows, x.cols, [&](Index i, Index j) {
    return unit(i, j) * length_for_share(row_count(x, i) / static_cast<double>(x.cols));
  }));
}

Small finished_rows(const Small& x) {
  return scaled_rows(x, [](double share) { return share >= 0.9 ? 1 : std::sqrt(share); });
}

/// Each day's mean over the rows of x that have it, taken from the same places in `values`.
Small mean_of_days(const Small& values, const Small& x) {
  const Small days = transpose(x);
  const Small sums = tabulate(1, x.rows, [](Index, Index) { return 1; }) * values;
  return tabulate(1, x.cols, [&](Index, Index t) { return sums(0, t) / row_count(days, t); });
}

Small reference_correlation_rows(const Small& x, Market market) {
  const Small z = tabulate(x.rows, x.cols, [&](Index i, Index j) {
    return x(i, j) - row_total(x, i, [](double v, Index) { return v; }) / row_count(x, i);
  });
  if (market == Market::keep) return finished_rows(z);
  const Small m = mean_of_days(scaled_rows(z, [](double share) { return std::sqrt(share); }), z);
  return finished_rows(tabulate(x.rows, x.cols, [&](Index i, Index j) {
    return z(i, j) - m(0, j) * row_total(z, i, [&](double v, Index t) { return v * m(0, t); }) /
                         row_total(z, i, [&](double, Index t) { return m(0, t) * m(0, t); });
  }));
}

Small reference_tail_rows(const Small& returns, double alpha, Index days) {
  const Small ranks = reference_ranks(-1 * returns);
  const Small x = tabulate(ranks.rows, ranks.cols, [&](Index i, Index j) {
    return std::pow(-1 / std::log(ranks(i, j) / (row_count(ranks, i) + 1)), 1 / alpha);
  });
  const Small squares = mean_of_days(
      gaps_to_zero(tabulate(x.rows, x.cols, [&](Index i, Index j) { return x(i, j) * x(i, j); })),
      x);
  std::vector<Index> order(x.cols);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](Index a, Index b) { return squares(0, a) > squares(0, b); });
  return finished_rows(tabulate(x.rows, days, [&](Index i, Index j) {
    return x(i, order[j]) / std::sqrt(squares(0, order[j]));
  }));
}

/// Returns with ties, a late listing and scattered gaps.
Small awkward_returns() {
  const Small x = grouped_returns(14, 3, 120, 1, 4);
  return tabulate(14, 120, [&](Index i, Index t) {
    return (i == 2 && t < 50) || (i + 3 * t) % 41 == 0 ? NAN : std::round(4 * x(i, t)) / 4;
  });
}

Small matrix_of(const Small& returns, const MeasureOptions& options) {
  const Small z =
      all_rows(standardise(world(), GivenSeries(returns), {0, returns.cols}, options).z);
  return z * transpose(z);
}

using Measures = EachEngine;
INSTANTIATE_TEST_SUITE_P(Engines, Measures, engines());

TEST_P(Measures, RanksAverageTiesAtAnyLength) {
  for (const Index length : {1, 2, 33, 600, 8200}) {
    Small x = random_matrix(1, length, 1);
    for (Index t = 0; t < length; ++t) x(0, t) = t % 7 == 5 ? NAN : std::round(3 * x(0, t));
    const Array<float> ranks = on_device(x);
    rank_rows(ranks);
    EXPECT_TRUE(near(on_host(ranks), reference_ranks(x), 0)) << length;
  }
}

TEST_P(Measures, RanksTellNeighbouringFloatsApart) {
  for (const Index length : {40, 2000, 8192}) {
    Small x = random_matrix(1, length, 2);
    for (Index t = 0; t < length; ++t) x(0, t) = 1 + std::round(300 * x(0, t)) * 0x1p-23;
    const std::array extremes{0.0, -0.0, 0x1p-140, -0x1p-140, HUGE_VAL, -HUGE_VAL, 0x1p127};
    std::copy(extremes.begin(), extremes.end(), x.values.begin() + 3);
    const Array<float> ranks = on_device(x);
    rank_rows(ranks);
    EXPECT_TRUE(near(on_host(ranks), reference_ranks(x), 0)) << length;
  }
}

TEST(SimdRanks, EveryInstructionSetOfThisProcessorAgrees) {
  if (on_gpu()) GTEST_SKIP() << "the SIMD kernel runs only in a CPU build";
  for (const Index length : {3, 16, 31, 32, 64, 65, 250, 512, 1025}) {
    Small x = random_matrix(4, length, length);
    for (Index t = 0; t < length; ++t) {
      x(1, t) = std::round(50 * x(1, t));
      x(2, t) = x(2, t) > 0.5 ? NAN : std::max(x(2, t), 0.0);
      x(3, t) = t == 1 ? 1e12 : x(3, t);
    }
    const Small expected = reference_ranks(on_host(on_device(x)));
    for (const auto target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      const Array<float> ranks = on_device(x);
      rank_rows(ranks);
      EXPECT_TRUE(near(on_host(ranks), expected, 0)) << length << " by " << simd_level();
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST_P(Measures, CorrelationsMatchTheReference) {
  const Small returns = awkward_returns();
  for (const Measure measure : {Measure::pearson, Measure::spearman}) {
    for (const Market market : {Market::keep, Market::remove}) {
      const Small z = reference_correlation_rows(
          measure == Measure::spearman ? reference_ranks(returns) : returns, market);
      EXPECT_TRUE(near(matrix_of(returns, {measure, market}), z * transpose(z), 1e-6));
    }
  }
}

TEST_P(Measures, TailDependenceMatchesTheReference) {
  for (const double alpha : {1, 2}) {
    const Small z = reference_tail_rows(awkward_returns(), alpha, 36);
    EXPECT_TRUE(
        near(matrix_of(awkward_returns(),
                       {.measure = Measure::tpdm, .tail_index = alpha, .tail_fraction = 0.3}),
             z * transpose(z), 2e-6));
  }
}

TEST_P(Measures, TailDependenceIgnoresTheOrderOfDays) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    const Small raw = grouped_returns(5 + 10 * seed, 2, 400, 1, seed);
    const Small sparse = tabulate(raw.rows, 400, [&](Index i, Index t) {
      return std::abs(raw(i, t)) > 2.33 ? std::round(raw(i, t)) : 0;
    });
    const Small reordered =
        tabulate(raw.rows, 400, [&](Index i, Index t) { return sparse(i, t * 37 % 400); });
    EXPECT_TRUE(
        near(matrix_of(reordered, {Measure::tpdm}), matrix_of(sparse, {Measure::tpdm}), 1e-6));
  }
}

TEST(TailDependence, LateListingsAndConstantSeriesGainNone) {
  Small returns = random_matrix(40, 3000, 1);
  const Small complete = matrix_of(returns, {Measure::tpdm});
  for (Index t = 0; t < 3000; ++t) {
    returns(2, t) = returns(3, t) = 0.5;
    if (t < 2000) returns(0, t) = returns(1, t) = NAN;
  }
  const Small s = matrix_of(returns, {Measure::tpdm});
  EXPECT_LT(s(0, 1), complete(0, 1) + 0.08);
  EXPECT_LT(s(0, 5), complete(0, 5));
  EXPECT_EQ(dot(s.slice({2, 4}), s.slice({2, 4})), 0);
}

TEST(StalePrices, AMoveIsSharedOutOverTheIdleDaysBeforeIt) {
  const auto mended = [](const std::vector<double>& start, IdleDays treatment, History expected) {
    Small row = tabulate(1, 24, [](Index, Index t) { return t % 2 == 0 ? 0.5 : -0.5; });
    std::copy(start.begin(), start.end(), row.values.begin());
    const Array<float> x = on_device(row);
    const Array<History> history("history", 1);
    mend_stale_rows(x, treatment, history);
    EXPECT_EQ(download(history)[0].days, expected.days);
    EXPECT_EQ(download(history)[0].moves, expected.moves);
    return on_host(x).columns({0, std::ssize(start)});
  };
  const auto row_of = [](const std::vector<double>& values) {
    return tabulate(1, std::ssize(values), [&](Index, Index t) { return values[t]; });
  };
  const std::vector<double> idle{0, 0, 3, -1, 0, 0, 0, -8, 0, 0, NAN, 0, 1};
  EXPECT_TRUE(near(mended(idle, IdleDays::spread, {23, 15}),
                   row_of({1, 1, 1, -1, -2, -2, -2, -2, NAN, NAN, NAN, 0.5, 0.5}), 0));
  EXPECT_TRUE(near(mended(idle, IdleDays::missing, {23, 15}),
                   row_of({NAN, NAN, 3, -1, NAN, NAN, NAN, -8, NAN, NAN, NAN, NAN, 1}), 0));
  EXPECT_TRUE(near(mended({0, 0, 3}, IdleDays::spread, {24, 24}), row_of({0, 0, 3}), 0));
}

/// Whole, late and stale rows.
Small uneven_returns() {
  const Small x = grouped_returns(15, 3, 120, 1, 2);
  return tabulate(15, 120, [&](Index i, Index t) {
    return i % 3 == 1 && t < 70 ? NAN : i % 3 == 2 && (t + i) % 4 != 0 ? 0 : x(i, t);
  });
}

TEST(Markets, CanBePutBackAndChangedWithoutTheReturns) {
  const GivenSeries series(uneven_returns());
  const Standardised kept =
      standardise(world(), series, {0, 120}, {Measure::pearson, Market::keep});
  Standardised changed = standardise(world(), series, {0, 120}, {Measure::pearson});
  const Small removed = all_rows(changed.z);
  const Array<float> own = clone(changed.market);
  replace_market(changed, on_device(random_matrix(1, 120, 3)));
  EXPECT_FALSE(near(all_rows(changed.z), removed, 1e-2));
  replace_market(changed, own);
  EXPECT_TRUE(near(all_rows(changed.z), removed, 1e-5));
  const Array<float> restored("restored", changed.z.rows, 120);
  for_blocks_less(changed, {}, {},
                  [&](Range rows, In block) { copy(block, restored.slice(rows)); });
  EXPECT_TRUE(near(all_rows(restored), all_rows(kept.z), 1e-5));
}

TEST(MeanDependence, IsNotLoweredByShortHistories) {
  Small returns = grouped_returns(60, 1, 2000, 1, 1);
  const auto mean = [&] {
    return standardise(world(), GivenSeries(returns), {0, 2000}, {}).mean_dependence;
  };
  const double whole = mean();
  for (Index at = 0; at < 30 * 2000; ++at) returns.values[at] += at % 2000 < 1500 ? NAN : 0;
  EXPECT_NEAR(mean(), whole, 0.02);
}

TEST(Exclusions, AreNamedAndCounted) {
  Small returns = random_matrix(5, 60, 1);
  for (Index t = 0; t < 60; ++t) {
    returns(1, t) = t < 9 ? NAN : 7;
    if (t > 4) returns(3, t) = NAN;
  }
  const Standardised z = standardise(world(), GivenSeries(returns), {0, 60}, {});
  using enum Exclusion;
  EXPECT_EQ(world().join(z.reasons), (std::vector{none, constant, none, nearly_empty, none}));
  EXPECT_EQ(z.active, 3);
  const Small s = matrix_of(returns, {.market = Market::keep});
  EXPECT_NEAR(z.mean_dependence, (s(0, 2) + s(0, 4) + s(2, 4)) / 3, 1e-6);
}

TEST(Planted, AnyBlockOfTheStreamIsTheSame) {
  for (const Model model : {Model::sectors, Model::mixing, Model::mixing_tail}) {
    const auto series = planted_series(world(), {48, model, 4, 6100, 1});
    const Array<float> whole("whole", 48, 6100);
    const Array<float> part("part", 5, 50);
    series->read({0, 48}, {0, 6100}, whole);
    series->read({20, 25}, {5977, 6027}, part);
    EXPECT_TRUE(near(on_host(part), on_host(whole.slice({20, 25}).columns({5977, 6027})), 1e-6));
  }
}

TEST(Planted, NoiseIsSignedParetoWithIndexThree) {
  const Array<float> noise("noise", 1, 4000);
  add_noise(Noise::signed_pareto, 3, 0, 0, INFINITY, noise);
  const Small got = on_host(noise);
  for (Index t = 0; t < 4000; ++t) {
    const Draw draw = Random{3, Stream::noise}(0, t / 4);
    const int word = static_cast<int>(t % 4);
    ASSERT_NEAR(got(0, t) * std::cbrt(draw.uniform(word)), 0.2 * draw.sign(word), 2e-7);
  }
}

TEST(Planted, SectorsAreEqualAndThreeTenthsMove) {
  const auto series = planted_series(world(), {.instruments = 2400, .observations = 7000});
  const std::vector<int> before = world().join(series->truth(0));
  const std::vector<int> after = world().join(series->truth(6000));
  for (int sector = 0; sector < 24; ++sector)
    EXPECT_EQ(std::count(before.begin(), before.end(), sector), 100);
  EXPECT_FALSE(std::is_sorted(before.begin(), before.end()));
  EXPECT_NEAR(std::inner_product(before.begin(), before.end(), after.begin(), 0, std::plus<>(),
                                 std::not_equal_to<>()),
              720, 70);
}

}  // namespace
}  // namespace symnmf::test
