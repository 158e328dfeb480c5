#include <fmt/core.h>

#include <algorithm>

#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/rectangular/rectangle.hpp"

namespace symnmf {

std::vector<Estimate> estimate_rectangle(const RectangleWork& work, const Machine& machine) {
  const auto rows = static_cast<double>(ceil_div(work.rows, machine.ranks));
  const auto cols = static_cast<double>(work.cols);
  const auto k = static_cast<double>(padded(work.k));
  const auto passes = static_cast<double>(work.passes);
  const bool sparse = work.stored > 0;
  const double entries = sparse ? work.stored / machine.ranks : rows * cols;
  const double entry_bytes = sparse ? 8 : 4;
  const double held_bytes = sparse && machine.gpu ? 20 : entry_bytes;  // a GPU keeps Aᵀ too
  const double pairs = work.weighted ? k * (k + 1) / 2 : 0;
  const double slab = std::min(entries, std::max(slab_entries(machine.gpu), 96 * entries / rows));
  // Both factors now and before, their products and copies; slabs being read, blocked and weighed.
  const double working =
      4 * (4 * rows * k + cols * (5 * k + 2 * pairs)) + (4 * entry_bytes + held_bytes) * slab;

  const double flops = 4 * entries * (k + (work.weighted ? k + pairs : 0));
  // A sparse product loads a vector for each FMA, and so reaches about a third of the rate.
  const double arithmetic = std::max(flops * (sparse ? 3 : 1) / machine.flops,
                                     entry_bytes * entries / machine.memory_bytes);
  const double reading = entry_bytes * entries / machine.file_bytes;
  const double talk =
      machine.ranks == 1 ? 0 : passes * 4 * cols * (2 * k + pairs) / machine.link_bytes;
  const auto estimate = [&](Storage storage, double bytes, double seconds) {
    return Estimate{storage, bytes, reading + passes * seconds + talk, bytes <= machine.memory,
                    talk};
  };
  return {estimate(sparse ? Storage::sparse : Storage::rows, working + held_bytes * entries,
                   arithmetic),
          estimate(Storage::stream, working, std::max(arithmetic, reading))};
}

Estimate choose_for_rectangle(Storage asked, const RectangleWork& work, const Machine& machine) {
  const bool held = asked == Storage::rows || asked == Storage::sparse;
  if (!held && asked != Storage::automatic && asked != Storage::stream) {
    throw InputError(phrase("<--storage '{}'> is for symmetric matrices; use auto, rows or stream",
                            name_of(asked)));
  }
  const std::vector<Estimate> modes = estimate_rectangle(work, machine);
  const Estimate chosen = modes[held || (asked == Storage::automatic && modes[0].fits) ? 0 : 1];
  if (chosen.fits) return chosen;
  throw InputError(
      phrase("<--storage '{}'> needs {} on each rank, and {} is available; use {}",
             name_of(chosen.storage), format_bytes(chosen.bytes), format_bytes(machine.memory),
             modes[1].fits ? phrase("<--storage stream>") : phrase("a smaller <--k>")));
}

}  // namespace symnmf
