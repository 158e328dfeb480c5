#include <fstream>

#include "kernels/dense/products.hpp"
#include "src/clustering/steps.hpp"
#include "src/core/memory.hpp"
#include "src/matrix/plan.hpp"
#include "src/matrix/tiles/tiles.hpp"
#include "src/solvers/svrg.hpp"
#include "verify/unit/support.hpp"

namespace symnmf::test {
namespace {

Small image_of(Operator& s, const Small& x, const ColumnSample& sample = {}) {
  const Array<float> y("y", s.rows().local(), x.cols);
  s.apply(my_rows(x), y, sample);
  return (1 / s.unit()) * all_rows(y);
}

using Operators = EachEngine;
INSTANTIATE_TEST_SUITE_P(Engines, Operators, engines());

TEST_P(Operators, EveryStorageModeAppliesTheSameMatrix) {
  for (const Index n : {2, 830}) {
    const Measured series(random_matrix(n, 12, 1),
                          {Measure::pearson, Market::keep, Transform::identity});
    const Small z = series.z();
    const Small expected = z * transpose(z);
    const Small x = random_matrix(n, 5, 2);
    const ColumnSample sample = draw_columns(n, 0.25, 1, 1);
    const Small sampled = tabulate(n, 5, [&](Index i, Index j) {
      return sample.within({i, i + 1}).empty() ? 0 : x(i, j);
    });
    for (const Storage storage :
         {Storage::rows, Storage::packed, Storage::gram, Storage::recompute, Storage::stream}) {
      SCOPED_TRACE(name_of(storage));
      const double tolerance = storage == Storage::packed ? 1e-3 : 3e-6;
      SeriesSource source = series.source(storage, shared_folder() / "matrix.h5");
      Operator* const s = &source.matrix();
      EXPECT_TRUE(near(image_of(*s, x), expected * x, tolerance));
      EXPECT_TRUE(near(image_of(*s, sampled, sample), expected * sampled, tolerance));
      EXPECT_DOUBLE_EQ(s->passes, 1 + sample.share);
      EXPECT_NEAR(s->squared_norm() / dot(expected, expected), 1, tolerance);
      const Small last = expected.slice({n - 1, n});
      EXPECT_NEAR(world().join(download(s->row_squares())).back() / dot(last, last), 1, tolerance);
    }
  }
}

// On a GPU, the default precision lets tensor cores round the inputs of a tile.
TEST(Tiles, AreCloseAtTheDefaultPrecision) {
  const Small x = random_matrix(830, 7, 2);
  for (const Transform f :
       {Transform::identity, Transform::positive, Transform::absolute, Transform::squared}) {
    const Measured series(random_matrix(830, 61, 1), {Measure::pearson, Market::keep, f});
    const Small z = series.z();
    const Array<float> exact = on_device(z * transpose(z));
    apply_transform(f, exact);
    const Small expected = on_host(exact);
    const Small last = expected.slice({829, 830});
    for (const Storage storage : {Storage::packed, Storage::recompute}) {
      SCOPED_TRACE(name_of(storage) + ", " + name_of(f));
      SeriesSource source = series.source(storage);
      Operator* const s = &source.matrix();
      EXPECT_TRUE(near(image_of(*s, x), expected * x, 1e-3));
      EXPECT_NEAR(s->squared_norm() / dot(expected, expected), 1, 1e-4);
      EXPECT_NEAR(world().join(download(s->row_squares())).back() / dot(last, last), 1, 1e-3);
    }
  }
}

TEST(Tiles, AreRoundedToIntegersOnlyToSolveOnThem) {
  if (!rounds_unit_rows()) GTEST_SKIP() << "this processor multiplies floats as fast";
  const Measured series(random_matrix(2000, 33, 1),
                        {Measure::spearman, Market::keep, Transform::identity});
  const Small z = series.z();
  const Small x = random_matrix(2000, 3, 2);
  const Small expected = z * (transpose(z) * x);
  for (const Storage storage : {Storage::rows, Storage::recompute}) {
    const Small image = image_of(series.source(storage).matrix(), x);
    EXPECT_TRUE(near(image, expected, 2e-4));
    EXPECT_FALSE(near(image, expected, 1e-5));
    set_engine(Engine::simd, Precision::fp32);
    EXPECT_TRUE(near(image_of(series.source(storage).matrix(), x), expected, 3e-6));
    set_engine(Engine::automatic);
  }
  const auto written =
      rows_operator(world(), build_rows(world(), series.source().z(), Rounding::none));
  EXPECT_TRUE(near(image_of(*written, x), expected, 3e-6));
}

TEST_P(Operators, CollectivesPadUnevenShards) {
  for (const Index n : {1, 2, 7}) {
    const Small x = random_matrix(n, 3, 1);
    const Array<float> local = my_rows(x);
    Array<float> space;
    EXPECT_TRUE(near(on_host(world().gather_rows(world().partition(n), local, space)), x, 0));
  }
  const int ranks = world().size();
  const Array<float> all =
      upload("all", std::vector<float>(ranks, static_cast<float>(world().rank())));
  world().device().all_gather(all.data, 1);
  world().device().all_reduce(all.data, ranks);
  EXPECT_EQ(download(all).back(), ranks * (ranks - 1));
  const int from = (world().rank() + 1) % ranks;
  const Array<float> received("received", from + 1, 2);
  world().device().exchange(on_device(random_matrix(world().rank() + 1, 2, 3)),
                            (world().rank() + ranks - 1) % ranks, received, from);
  EXPECT_TRUE(near(on_host(received), random_matrix(from + 1, 2, 3), 0));
}

TEST(RandomProbe, IsTheSameForRowsAndGramWhereItIsSparse) {
  const Measured series(random_matrix(8200, 6, 1),
                        {Measure::pearson, Market::keep, Transform::identity});
  std::vector<Small> images;
  set_engine(Engine::automatic, Precision::fp32);
  for (const Storage storage : {Storage::rows, Storage::gram}) {
    const Array<float> y("y", series.returns.rows.local(), 9);
    series.source(storage).matrix().apply_random(4, y);
    images.push_back(all_rows(y));
  }
  set_engine(Engine::automatic);
  EXPECT_TRUE(near(images[0], images[1], 1e-5));
}

TEST(Agreement, AnErrorOnOneRankReachesAll) {
  const auto last_fails = [] {
    if (world().rank() == world().size() - 1) throw InputError("bad");
  };
  EXPECT_THROW(world().agree(last_fails), InputError);
}

TEST(Tiles, CoverEveryPairOnceAndBalance) {
  for (const int ranks : {1, 2, 3, 4, 6, 7, 8}) {
    for (const Index n : {1, 5, 64, 211}) {
      Small covered(n, n);
      double most = 0;
      for (int rank = 0; rank < ranks; ++rank) {
        double load = 0;
        for (const Strip& strip : strips_of({n, ranks, rank}, {7, 3})) {
          for (const Tile& tile : tiles_of(strip, {7, 3})) {
            load += tile.entries();
            for (Index at = 0; at < tile.rows.size() * tile.cols.size(); ++at) {
              const Index i = tile.rows.begin + at / tile.cols.size();
              const Index j = tile.cols.begin + at % tile.cols.size();
              ++covered(i, j);
              covered(j, i) += tile.mirrored ? 1 : 0;
            }
          }
        }
        most = std::max(most, load);
      }
      EXPECT_TRUE(near(covered, tabulate(n, n, [](Index, Index) { return 1; }), 0))
          << ranks << " ranks, n = " << n;
      EXPECT_TRUE(n < 200 || most < 1.1 * 211 * 211 / 2 / ranks) << ranks << " ranks";
    }
  }
}

TEST(Svrg, TheEstimateIsUnbiased) {
  constexpr Index n = 32;
  constexpr Index draws = 1500;
  const Array<float> z = my_rows(random_matrix(n, 6, 1));
  const auto s = gram_operator(world(), world().partition(n), z);
  const Small h = random_matrix(n, 2, 2);
  const Small snapshot = random_matrix(n, 2, 3);
  const Small exact = image_of(*s, h);
  const Array<float> snapshot_product = my_rows(image_of(*s, snapshot));
  const Array<float> change("change", z.rows, 2);
  const Array<float> estimate("estimate", z.rows, 2);
  const auto deviation = [&](const ColumnSample& sample) {
    estimate_product(*s, sample, my_rows(h), my_rows(snapshot), snapshot_product, change, estimate);
    return all_rows(estimate) - exact;
  };
  // Exactly, over samples that partition the columns.
  Small mean(n, 2);
  for_pieces({0, n}, 8, [&](Range columns) { mean = mean + 0.25 * deviation({{columns}, 0.25}); });
  EXPECT_LT(dot(mean, mean), 1e-10 * dot(exact, exact));
  // And over the solver's own draws: the mean's error falls as 1/draws, with no floor.
  mean = Small(n, 2);
  double variance = 0;
  for (Index step = 0; step < draws; ++step) {
    const Small one = deviation(draw_columns(n, 0.25, 7, step));
    mean = mean + (1.0 / draws) * one;
    variance += dot(one, one) / draws;
  }
  EXPECT_GT(variance, dot(exact, exact));
  EXPECT_LT(dot(mean, mean), 3 * variance / draws);
}

TEST(HeldOut, EntriesComeWithTheirMirrors) {
  Small held(100, 100);
  const Partition rows = world().partition(100);
  for (const SparseEntry& entry : held_out_entries(rows, 3))
    ++held(rows.mine().begin + entry.row, entry.column);
  held = world().sum(held);
  EXPECT_TRUE(near(held, transpose(held), 0));
  EXPECT_EQ(trace(held), 0);
  EXPECT_NEAR(dot(held, held), 1000, 25);
}

TEST(Plan, TakesTheFastestModeThatFits) {
  Machine machine = model_machine("cpu", 2);
  machine.memory = 12e9;
  const auto choice = [&](const Workload& work) {
    return choose_storage(Storage::automatic, work, machine).storage;
  };
  EXPECT_EQ(choice({30'000, 2000}), Storage::rows);
  EXPECT_EQ(choice({100'000, 2000}), Storage::packed);
  EXPECT_EQ(choice({1'000'000, 2000}), Storage::recompute);
  EXPECT_EQ(choice({1'000'000, 2000, {Measure::tpdm}}), Storage::gram);
  EXPECT_EQ(choice({100, 2000, {Measure::tpdm}}), Storage::rows);
  EXPECT_EQ(choice({300'000, 0}), Storage::stream);
  EXPECT_THROW(choose_storage(Storage::gram, {1000, 2000}, machine), InputError);
  EXPECT_THROW(choose_storage(Storage::rows, {1'000'000, 2000}, machine), InputError);
}

TEST(Memory, HonoursCgroupsAndSlurm) {
  const std::filesystem::path root = shared_folder() / std::to_string(world().rank());
  const auto write = [&](const std::string& name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  for (const char* name : {"SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"}) unsetenv(name);
  write("proc/meminfo", "MemTotal: 9000000 kB\nMemAvailable: 8000000 kB\n");
  EXPECT_EQ(available_host_memory(root), 8.192e9);
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", "3000000000\n");
  write("sys/fs/cgroup/job/memory.current", "1500000000\n");
  write("sys/fs/cgroup/job/memory.stat", "anon 1\ninactive_file 500000000\n");
  EXPECT_EQ(available_host_memory(root), 2e9);
  write("proc/self/cgroup", "4:memory:/job\n");
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1000000000\n");
  EXPECT_EQ(available_host_memory(root), 1e9);
  setenv("SLURM_MEM_PER_NODE", "100", 1);
  EXPECT_EQ(available_host_memory(root), 100 << 20);
  unsetenv("SLURM_MEM_PER_NODE");
}

}  // namespace
}  // namespace symnmf::test
