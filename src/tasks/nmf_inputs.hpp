#pragma once

// What `nmf` reads beside its matrix. All calls but the first are collective.

#include "src/tasks/rectangle_input.hpp"

namespace symnmf {

std::vector<std::string> side_files(const NmfTask& task);
/// The rows as the loss will see them.
RowSource masked_rows(const Comm& comm, const NmfTask& task, const MatrixRows& matrix);
/// For W and for H; null where there is none.
std::array<std::unique_ptr<Rectangle>, 2> open_graphs(const Comm& comm, const NmfTask& task,
                                                      const MatrixRows& matrix);
/// A row for each column of the matrix, or nothing.
Array<float> open_start(const Comm& comm, const NmfTask& task, const MatrixRows& matrix);

}  // namespace symnmf
