#pragma once

// Sources of rows that are made from others as they are read. None communicates.

#include "src/io/arrays/matrix_rows.hpp"

namespace symnmf {

RowSource without_zeros(RowSource source);
/// The places where `listed` is not zero become missing.
RowSource without_listed(RowSource source, const RowSource& listed);
/// Only those places are left.
RowSource only_listed(RowSource source, const RowSource& listed);
/// A list of about that share of the places, which depends on neither the ranks nor the format.
RowSource speckle(const RowSource& source, double share, std::uint64_t seed);
/// The places that a table of `row,column` names, or of their numbers from 0.
RowSource listed_pairs(const std::string& path, const MatrixRows& matrix);

/// Calls visit(local row, column, value) for what this rank's rows store, but for missing entries.
void for_stored(const RowSource& source, const std::function<void(Index, int, float)>& visit);
/// Each stored value becomes change(local row, column, value).
RowSource changed(RowSource source, std::function<float(Index, int, float)> change);

RowSource as_dense(RowSource source);
/// `kept` has a flag for each of this rank's rows.
RowSource only_rows(RowSource source, std::vector<bool> kept);

}  // namespace symnmf
