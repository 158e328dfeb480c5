#pragma once

#include "src/rectangular/rectangle.hpp"

namespace symnmf {

struct SvdOptions {
  Index k = 1;
  double tolerance = 1e-4;  ///< on ‖AAᵀu − σ²u‖ / σ²
  Index max_passes = 100;
  Index fixed_passes = 0;  ///< if not 0, exactly so many
  std::uint64_t seed = 0;
  bool centre = false;  ///< each column's mean is taken out
};

/// Fewer than k where the rest is rounding error; the other columns are then zero.
struct Triplets {
  Array<float> u;  ///< this rank's rows. In each column, the entry of largest size is positive
  Array<float> v;  ///< whole
  std::vector<double> values;
  std::vector<float> means;  ///< of the columns, if they were centred
  Index passes = 0;          ///< products with AAᵀ
  bool converged = true;
};

/// Block Krylov iteration from a random start. Collective.
Triplets leading_triplets(const Rectangle& a, const Partition& rows, const SvdOptions& options);

}  // namespace symnmf
