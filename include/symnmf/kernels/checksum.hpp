#pragma once

#include <cstdint>

#include "symnmf/core/view.hpp"

namespace symnmf {

/// A whole number under 2²⁴ from each entry's bits and its row's key, or 0 for NaN. Sums of these
/// are exact in FP64, so they do not depend on the order of rows.
void hash_entries(In x, View<const std::uint64_t> row_keys, Out hashes);

}  // namespace symnmf
