#pragma once

#include "symnmf/kernels/array.hpp"

namespace symnmf {

/// Buffers that kernels reuse from call to call, since allocating stalls a GPU. They live as long
/// as the Runtime.
struct Workspace {
  Array<float> panels;
  Array<float> small;
  Array<double> wide_left;
  Array<double> wide_right;
  Array<double> sums;
};

Workspace& workspace();

}  // namespace symnmf
