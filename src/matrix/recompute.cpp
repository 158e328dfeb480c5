// Nothing of S is kept: every pass rebuilds this rank's tiles from Z, at n²T flops in all.

#include <optional>

#include "kernels/descent.hpp"
#include "src/comm/chosen_rows.hpp"
#include "src/comm/stop.hpp"
#include "src/matrix/blocks.hpp"
#include "src/matrix/tile_source.hpp"
#include "symnmf/kernels/products.hpp"
#include "symnmf/matrix/storage.hpp"

namespace symnmf {
namespace {

class RecomputeOperator : public Operator, public HasBlocks {
 public:
  RecomputeOperator(const Comm& comm, const Standardised& series)
      : Operator(comm, series.rows), series_(series), tiles_(comm, series, Rounding::coarse) {}

  bool may_hide_entries() const override { return false; }

  void copy_block(const std::vector<Index>& members, Out block) const override {
    const Array<float> own("members' Z", block.rows, series_.z.cols, Contents::unset);
    take_rows(series_.z, upload("rows", own_chosen(rows(), members)), own);
    for_pieces({0, block.cols}, tiles_.shape.width, [&](Range part) {
      const std::vector<Index> some(members.begin() + part.begin, members.begin() + part.end);
      multiply(own, gather_chosen(comm(), rows(), some, series_.z), block.columns(part),
               {.transpose_b = true});
      heed_stop(comm());
    });
    apply_transform(series_.transform, block);
  }

 private:
  void product(In x, Out y, const ColumnSample& sample) override {
    const In all = comm().gather_rows(rows(), x, gathered_);
    const Out sums = sums_.workspace("sums over tiles", rows().padded(), x.cols);
    fill(sums, 0);
    sweep(sample, [&](const Tile& tile, In entries) {
      add_tile_product<float>(tile, entries, all, sums, sample);
    });
    copy(sum_own_rows(comm(), rows(), sums), y);
  }

  /// The first whole sweep also measures the rows, which would otherwise cost one of its own.
  void sweep(const ColumnSample& sample, const std::function<void(const Tile&, In)>& use) {
    std::optional<TileSquares> squares;
    if (!measured_ && sample.ranges.empty()) squares.emplace(rows());
    tiles_.walk("a pass over S", [&](const Tile& tile) {
      if (sample.within(tile.rows).empty() && sample.within(tile.cols).empty()) return;
      const Out entries =
          tile_.workspace("tile", tile.rows.size(), round_up(tile.cols.size(), 4) + 16)
              .columns({0, tile.cols.size()});
      tiles_.fill(tile, entries);
      use(tile, entries);
      if (squares) squares->add(tile, entries);
    });
    if (!squares) return;
    row_squares_ = squares->finish(comm());
    measured_ = true;
  }

  Array<double> compute_row_squares() override {
    if (!measured_) sweep({}, [](const Tile&, In) {});
    return std::move(row_squares_);
  }

  const Standardised& series_;
  ComputedTiles tiles_;
  bool measured_ = false;
  Array<double> row_squares_;
  Array<float> gathered_;
  Array<float> sums_;
  Array<float> tile_;
};

}  // namespace

std::unique_ptr<Operator> recompute_operator(const Comm& comm, const Standardised& series) {
  return std::make_unique<RecomputeOperator>(comm, series);
}

}  // namespace symnmf
