#pragma once

// The caller's blocks of instruments, seen as the files that they stand for. Rows that a rank both
// holds and owns are read in place; only the others are sent. All of this is collective.

#include "src/comm/sameness.hpp"
#include "src/io/arrays/matrix_rows.hpp"
#include "src/io/panel.hpp"
#include "src/io/sparse/sparse_file.hpp"
#include "symnmf/input.hpp"

namespace symnmf {

std::unique_ptr<Panel> borrow_panel(const Comm& comm, const HostPanel& panel,
                                    const ReadOptions& options, const std::string& place);
std::unique_ptr<ArrayFile> borrow_matrix(const Comm& comm, const HostMatrix& matrix);
SparseFile borrow_sparse(const Comm& comm, const HostCsr& matrix);
/// The same for matrices of any shape.
std::unique_ptr<ArrayFile> borrow_dense_rows(const Comm& comm, const HostMatrix& given,
                                             const std::string& place);
MatrixRows borrow_sparse_rows(const Comm& comm, const HostCsr& given, const std::string& place);

/// Throws unless the shape is possible and there are values behind it. Does not communicate.
void check_borrowed(const Borrowed& values, const std::string& place);

/// Does not communicate, and reads nothing on one rank.
Sameness sameness_of(const Comm& comm, const Borrowed& values);

inline Borrowed transposed(const Borrowed& x) {
  return {x.data, x.cols, x.rows, x.column_step, x.row_step};
}

/// Some of the values into host memory. Does not communicate.
template <class T>
void read_borrowed(const Borrowed& from, Range rows, Range cols, View<T> host) {
  std::visit(
      [&](const auto* data) {
        for (Index i = 0; i < rows.size(); ++i) {
          const auto* row = data + (rows.begin + i) * from.row_step + cols.begin * from.column_step;
          for (Index j = 0; j < cols.size(); ++j)
            host(i, j) = static_cast<T>(row[j * from.column_step]);
        }
      },
      from.data);
}

}  // namespace symnmf
