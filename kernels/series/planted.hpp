#pragma once

// The per-instrument parts of the planted models: returns = loadings · factors + noise.
// Row i of a block is instrument first_row + i. Loadings have a column for each group, then one
// for the market and, in the sectors model, one for the co-crash shock.

#include <cstdint>

#include "src/core/view.hpp"

namespace symnmf {

struct Universe {
  Index n = 0;
  std::uint64_t seed = 0;
  /// After shuffling, group g holds the places from boundaries[g] to boundaries[g + 1].
  View<const Index> boundaries;
};

/// Sectors 0 to 3 share the shocks of the crisis.
constexpr int stressed_sectors = 4;

/// With `reclassified`, 30% of the instruments are in another group.
void planted_groups(const Universe& universe, Index first_row, bool reclassified, View<int> groups);
void sector_loadings(const Universe& universe, Index first_row, bool reclassified, Out loadings);
void mixing_loadings(const Universe& universe, Index first_row, Out loadings);

enum class Noise { signed_pareto, gaussian, pareto_loss };
/// Column j is observation first_time + j. The sum is clipped at ±limit.
void add_noise(Noise kind, std::uint64_t seed, Index first_row, Index first_time, float limit,
               Out x);

}  // namespace symnmf
