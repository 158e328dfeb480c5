#pragma once

#include "symnmf/io/array_file.hpp"

namespace symnmf {

/// A covariance becomes its correlation, and a distance d becomes 1 − (d / the largest)². Without a
/// kind, the matrix stays as it is, with a warning if it looks like either. Collective.
std::unique_ptr<ArrayFile> as_similarity(const Comm& comm, std::unique_ptr<ArrayFile> file,
                                         MatrixKind kind);

}  // namespace symnmf
