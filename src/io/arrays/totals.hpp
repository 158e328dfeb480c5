#pragma once

#include "src/io/arrays/matrix_rows.hpp"

namespace symnmf {

/// Throws if the first or last row or column of a dense table with names is the sum of the others.
/// Its name does not count, since TOTAL is also a ticker. Collective.
void refuse_totals(const Comm& comm, const MatrixRows& matrix);

}  // namespace symnmf
