#pragma once

// What `nmf` and `svd` share. All calls are collective.

#include "src/rectangular/rectangle.hpp"
#include "src/tasks/results/findings.hpp"

namespace symnmf {

/// Refuses a rank over the smaller side.
MatrixRows open_rectangle(const Call& call, const Input& input, const ReadOptions& options, Index k,
                          Storage storage, bool may_be_negative);

/// Says how the source will be held, and returns that.
Storage plan_rectangle(const Comm& comm, Storage asked, const RowSource& source, Index k,
                       bool weighted);

/// Throws if the entries are all zero, or too small for FP32's products.
void require_entries(const Rectangle& a, const std::string& place);

/// The names both ways, and column_factors.csv from `columns`, which is whole and outlives them.
void add_names_and_columns(Findings& findings, const MatrixRows& matrix, In columns);

// What `nmf` reads beside its matrix. All calls but the first are collective.

std::vector<std::string> side_files(const NmfTask& task);
/// The rows as the loss will see them.
RowSource masked_rows(const Comm& comm, const NmfTask& task, const MatrixRows& matrix);
/// For W and for H; null where there is none.
std::array<std::unique_ptr<Rectangle>, 2> open_graphs(const Comm& comm, const NmfTask& task,
                                                      const MatrixRows& matrix);
/// A row for each column of the matrix, or nothing.
Array<float> open_start(const Comm& comm, const NmfTask& task, const MatrixRows& matrix);

}  // namespace symnmf
