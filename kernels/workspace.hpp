#pragma once

#include "symnmf/kernels/array.hpp"

namespace symnmf {

/// Buffers that kernels reuse from call to call, since allocating stalls a GPU. They live as long
/// as the Runtime.
struct Workspace {
  Array<float> panels;
  Array<float> small;
  Array<float> left_pairs;
  Array<float> right_pairs;
  Array<double> wide_left;
  Array<double> wide_right;
  Array<double> sums;
  Array<double> fetched;
};

Workspace& workspace();

/// The values that write(block) leaves on the device. It must not fetch any itself.
template <class Write>
std::vector<double> fetch_sums(Index rows, Index cols, const Write& write) {
  const View<double> sums = workspace().fetched.workspace("fetched sums", rows, cols);
  write(sums);
  return download(sums);
}

}  // namespace symnmf
