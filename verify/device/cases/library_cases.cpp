// library_cases CASE: uses of the library that the program does not make, on the simulated device.

#include <cstdio>
#include <string>
#include <thread>

#include "src/matrix/tile_source.hpp"
#include "symnmf/kernels/elementwise.hpp"
#include "symnmf/kernels/runtime.hpp"
#include "symnmf/series/planted.hpp"
#include "symnmf/symnmf.hpp"
#include "verify/device/device.hpp"

namespace symnmf {
namespace {

/// Prints the bytes that a first and a second recomputed pass move, for each entry of a tile.
void count_passes(const Comm& comm) {
  const auto series = planted_series(comm, {.instruments = 4096, .observations = 16});
  for (const Transform f : {Transform::positive, Transform::absolute, Transform::identity}) {
    const Standardised z = standardise(comm, *series, {0, 16}, {Measure::pearson, Market::keep, f});
    const auto s = recompute_operator(comm, z);
    const TileShape shape = tile_shape(true, z.rows.block());
    double entries = 0;
    for (const Strip& strip : strips_of(z.rows, shape)) {
      for (const Tile& tile : tiles_of(strip, shape)) entries += tile.entries();
    }
    const Array<float> x("X", z.rows.local(), 32);
    const Array<float> y("Y", z.rows.local(), 32);
    fill_gaussian(x, 1, 0);
    std::printf("%s", name_of(f).c_str());
    for (int pass = 0; pass < 2; ++pass) {
      fence();
      simulated::moved_bytes() = 0;
      s->apply(x, y);
      fence();
      std::printf(" %.2f", static_cast<double>(simulated::moved_bytes().value_or(0)) / entries);
    }
    simulated::moved_bytes().reset();
    std::printf("\n");
  }
}

/// Each half of the ranks clusters on its own communicator, from a thread that did not start CUDA.
void cluster_in_halves() {
  int rank = 0;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  Context context(half);
  Result fit;
  std::thread([&] { fit = cluster(context, "planted:200", {.planted = {.groups = 4}}); }).join();
  std::printf("%d %.0f\n", simulated::current_device(), fit.number("k"));
  MPI_Comm_free(&half);
}

void take_too_much() {
  const auto megabytes = static_cast<Index>(simulated::memory_bytes() >> 20U);
  Array<char>("kept for reuse", megabytes / 3, 1 << 20, Contents::unset);
  const Array<char> most("most", megabytes * 3 / 4, 1 << 20, Contents::unset);
  try {
    const Array<char> more("more", megabytes / 2, 1 << 20, Contents::unset);
  } catch (const std::runtime_error& error) {
    std::printf("%s\n", error.what());
  }
}

}  // namespace
}  // namespace symnmf

int main(int argc, char** argv) {
  using namespace symnmf;
  const std::string name = argv[1];
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  if (name == "halves") {
    cluster_in_halves();
  } else {
    const Runtime runtime;
    name == "passes" ? count_passes(Comm(MPI_COMM_SELF)) : take_too_much();
  }
  MPI_Finalize();
}
