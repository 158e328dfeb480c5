#include "src/io/arrays/totals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "src/io/schema/headings.hpp"
#include "src/io/table/cells.hpp"

namespace symnmf {
namespace {

/// A total stands first, or among the last few lines, where an average may follow it.
constexpr Index last_lines = 3;
constexpr Index candidates = 1 + last_lines;

Index place_of(Index candidate, Index lines) { return candidate == 0 ? 0 : lines - candidate; }

/// Adds one row or column to the sums over all, which have a row for each candidate: its distance
/// from the total, and its absolute values, values and squares. `value` gives the candidate's
/// entry.
template <class Value>
void add_line(Small& sums, Index lines, double sum, const Value& value) {
  double before = sum;
  for (Index candidate = 0; candidate < std::min(candidates, lines); ++candidate) {
    const double x = value(candidate);
    if (candidate > 0) before -= x;
    sums(candidate, 0) += std::abs((candidate == 0 ? sum - x : before) - x);
    sums(candidate, 1) += std::abs(x);
    sums(candidate, 2) += x;
    sums(candidate, 3) += x * x;
  }
}

/// Without a word for it, a total must be exact, needs three parts, and must vary: ones beside
/// shares are none.
void refuse_among(const std::vector<std::string>& names, const Small& sums, Index length,
                  const std::string& about) {
  for (Index candidate = 0; candidate < std::min(candidates, std::ssize(names) - 1); ++candidate) {
    const Index place = place_of(candidate, std::ssize(names));
    const bool called = names_a_total(names[place]);
    const bool varies = std::pow(sums(candidate, 2), 2) <
                        (1 - 1e-6) * static_cast<double>(length) * sums(candidate, 3);
    const Index parts = candidate == 0 ? std::ssize(names) - 1 : place;
    if (sums(candidate, 0) < (called ? 0.25 : 0.005) * sums(candidate, 1) &&
        (called ? parts > 1 : parts > 2 && length > 2 && varies))
      throw InputError(
          fmt::format("{} '{}' is the sum of the rest, and would swamp the factors; remove it",
                      about, names[place]));
  }
}

}  // namespace

void refuse_totals(const Comm& comm, const MatrixRows& matrix) {
  const RowSource& source = matrix.source;
  const Index rows = source.rows.n;
  const Index cols = source.cols;
  constexpr Index largest_spreadsheet = 20'000'000;
  if (source.sparse || rows * cols > largest_spreadsheet ||
      (matrix.names.empty() && matrix.column_names.empty()))
    return;
  Small kept(candidates + 1, cols);  // those rows, and the sum of all
  Small of_columns(candidates, 4);
  comm.agree([&] {
    for_pieces(source.rows.mine(), 1 + (1 << 20) / cols, [&](Range some) {
      HostRows slab = source.read(some);
      for (Index i = some.begin; i < some.end; ++i) {
        float* const row = &slab.values[(i - some.begin) * cols];
        double sum = 0;
        for (Index j = 0; j < cols; ++j) {
          sum += row[j] = std::isnan(row[j]) ? 0 : row[j];
          kept(candidates, j) += row[j];
        }
        if (i == 0 || rows - i <= last_lines)
          std::copy_n(row, cols, &kept(i == 0 ? 0 : rows - i, 0));
        add_line(of_columns, cols, sum,
                 [&](Index candidate) { return row[place_of(candidate, cols)]; });
      }
    });
  });
  kept = comm.sum(kept);
  Small of_rows(candidates, 4);
  for (Index j = 0; j < cols; ++j)
    add_line(of_rows, rows, kept(candidates, j),
             [&](Index candidate) { return kept(candidate, j); });
  of_columns = comm.sum(of_columns);
  refuse_among(matrix.names, of_rows, cols, matrix.place + ": the row");
  refuse_among(matrix.column_names, of_columns, rows, matrix.place + ": the column");
}

}  // namespace symnmf
