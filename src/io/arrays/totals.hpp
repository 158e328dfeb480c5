#pragma once

#include "src/io/arrays/matrix_rows.hpp"

namespace symnmf {

/// Throws if the first row or column of a dense table with names, or one of the last, is the sum of
/// the others. A name alone does not count, since TOTAL is also a ticker. Collective.
void refuse_totals(const Comm& comm, const MatrixRows& matrix);

}  // namespace symnmf
