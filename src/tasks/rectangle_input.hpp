#pragma once

// What `nmf` and `svd` share. All calls are collective.

#include "src/matrix/rectangle.hpp"
#include "src/tasks/findings.hpp"

namespace symnmf {

/// Refuses a rank over the smaller side.
MatrixRows open_rectangle(const Call& call, const Input& input, Decimal decimal, Index k,
                          bool may_be_negative);

/// Says how the source will be held, and returns that.
Storage plan_rectangle(const Comm& comm, Storage asked, const RowSource& source, Index k,
                       bool weighted);

/// Throws if the entries are all zero, or too small for FP32's products.
void require_entries(const Rectangle& a, const std::string& place);

/// The names both ways, and column_factors.csv from `columns`, which is whole and outlives them.
void add_names_and_columns(Findings& findings, const MatrixRows& matrix, In columns);

}  // namespace symnmf
