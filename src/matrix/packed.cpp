// One of each mirrored pair of tiles, in FP16: n² bytes, each used for both sides. Sums are FP32.

#include <cmath>

#include "src/matrix/tile_source.hpp"
#include "symnmf/kernels/halves.hpp"
#include "symnmf/kernels/reductions.hpp"
#include "symnmf/kernels/runtime.hpp"
#include "symnmf/matrix/storage.hpp"

namespace symnmf {
namespace {

/// The power of two that takes `largest` to between 2¹³ and 2¹⁴, near the top of FP16's range.
float into_half_range(double largest) {
  return static_cast<float>(std::exp2(std::min(14 - std::ceil(std::log2(largest)), 120.0)));
}

class PackedOperator : public Operator {
 public:
  PackedOperator(TileSource&& source, double largest_entry)
      : Operator(source.comm, source.rows), factor_(into_half_range(largest_entry)) {
    set_largest_entry(largest_entry);
    const auto footprint = [](const Tile& tile) {
      return tile.rows.size() * round_up(tile.cols.size(), 8);
    };
    Index total = 0;
    for (const Strip& strip : strips_of(rows(), source.shape)) {
      for (const Tile& tile : tiles_of(strip, source.shape)) total += footprint(tile);
    }
    memory_ = Array<Half>("packed tiles", total, 1, Contents::unset);
    TileSquares squares(rows());
    Half* next = memory_.data;
    source.walk("packing S", [&](const Tile& tile) {
      const View<Half> halves{next, tile.rows.size(), tile.cols.size(),
                              round_up(tile.cols.size(), 8)};
      const Out entries = wide_.workspace("tile", halves.rows, halves.cols);
      source.fill(tile, entries);
      narrow(entries, factor_, halves);
      // The norm is that of the rounded matrix, or the error would be a difference of two
      // matrices'.
      widen(halves, entries);
      scale(1 / factor_, entries, entries);
      squares.add(tile, entries);
      tiles_.emplace_back(tile, halves);
      next += footprint(tile);
    });
    row_squares_ = squares.finish(comm());
  }

  bool may_hide_entries() const override { return false; }
  double pass_cost() const override { return 1.3 * static_cast<double>(rows().n); }

 private:
  void product(In x, Out y, const ColumnSample& sample) override {
    const In all = comm().gather_rows(rows(), x, gathered_);
    const Out sums = sums_.workspace("sums over tiles", rows().padded(), x.cols);
    fill(sums, 0);
    if (engine() == Engine::simd) {
      widened_product(all, sums, sample);
    } else {
      half_product(all, sums.slice({0, rows().n}), sample);
    }
    scale(1 / factor_, sum_own_rows(comm(), rows(), sums), y);
  }

  /// A CPU widens a piece of a tile into its cache, and uses it there twice.
  void widened_product(In x, Out sums, const ColumnSample& sample) {
    for (const auto& stored : tiles_) {
      const Tile& tile = stored.first;
      for_pieces(tile.rows, Index{192} * host_threads(), [&](Range part) {
        const Out entries = wide_.workspace("tile", part.size(), tile.cols.size() + 16)
                                .columns({0, tile.cols.size()});
        widen(stored.second.slice(part.shifted(-tile.rows.begin)), entries);
        add_tile_product<float>({part, tile.cols, tile.mirrored}, entries, x, sums, sample);
      });
    }
  }

  /// Tensor cores take the tiles as they are, and x as a high and a low half.
  void half_product(In x, Out sums, const ColumnSample& sample) {
    const float x_factor = into_half_range(largest_size(x));
    const View<Half> halves = x_halves_.workspace("halves of X", x.rows, split_width(x.cols));
    const Out both = wide_.workspace("sums of halves", x.rows, halves.cols);
    split_halves(x, x_factor, halves);
    fill(both, 0);
    for (const auto& [tile, entries] : tiles_)
      add_tile_product<Half>(tile, entries, halves, both, sample);
    join_halves(both, 1 / x_factor, sums);
  }

  Array<double> compute_row_squares() override { return std::move(row_squares_); }

  float factor_;
  Array<Half> memory_;
  std::vector<std::pair<Tile, View<const Half>>> tiles_;
  Array<double> row_squares_;
  Array<float> gathered_;
  Array<float> sums_;
  Array<float> wide_;
  Array<Half> x_halves_;
};

}  // namespace

std::unique_ptr<Operator> packed_operator(const Comm& comm, const Standardised& series) {
  return std::make_unique<PackedOperator>(ComputedTiles(comm, series, Rounding::coarse), 1);
}

std::unique_ptr<Operator> packed_operator(const Comm& comm, const ArrayFile& file,
                                          const MatrixFacts& facts) {
  return std::make_unique<PackedOperator>(StoredTiles(comm, file), facts.largest_entry);
}

}  // namespace symnmf
