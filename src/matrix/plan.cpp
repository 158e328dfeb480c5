#include "src/matrix/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/dense/products.hpp"
#include "kernels/runtime/runtime.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/core/threads.hpp"
#include "src/matrix/storage.hpp"
#include "src/matrix/tiles/tile_source.hpp"

namespace symnmf {
namespace {

constexpr double typical_passes = 5;
constexpr double typical_graph_passes = 60;
/// Its history, length, label and the like.
constexpr double bytes_an_instrument = 48;
constexpr double typical_model_steps = 60;
/// Of the start, the model steps and the labels.
constexpr double typical_short_collectives = 200;
/// Headroom for the allocator, MPI's buffers and the rest of the machine.
constexpr double usable_share = 0.95;

bool makes_a_graph(const Workload& work) {
  return work.observations > 0 && work.measure.transform == Transform::neighbours;
}

/// The symbols of the cost model, each for one rank. Cross-validation tries ranks past k.
struct Sizes {
  Sizes(const Workload& work, const Machine& machine)
      : n(static_cast<double>(work.n)),
        local(static_cast<double>(Partition{work.n, machine.ranks, 0, shard_multiple()}.block())),
        t(static_cast<double>(work.observations)),
        m(work.observations == 0
              ? 0
              : static_cast<double>(columns_of_z(work.measure, work.observations))),
        k(static_cast<double>(work.k +
                              (work.cross_validated ? std::max<Index>(4, work.k / 4) : 0))),
        width(k + 8),
        several(machine.ranks > 1 ? 1 : 0),
        tile_width(std::min(
            local, static_cast<double>(tile_shape(machine.gpu, std::llround(local)).width))),
        tile_height(std::min(local, static_cast<double>(tile_shape(machine.gpu).height))),
        slab(std::min(local, static_cast<double>(slab_rows(work.n)))),
        gathered(4 * several * n * width),
        listed(std::min(n, static_cast<double>(neighbour_reach * work.measure.neighbours))) {}

