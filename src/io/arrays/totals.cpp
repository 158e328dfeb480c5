#include "src/io/arrays/totals.hpp"

#include <fmt/core.h>

#include <cmath>

namespace symnmf {
namespace {

/// How far a line of the table is from the sum of those beside it.
struct Misfit {
  void add(double value, double sum_of_all) {
    distance += std::abs(sum_of_all - 2 * value);
    size += std::abs(value);
  }
  double distance = 0;
  double size = 0;
};

}  // namespace

void refuse_totals(const Comm& comm, const MatrixRows& matrix) {
  const RowSource& source = matrix.source;
  const Index rows = source.rows.n;
  const Index cols = source.cols;
  constexpr Index largest_spreadsheet = 20'000'000;
  if (source.sparse || rows * cols > largest_spreadsheet ||
      (matrix.names.empty() && matrix.column_names.empty()))
    return;
  Small lines(3, cols);           // the first row, the last, and the sum of all
  std::array<Misfit, 4> misfits;  // of the first and last column, and then row
  comm.agree([&] {
    for_pieces(source.rows.mine(), 1 + (1 << 20) / cols, [&](Range some) {
      HostRows slab = source.read(some);
      for (Index i = some.begin; i < some.end; ++i) {
        float* const row = &slab.values[(i - some.begin) * cols];
        double sum = 0;
        for (Index j = 0; j < cols; ++j) {
          sum += row[j] = std::isnan(row[j]) ? 0 : row[j];
          lines(2, j) += row[j];
          if (i == 0 || i == rows - 1) lines(i == 0 ? 0 : 1, j) = row[j];
        }
        misfits[0].add(row[0], sum);
        misfits[1].add(row[cols - 1], sum);
      }
    });
  });
  lines = comm.sum(lines);
  for (const int end : {0, 1}) {
    misfits[end] = {comm.sum(misfits[end].distance), comm.sum(misfits[end].size)};
    for (Index j = 0; j < cols; ++j) misfits[2 + end].add(lines(end, j), lines(2, j));
  }
  for (const int at : {3, 2, 1, 0}) {
    const std::vector<std::string>& names = at < 2 ? matrix.column_names : matrix.names;
    if (names.size() < 4 || std::min(rows, cols) < 3 ||
        misfits[at].distance >= 0.005 * misfits[at].size)
      continue;
    throw InputError(fmt::format(
        "{}: the {} '{}' is the sum of the rest, and would swamp the factors; remove it",
        matrix.place, at < 2 ? "column" : "row", at % 2 == 0 ? names.front() : names.back()));
  }
}

}  // namespace symnmf
