#pragma once

#include <cstdint>

#include "kernels/series/rows.hpp"
#include "src/series/series.hpp"

namespace symnmf {

struct PcaOptions {
  Index k = 1;
  bool correlation = false;  ///< of standardised returns, rather than the covariance
  double tolerance = 1e-5;   ///< on ‖Cv − λv‖ / λ
  Index max_passes = 100;
  Index fixed_passes = 0;  ///< if not 0, exactly so many passes of randomized iteration
  std::uint64_t seed = 0;
  bool with_matrix = false;
};

struct Components {
  /// This rank's rows of the n × k components. In each, the entry of largest size is positive.
  Array<float> vectors;
  std::vector<double> variances;
  double total_variance = 0;
  Small scores;  ///< observations × k
  std::vector<Exclusion> reasons;
  Index passes = 0;
  bool converged = false;
  std::vector<double> singular_values;  ///< of the centred returns
  Array<float> matrix;  ///< this rank's rows of the covariance or correlation, if asked for
};

/// Collective.
Components principal_components(const Comm& comm, const Series& series, const PcaOptions& options);

/// Replaces the NaNs in centred rows, each with so many values, so that a row's variance is that of
/// its own days and its covariances are not shrunk. Collective.
void fill_gaps(const Comm& comm, const Partition& rows, const std::vector<int>& counts,
               bool unit_length, Out x);

}  // namespace symnmf
