#pragma once

#include <cstdint>

#include "symnmf/series/series.hpp"

namespace symnmf {

/// The published stream, and the published benchmarks for correlation and for tail dependence.
enum class Model { sectors, mixing, mixing_tail };
constexpr auto names_of(Model) { return std::array{"sectors", "mixing", "mixing-tail"}; }

struct PlantedOptions {
  Index instruments = 2000;
  Model model = Model::sectors;
  Index groups = 24;
  Index observations = 0;  ///< 0 for the model's own: 2,000 for sectors, 40,000 for mixing
  std::uint64_t seed = 0;

  Index length() const {
    return observations > 0 ? observations : model == Model::sectors ? 2000 : 40'000;
  }
};

/// The sectors model's whole stream, which holds a reclassification and a crisis.
constexpr Index stream_observations = 11'960;

/// Returns that are generated on the device whenever they are read.
std::unique_ptr<Series> planted_series(const Comm& comm, const PlantedOptions& options);

}  // namespace symnmf
