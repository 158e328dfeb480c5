#pragma once

#include <optional>

#include "kernels/runtime/array.hpp"
#include "src/core/partition.hpp"
#include "symnmf/tasks.hpp"

namespace symnmf {

/// For this rank's instruments. One that the start lacks has zeros, and the label −1.
struct Start {
  Array<float> loadings;
  std::optional<std::vector<int>> labels;  ///< of an earlier result
};

/// Rows are matched by name where the start has names. Does not communicate.
Start read_start(const FitOptions& fit, const Partition& rows,
                 const std::vector<std::string>& names);

}  // namespace symnmf
