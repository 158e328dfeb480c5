#pragma once

// The factors of `regress` and `assign`: a series, or an earlier run's clusters.

#include <unordered_map>

#include "src/risk/placement.hpp"
#include "symnmf/symnmf.hpp"

namespace symnmf {

struct FactorInput {
  Factors factors;
  bool from_a_run = false;
  std::unordered_map<std::string, std::pair<int, float>> placed;  ///< cluster and margin, by name
  /// Of a run: its factors as instruments are placed by them, and how it read and measured returns.
  Factors oriented;
  Recipe recipe;
  ReadOptions read;
};

/// The file that --factors names, itself or through the folder of a run; or nothing.
std::string factors_file(const RegressTask& task);
std::string run_file(const AssignTask& task);
/// Collective.
FactorInput open_run(const Comm& comm, const AssignTask& task);
/// Throws if only one of the factors and the series looks like percent. Collective.
FactorInput open_factors(const Comm& comm, const RegressTask& task, const Series& series);

}  // namespace symnmf
