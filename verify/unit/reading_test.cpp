// Each pass over a file's values, on data that it must change and on data that it must leave alone.

#include "src/series/files/reading.hpp"

#include "src/core/call_scope.hpp"
#include "verify/unit/support.hpp"

namespace symnmf::test {
namespace {

class HeldPanel : public Panel {
 public:
  void read(Range rows, View<double> host) const override {
    for (Index i = 0; i < host.rows; ++i)
      std::copy_n(&values.values[(rows.begin + i) * values.cols], values.cols, &host(i, 0));
  }
  Small values;
};

class UnreadSeries : public Series {
  void read(Range, Range, Out) const override {}
};

class Passes : public testing::Test {
 protected:
  static constexpr Index instruments = 12;
  static constexpr Index days = 200;

  /// Prices that wander by 1% on each weekday from Monday, 4 January 2021.
  Passes() : prices(random_matrix(instruments, days, 1)) {
    constexpr Index first_monday = 18631;
    for (Index t = 0; t < days; ++t) {
      stamps.push_back(a_day * (first_monday + t / 5 * 7 + t % 5));
      for (Index i = 0; i < instruments; ++i)
        prices(i, t) = t == 0 ? 50 : prices(i, t - 1) * std::exp(0.01 * prices(i, t));
    }
    for (Index i = 0; i < instruments; ++i) names.push_back("S" + std::to_string(i));
  }

  /// Runs the passes up to and including this one.
  Reading& through(void (*last)(Reading&), const ReadOptions& options = {}) {
    auto panel = std::make_unique<HeldPanel>();
    panel->instruments = instruments;
    panel->observations = days;
    panel->values = prices;
    panel->names = names;
    panel->calendar = {stamps, true};
    panel->adjusted = adjusted;
    call.changes.clear();
    series = {};
    Reading& reading = file.emplace(world(), std::move(panel), "the file", options, series);
    for (const auto pass : reading_passes) {
      pass(reading);
      if (pass == last) break;
    }
    return reading;
  }

  void split(Index instrument, Index day, double ratio) {
    for (Index t = day; t < days; ++t) prices(instrument, t) /= ratio;
  }
  static double on_all_ranks(std::size_t count) { return world().sum(static_cast<double>(count)); }

  Small prices;
  std::vector<std::int64_t> stamps;
  std::vector<std::string> names;
  bool adjusted = false;
  const Hush hush;
  CallScope call;
  UnreadSeries series;
  std::optional<Reading> file;
};

TEST_F(Passes, LeaveOrdinaryPricesAlone) {
  const Reading& found = through(reading_passes.back());
  EXPECT_TRUE(found.rule.from_prices);
  EXPECT_EQ(series.observations, days - 1);
  EXPECT_TRUE(call.changes.empty() && found.replacements.empty() && found.holes.empty());
  EXPECT_TRUE(series.doubt.empty() && series.doubts.empty());
}

TEST_F(Passes, DatesAreOrderedAndARepeatedOneCountsOnce) {
  std::ranges::reverse(stamps);
  stamps[1] = stamps[0];
  EXPECT_THROW(through(order_dates), InputError);
  for (Index i = 0; i < instruments; ++i) prices(i, 1) = prices(i, 0);
  const Reading& found = through(order_dates);
  EXPECT_TRUE(std::ranges::is_sorted(found.values.dates()));
  EXPECT_EQ(found.values.times(), days - 1);
  EXPECT_EQ(call.changes.at(0).count, 1);
}

TEST_F(Passes, ReturnsPercentAndGrossReturnsAreToldApart) {
  const auto noise = [&](double mean, double scale) {
    prices = random_matrix(instruments, days, 2);
    for (double& value : prices.values) value = mean + scale * value;
  };
  noise(0, 0.01);
  EXPECT_FALSE(through(settle_values).rule.from_prices || series.looks_like_percent);
  noise(0, 1);
  EXPECT_TRUE(!through(settle_values).rule.from_prices && series.looks_like_percent);
  noise(1, 0.01);
  EXPECT_THROW(through(settle_values), InputError);
  through(check_plausibility, {.values = Values::returns});
  EXPECT_NE(series.doubt.find("gross"), std::string::npos);
}

TEST_F(Passes, ATotalIsRefusedOnlyIfItIsCalledSoAndAddsUp) {
  names.back() = "Total";
  EXPECT_NO_THROW(through(refuse_false_instruments));
  for (Index t = 0; t < days; ++t) {
    prices(instruments - 1, t) = 0;
    for (Index i = 0; i + 1 < instruments; ++i) prices(instruments - 1, t) += prices(i, t);
  }
  EXPECT_THROW(through(refuse_false_instruments), InputError);
}

TEST_F(Passes, AHolidayIsDroppedAndAHoleIsNoReturn) {
  for (Index i = 1; i < instruments; ++i) prices(i, 50) = NAN;
  for (Index t = 100; t < days; ++t) stamps[t] += 364 * a_day;
  const Reading& found = through(choose_days);
  EXPECT_EQ(std::ranges::count(found.kept, 50), 0);
  EXPECT_EQ(found.holes, std::vector<Index>{98});
  EXPECT_EQ(call.changes.size(), 2);
}

TEST_F(Passes, SplitsAreRepairedOnlyOnTheWholeFilesEvidence) {
  split(0, 60, 2);
  EXPECT_EQ(on_all_ranks(through(repair_jumps).replacements.size()), 0);
  EXPECT_EQ(on_all_ranks(series.doubts.size()), 1);
  EXPECT_EQ(on_all_ranks(through(repair_jumps, {.splits = Splits::repair}).replacements.size()), 1);
  for (Index i = 1; i < 6; ++i) split(i, 20 * i + 5, static_cast<double>(2 + i % 2));
  EXPECT_EQ(on_all_ranks(through(repair_jumps).replacements.size()), 6);
  adjusted = true;
  EXPECT_EQ(on_all_ranks(through(repair_jumps).replacements.size() + series.doubts.size()), 0);
}

TEST_F(Passes, MixedSpacingAndPricesThroughZeroAreInDoubt) {
  for (Index t = 0; t < 60; ++t) stamps[t] = stamps[60] - 7 * a_day * (60 - t);
  for (Index t = 0; t < days; ++t) prices(3, t) = 3 - 0.02 * static_cast<double>(t);
  through(check_plausibility);
  EXPECT_NE(series.doubt.find("spacing"), std::string::npos);
  EXPECT_EQ(on_all_ranks(series.doubts.size()), 1);
  through(check_plausibility, {.return_type = ReturnType::difference});
  EXPECT_TRUE(series.doubts.empty());
}

}  // namespace
}  // namespace symnmf::test
