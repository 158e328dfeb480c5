#include "src/matrix/tiles/tile_sums.hpp"

#include "kernels/dense/device_sums.hpp"
#include "kernels/dense/elementwise.hpp"
#include "kernels/dense/halves.hpp"
#include "kernels/dense/reductions.hpp"

namespace symnmf {
namespace {

/// Each range starts earlier, where FP16 rows are aligned. That adds nothing, since x is zero
/// there.
std::vector<Range> aligned(const std::vector<Range>& ranges, Index origin) {
  std::vector<Range> wider;
  for (Range range : ranges) {
    range.begin -= (range.begin - origin) % half_alignment;
    if (wider.empty() || wider.back().end < range.begin) wider.push_back(range);
    wider.back().end = range.end;
  }
  return wider;
}

}  // namespace

template <class Entry>
void TileProduct<Entry>::start(In x) {
  const In all = comm_.gather_rows(rows_, x, gathered_);
  if constexpr (std::is_same_v<Entry, Half>) {
    const View<double> squares = column_squares_.workspace("squares of X", x.cols, 1);
    const View<Half> halves = halves_.workspace("halves of X", all.rows, split_width(x.cols));
    sum_rows(all, squares, false, {.squared = true});
    split_halves(all, squares, halves);
    x_ = halves;
  } else {
    x_ = all;
  }
  sums_ = sums_space_.workspace("sums over tiles", rows_.padded(), x_.cols);
  fill(sums_, 0);
}

template <class Entry>
void TileProduct<Entry>::add(const Tile& tile, View<const Entry> entries,
                             const ColumnSample& sample) {
  const std::vector<Range> sampled = sample.within(tile.cols);
  for (const Range cols :
       std::is_same_v<Entry, Half> ? aligned(sampled, tile.cols.begin) : sampled) {
    multiply(entries.columns(cols.shifted(-tile.cols.begin)), x_.slice(cols),
             sums_.slice(tile.rows), {.add = true});
  }
  if (!tile.mirrored) return;
  for (const Range part : sample.within(tile.rows)) {
    multiply(entries.slice(part.shifted(-tile.rows.begin)), x_.slice(part), sums_.slice(tile.cols),
             {.transpose_a = true, .add = true});
  }
}

template <class Entry>
void TileProduct<Entry>::finish(float factor, Out y) {
  Out parts = sums_;
  if constexpr (std::is_same_v<Entry, Half>) {
    parts = joined_.workspace("joined sums", sums_.rows, y.cols);
    join_halves(sums_, column_squares_.reshaped(y.cols, 1), parts);
  }
  scale(factor, sum_own_rows(comm_, rows_, parts), y);
}

template class TileProduct<float>;
template class TileProduct<Half>;

View<double> TileNorm::sums_for(const Tile& tile) const {
  return sums_.slice(tile.rows.shifted(-mine_.begin))
      .columns(Range{0, 1}.shifted(tile.mirrored ? 1 : 0));
}

void TileNorm::add(const Tile& tile, In entries) { add_row_dots(entries, entries, sums_for(tile)); }

void TileNorm::add(const Tile& tile, View<const Half> entries) {
  add_row_squares(entries, sums_for(tile));
}

double TileNorm::finish(const Comm& comm) const {
  return comm.sum(local_sum(sums_.columns({0, 1})) + 2 * local_sum(sums_.columns({1, 2})));
}

Array<double> row_squares_of(const Comm& comm, const Partition& rows,
                             const std::function<void(const TileVisitor&)>& walk) {
  const Array<double> all("row squares", rows.padded());
  walk([&](const Tile& tile, In entries) {
    add_row_dots(entries, entries, all.slice(tile.rows));
    if (tile.mirrored) add_column_squares(entries, all.slice(tile.cols));
  });
  Array<double> mine("row squares", rows.local());
  copy(sum_own_rows<double>(comm, rows, all), mine);
  return mine;
}

}  // namespace symnmf