  double n, local, t, m, k, width, several, tile_width, tile_height, slab, gathered, listed;
};

/// Of the tiles that a GPU computes in FP32.
double fine_tile_flops(const Machine& machine) {
  return machine.gpu ? machine.flops : machine.tile_flops;
}

/// What a storage mode takes of one rank.
struct Cost {
  double held = 0;      ///< bytes, for as long as the solve lasts
  double building = 0;  ///< bytes, only before it
  double seconds = 0;
};

Cost storage_cost(Storage storage, Transform transform, const Sizes& z, const Machine& machine) {
  const double entries = z.local * z.n;
  const double rounded_z = 2 * z.m * (machine.gpu ? z.local : z.tile_height + z.tile_width);
  // A rank's own and its partner's. A GPU has them in two halves, and a CPU has FP64 sums.
  const double x_and_sums =
      4 * z.local * z.width * (machine.gpu ? 4 + 5 * z.several : 3 + 5 * z.several);
  const double tiles = x_and_sums + rounded_z + 8 * z.tile_width * z.several * z.m;
  const double tile = z.tile_width * z.tile_height * (machine.half_tiles && z.t > 0 ? 2 : 4);
  const double pass = 2 * entries * z.width / machine.flops;
  const double reading = z.t == 0 ? 4 * entries / machine.file_bytes : 0;
  if (storage == Storage::rows) {
    return {.held = 4 * entries + z.gathered + (machine.gpu ? 0 : rounded_z),
            .building = z.t == 0 ? 4 * z.slab * z.n : 8 * z.several * z.tile_width * z.local,
            .seconds = reading + entries * z.m / fine_tile_flops(machine) +
                       typical_passes * std::max(pass, 4 * entries / machine.memory_bytes)};
  }
  if (storage == Storage::sparse) {  // a list gives about 1.5 entries for each of its own
    return {
        .held = 12 * z.local * z.listed + z.gathered,
        .building =
            48 * z.local * z.listed + 8 * z.n + rounded_z + 8 * z.tile_width * z.tile_height,
        .seconds = entries * (z.m / machine.tile_flops + 10 / machine.memory_bytes) +
                   typical_graph_passes * 6 * z.local * z.listed * z.width / machine.memory_bytes};
  }
  if (storage == Storage::packed) {
    return {.held = entries + z.local * z.tile_width + tiles + (machine.gpu ? 0 : tile),
            .building = machine.gpu ? tile : 0,
            .seconds =
                2 * reading + entries * z.m / machine.tile_flops +
                typical_passes * (machine.gpu ? 2 * entries / machine.memory_bytes : 1.3 * pass)};
  }
  if (storage == Storage::gram) {
    return {.held = 20 * z.m * std::max(z.width, 96.0),
            .seconds = z.local * z.m * (z.m + typical_passes * 4 * z.width) / machine.flops};
  }
  if (storage == Storage::recompute) {
    // Half the entries are in tiles, which tensor cores read twice at 2 bytes.
    const double use = machine.half_tiles ? 2 * entries / machine.memory_bytes
                                          : pass + 10 * entries / machine.memory_bytes;
    const bool widens_z = machine.half_tiles && transform == Transform::absolute;
    return {.held = tiles + tile + (widens_z ? 4 * z.local * z.m : 0),
            .seconds = typical_passes * (entries * z.m / machine.tile_flops + use)};
  }
  // Writing S takes a second slab, of which the allocator keeps about half.
  return {.held = z.gathered + 4 * z.slab * (z.n * (z.t == 0 ? 1 : 1.5) + z.several * z.m),
          .seconds = 2 * entries * z.m / machine.flops +
                     (typical_passes + 2) * 4 * entries / machine.file_bytes +
                     typical_passes * pass};
}

/// As if none of it ran beside the kernels, which on GPUs the ring does.
double communication_seconds(Storage storage, const Sizes& z, const Machine& machine) {
  const double others = z.n - z.local;
  const auto transfer = [&](double collectives, double bytes) {
    return collectives * machine.latency * std::log2(machine.ranks) + bytes / machine.link_bytes;
  };
  const double gather = transfer(1, 4 * others * z.width);
  const auto ring = [&](double bytes_a_row) {  // half way round
    return others / 2 * (machine.latency / z.tile_width + bytes_a_row / machine.link_bytes);
  };
  const double tiles = z.t == 0 ? 0 : ring((machine.gpu ? 2 : 4) * z.m);
  // At each step of the ring, X comes and the sums go back.
  const int steps_round = machine.ranks / 2;
  const double x_and_sums =
      2 * steps_round * (machine.latency + 4 * z.local * z.width / machine.link_bytes);
  const double steps = transfer(typical_short_collectives, 0);
  if (storage == Storage::gram)
    return steps +
           z.several * transfer(typical_passes, 4 * z.m * (z.m + 2 * typical_passes * z.width));
  if (storage == Storage::sparse) return steps + tiles + typical_graph_passes * gather;
  if (storage == Storage::packed) return steps + tiles + typical_passes * x_and_sums;
  if (storage == Storage::recompute) return steps + typical_passes * (tiles + x_and_sums);
  // `rows` also sends each tile's mirror, and `stream` takes Z all the way round.
  const double building = ring(4 * z.m) + ring(4 * (storage == Storage::rows ? z.local : z.m));
  return steps + (z.t == 0 ? 0 : building) + typical_passes * gather;
}

/// The row-sharded arrays of the solve, and the entries that it leaves out.
double solving_bytes(const Workload& work, const Sizes& z, const Machine& machine) {
  // Choosing the rank takes a probe of its own, and a hierarchy only loadings for its leaves.
  const double probe = work.k_assumed && !work.hierarchy ? 128 : 0;
  const double solver = work.hierarchy ? 5 * z.k + 24 : work.solver_columns * z.k + 16;
  const double kept_runs = work.restarts > 1 ? z.k + static_cast<double>(work.restarts) : 0;
  const double held_out = work.cross_validated ? std::min(z.n / 10, 48.0) + 1 : 0;
  const double hidden = 28 * (work.hidden_entries / machine.ranks + held_out * z.local);
  const double masked = work.hidden_entries > 0 || work.cross_validated ? z.gathered : 0;
  const bool on_every_rank = machine.gpu && 2 * z.k * z.n <= most_floats_on_every_gpu;
  const double whole = on_every_rank ? z.several * 4 * z.n * solver : 0;
  // A graph's spectrum seldom shows k at first sight, so the returns are ranked again.
  const double ranks = probe > 0 && makes_a_graph(work) ? z.t : 0;
  return 4 * z.local * std::max(probe + ranks, solver + kept_runs) + hidden + masked + whole;
}

Estimate estimate_mode(Storage storage, const Workload& work, const Machine& machine) {
  const Sizes z(work, machine);
  const Cost cost = storage_cost(storage, work.measure.transform, z, machine);
  const double sweeps = of_tails(work.measure.measure) ? 2 : 1;
  const double communication = communication_seconds(storage, z, machine);
  const double seconds = cost.seconds + communication + sweeps * z.local * z.t / machine.values +
                         typical_model_steps * z.local * 30 * z.k * z.k / machine.flops;
  // On a GPU: a block of returns, the keys that rank it, and the parts of Gram matrices.
  const double workspaces = machine.gpu ? std::min(1e9, 20 * z.local * std::max(z.t, 4 * z.width))
                                        : std::min(3e6, 8 * z.n * z.width);
  const double bytes = z.local * (4 * z.m + bytes_an_instrument) + workspaces + cost.held +
                       std::max(cost.building, solving_bytes(work, z, machine));
  return {storage, bytes, seconds, bytes <= usable_share * machine.memory, communication};
}

}  // namespace

bool can_sample(const Workload& work) { return !makes_a_graph(work); }

// The landmarks are solved twice, the second time with half as many again, and extended from once.
Estimate estimate_sampled(const Workload& work, const Machine& machine) {
  const Index count = std::min(work.n, work.landmarks > 0 ? work.landmarks : landmarks_for(work.k));
  Workload trial = work;
  trial.n = std::min(work.n, count + count / 2);
  trial.hidden_entries = 0;
  const Estimate solve = estimate_mode(Storage::rows, trial, machine);
  const Sizes z(work, machine);
  const auto m = static_cast<double>(count);
  const auto tried = static_cast<double>(trial.n);
  const bool outlined = of_tails(work.measure.measure) || work.measure.market == Market::remove;
  const double reading = z.t > 0 ? (outlined ? 2 : 1) * z.local * z.t / machine.values
                                 : 4 * (2 * m + tried) * z.local / machine.file_bytes;
  // The landmarks' matrix is built without the ring.
  const double solving = communication_seconds(Storage::gram, Sizes(trial, machine), machine);
  const double communication =
      2 * solving + z.several * 4 * (z.t > 0 ? (m + tried) * z.t : z.n * z.k) / machine.link_bytes;
  const double seconds = 2 * (solve.seconds - solve.communication_seconds) + communication +
                         reading +
                         2 * z.local * m * (z.m / fine_tile_flops(machine) + z.k / machine.flops);
  const double piece = std::min(z.local, static_cast<double>(landmark_piece(
                                             std::max<Index>(work.observations, 1), machine.gpu)));
  const double passing = z.t > 0 ? 4 * (piece * (1.5 * z.m + m) + (1.5 * m + tried) * z.t)
                                 : 4 * (z.n * (z.k + sampled_slab) + m * m + tried * tried);
  // H, the closeness and their copies; and each instrument's label and misfit.
  const double bytes =
      1.5 * solve.bytes + passing + z.local * (20 * z.k + 2 * bytes_an_instrument + 24);
  return {Storage::sampled, bytes, seconds, bytes <= usable_share * machine.memory, communication};
}

// Q and Y, of up to 4k + 8 columns, and seven blocks of k.
double solver_bytes(Index local_rows, Index k) {
  return 4 * static_cast<double>(local_rows) *
         (Workload().solver_columns * static_cast<double>(k) + 16);
}

double sparse_solve_bytes(const Partition& rows, Index entries, Index k) {
  return solver_bytes(rows.local(), k) + static_cast<double>(8 * entries + 4 * rows.n * (k + 8));
}

Machine model_machine(const std::string& device, int ranks) {
  if (device == "h100") return {ranks, true, 80e9, 4.5e13, 3e14, 2.7e12, 3e9, 5e9, 4e10, 1e-5};
  if (device == "gb200") {
    // Every step of a ring waits for its slowest link, so one between racks sets the pace of all.
    constexpr int gpus_in_a_rack = 72;
    const double link_bytes = ranks <= gpus_in_a_rack ? 4e11 : 5e10;
    return {ranks, true, 186e9, 5.5e13, 7e14, 6.4e12, 3e9, 8e9, link_bytes, 1e-5};
  }
  const double flops = 0.8 * host_peak_flops();
  return {ranks,
          false,
          0,
          flops,
          rounds_unit_rows() ? 1.7 * flops : flops,
          1.2e10,
          1.5e9,
          7e7 * thread_count()};
}

Machine this_machine(const Comm& comm, int ranks) {
  // The ranks must plan alike.
  const bool blackwell =
      on_gpu() && !comm.any(device_info().name.find("B200") == std::string::npos);
  Machine machine = model_machine(blackwell  ? "gb200"
                                  : on_gpu() ? "h100"
                                             : "cpu",
                                  ranks > 0 ? ranks : comm.size());
  machine.memory = memory_per_rank(comm);
  machine.half_tiles = tiles_are_halves();
  if (machine.gpu && !machine.half_tiles) machine.tile_flops = machine.flops;
  machine.flops = comm.max(machine.flops);
  machine.tile_flops = comm.max(machine.tile_flops);
  return machine;
}

std::vector<Estimate> estimate_storage(const Workload& work, const Machine& machine) {
  if (makes_a_graph(work)) return {estimate_mode(Storage::sparse, work, machine)};
  std::vector<Storage> modes{Storage::rows, Storage::packed, Storage::stream};
  if (work.observations > 0) modes.insert(modes.begin() + 2, Storage::recompute);
  if (work.observations > 0 && has_gram_form(work.measure)) {
    // In flops for each instrument, so that the choice does not depend on a timing.
    const Sizes z(work, machine);
    const bool cheaper =
        z.m * (z.m + typical_passes * 4 * z.width) < z.n * (z.m + typical_passes * 2 * z.width);
    modes.insert(modes.begin() + (cheaper ? 0 : 1), Storage::gram);
  }
  // A stored matrix keeps its own precision for as long as it fits.
  if (machine.half_tiles && work.observations > 0 && work.n >= fewest_to_round) {
    std::iter_swap(std::find(modes.begin(), modes.end(), Storage::rows),
                   std::find(modes.begin(), modes.end(), Storage::packed));
  }
  std::vector<Estimate> estimates;
  estimates.reserve(modes.size());
  for (const Storage mode : modes) estimates.push_back(estimate_mode(mode, work, machine));
  return estimates;
}

Estimate choose_storage(Storage asked, const Workload& work, const Machine& machine) {
  std::vector<Estimate> estimates = estimate_storage(work, machine);
  const Index exact = std::ssize(estimates);
  if (can_sample(work)) estimates.push_back(estimate_sampled(work, machine));
  const auto best =
      std::find_if(estimates.begin(), estimates.end(), [](const Estimate& e) { return e.fits; });
  auto chosen = std::find_if(estimates.begin(), estimates.end(),
                             [&](const Estimate& e) { return e.storage == asked; });
  if (asked == Storage::automatic) {
    if (best < estimates.begin() + exact) return *best;
    chosen = std::min_element(estimates.begin(), estimates.begin() + exact,
                              [](const auto& a, const auto& b) { return a.bytes < b.bytes; });
  }
  if (chosen == estimates.end()) {
    throw InputError(
        phrase("<--storage '{}'> {}", name_of(asked),
               makes_a_graph(work)
                   ? phrase("does not go with <--transform neighbours>, whose graph is sparse")
               : asked == Storage::sparse
                   ? phrase("needs a sparse matrix file, or <--transform neighbours>")
               : work.observations == 0
                   ? "needs the series; a stored matrix takes rows, packed or stream"
                   : phrase("is exact only for <--measure tpdm> or <--transform signed>")));
  }
  if (chosen->fits) return *chosen;
  throw InputError(phrase(
      "n = {} with <--storage '{}'> needs {} of memory ({} on each of {} ranks), and {} is "
      "available to each. {}",
      work.n, name_of(chosen->storage), format_bytes(chosen->bytes * machine.ranks),
      format_bytes(chosen->bytes), machine.ranks, format_bytes(machine.memory),
      best == estimates.end() ? "No mode fits: use more nodes"
                              : phrase("<--storage '{}'> would fit", name_of(best->storage))));
}

}  // namespace symnmf
