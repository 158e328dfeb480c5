// Nothing of S is kept: every pass rebuilds this rank's tiles from Z, at n²T flops in all. On
// tensor cores a tile is written once in FP16 and read twice, which is 6 bytes an entry.

#include <optional>

#include "kernels/dense/products.hpp"
#include "kernels/solvers/updates.hpp"
#include "src/comm/chosen_rows.hpp"
#include "src/comm/comm.hpp"
#include "src/matrix/storage.hpp"
#include "src/matrix/tiles/tile_source.hpp"
#include "src/matrix/tiles/tile_sums.hpp"

namespace symnmf {
namespace {

/// Entry is the type of a tile: float or Half.
template <class Entry>
class RecomputeOperator : public Operator, public HasBlocks {
 public:
  RecomputeOperator(const Comm& comm, const Standardised& series)
      : Operator(comm, series.rows),
        series_(series),
        tiles_(comm, series, by_parts() ? Transform::positive : series.transform, Rounding::coarse),
        rounded_z_(by_parts() ? tiles_.rounded_rows() : Array<float>()),
        signed_(by_parts() ? gram_operator(comm, series.rows, rounded_z_) : nullptr),
        product_(comm, series.rows) {}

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
  static constexpr bool in_halves = std::is_same_v<Entry, Half>;

  /// Tensor cores give the positive part for nothing, and |s| = 2·max(s, 0) − s, whose second term
  /// and whose norm need no tile. Both terms must come from the same, rounded, Z.
  bool by_parts() const { return in_halves && series_.transform == Transform::absolute; }

  void product(In x, Out y, const ColumnSample& sample) override {
    product_.start(x);
    sweep(sample, [&](const Tile& tile, View<const Entry> entries) {
      product_.add(tile, entries, sample);
    });
    product_.finish(1 / factor_, y);
    if (!signed_) return;
    const Out plain = plain_.workspace("signed product", y.rows, y.cols);
    signed_->apply(x, plain, sample);
    combine(2, y, -1, plain, y);
  }

  /// The first whole sweep also measures S, which would otherwise cost one of its own.
  void sweep(const ColumnSample& sample,
             const std::function<void(const Tile&, View<const Entry>)>& use) {
    std::optional<TileNorm> norm;
    if (!squared_norm_ && !signed_ && sample.ranges.empty()) norm.emplace(rows());
    tiles_.walk("a pass over S", [&](const Tile& tile) {
      if (sample.within(tile.rows).empty() && sample.within(tile.cols).empty()) return;
      const View<Entry> entries = room_for(tile, tile_);
      if constexpr (in_halves) {
        tiles_.fill_halves(tile, factor_, entries);
      } else {
        tiles_.fill(tile, entries);
      }
      use(tile, entries);
      if (norm) norm->add(tile, entries);
    });
    if (norm) squared_norm_ = norm->finish(comm()) / factor_ / factor_;
  }

  double compute_squared_norm() override {
    if (signed_) return signed_->squared_norm();
    if (!squared_norm_) sweep({}, [](const Tile&, View<const Entry>) {});
    return squared_norm_.value_or(0);
  }

  Array<double> compute_row_squares() override {
    if (signed_) {
      Array<double> squares("row squares", rows().local());
      copy(signed_->row_squares(), squares);
      return squares;
    }
    return row_squares_of(comm(), rows(), [&](const TileVisitor& visit) {
      Array<float> space;
      tiles_.walk("measuring S", [&](const Tile& tile) {
        const Out entries = room_for(tile, space);
        tiles_.fill(tile, entries);
        visit(tile, entries);
      });
    });
  }

  const Standardised& series_;
  ComputedTiles tiles_;
  Array<float> rounded_z_;
  std::unique_ptr<Operator> signed_;  ///< ZZᵀ, if S is made by parts
  float factor_ = in_halves ? into_half_range(1) : 1;
  std::optional<double> squared_norm_;
  TileProduct<Entry> product_;
  Array<Entry> tile_;
  Array<float> plain_;
};

}  // namespace

std::unique_ptr<Operator> recompute_operator(const Comm& comm, const Standardised& series) {
  if (tiles_are_halves()) return std::make_unique<RecomputeOperator<Half>>(comm, series);
  return std::make_unique<RecomputeOperator<float>>(comm, series);
}

}  // namespace symnmf
