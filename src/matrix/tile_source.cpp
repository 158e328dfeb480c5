#include "src/matrix/tile_source.hpp"

#include "kernels/unit_rows.hpp"
#include "src/comm/stop.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/kernels/halves.hpp"
#include "symnmf/kernels/products.hpp"
#include "symnmf/kernels/reductions.hpp"
#include "symnmf/kernels/runtime.hpp"

namespace symnmf {
namespace {

/// FP16 operands are fast only if their rows start at multiples of so many entries.
constexpr Index half_alignment = 8;
/// With fewer instruments, integer tiles save a CPU only milliseconds.
constexpr Index fewest_to_round = 2000;

template <class H, class F>
View<H> as_halves(View<F> pairs) {
  return {reinterpret_cast<H*>(pairs.data), pairs.rows, 2 * pairs.cols, 2 * pairs.stride};
}

/// Each range starts earlier, at such a multiple. That adds nothing, since x is zero there.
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

TileShape tile_shape(bool gpu, Index block) {
  TileShape shape = tile_shape(gpu);
  // A diagonal tile is computed whole, and ranks share strips unevenly; both weigh on a small
  // block.
  if (!gpu && block < 12 * shape.width) shape.width /= 3;
  return shape;
}

TileSource::TileSource(const Comm& communicator, const Partition& partition)
    : comm(communicator), rows(partition), shape(tile_shape(on_gpu(), rows.block())) {}

void TileSource::walk(const std::string& task, const std::function<void(const Tile&)>& visit,
                      const std::function<void(const Strip&)>& after) {
  const double share = static_cast<double>(rows.n) * static_cast<double>(rows.n) / 2 / rows.ranks;
  double done = 0;
  Progress progress(task);
  const std::vector<Strip> strips = strips_of(rows, shape);
  const auto walk_strips = [&](Range some) {
    for (Index s = some.begin; s < some.end; ++s) {
      prepare(strips[s], s + 1 < std::ssize(strips) ? &strips[s + 1] : nullptr);
      for (const Tile& tile : tiles_of(strips[s], shape)) {
        visit(tile);
        done += tile.entries();
      }
      if (after) after(strips[s]);
      progress.update(done / share);
    }
  };
  if (reads_a_file()) return comm.agree([&] { walk_strips({0, std::ssize(strips)}); });
  // Heeding makes the ranks wait for each other, so it comes only with so many entries.
  for_pieces({0, std::ssize(strips)},
             ceil_div(on_gpu() ? Index{1} << 32 : 1 << 24, rows.block() * shape.width),
             [&](Range some) {
               heed_stop(comm);
               walk_strips(some);
             });
}

ComputedTiles::ComputedTiles(const Comm& communicator, const Standardised& series,
                             Rounding rounding)
    : TileSource(communicator, series.rows),
      transform_(series.transform),
      in_halves_(rounding == Rounding::coarse && on_gpu() && precision() != Precision::fp32),
      in_integers_(rounding != Rounding::none && rows.n >= fewest_to_round),
      z_(series.z) {
  if (!in_halves_) return;
  halves_ = Array<float>("Z in FP16", z_.rows, round_up(z_.cols, half_alignment) / 2);
  narrow(z_, 1, as_halves<Half>(Out(halves_)).columns({0, z_.cols}));
  z_ = halves_;
}

In ComputedTiles::own_rows(const Strip& strip) const {
  return z_.slice(strip_at(rows, shape, 0, strip.index).cols.shifted(-rows.mine().begin));
}

// A walk starts at step 0, so a later strip's rows were always asked for by the one before.
void ComputedTiles::prepare(const Strip& strip, const Strip* next) {
  comm.device().finish_exchange();
  visiting_ = strip.step == 0 ? own_rows(strip) : In(arriving_);
  if (next == nullptr || next->step == 0) return;
  std::swap(received_[0], received_[1]);
  arriving_ = received_[0].workspace("visiting rows of Z", next->cols.size(), z_.cols);
  comm.device().start_exchange(own_rows(*next), neighbour(rows, -next->step).rank, arriving_,
                               neighbour(rows, next->step).rank);
}

void ComputedTiles::fill(const Tile& tile, Out out) const {
  const In own = z_.slice(tile.rows.shifted(-rows.mine().begin));
  if (in_halves_) {
    multiply(as_halves<const Half>(own), as_halves<const Half>(visiting_), out,
             {.transpose_b = true});
  } else if (in_integers_) {
    multiply_unit_rows(own, visiting_, out);
  } else {
    multiply(own, visiting_, out, {.transpose_b = true});
  }
  apply_transform(transform_, out);
}

void TileSquares::add(const Tile& tile, In entries) {
  add_row_dots(entries, entries, all_.slice(tile.rows));
  if (tile.mirrored) add_column_squares(entries, all_.slice(tile.cols));
}

Array<double> TileSquares::finish(const Comm& comm) {
  comm.barrier();  // a slow file system must not count toward NCCL's deadline
  Array<double> mine("row squares", rows_.local());
  copy(sum_own_rows<double>(comm, rows_, all_), mine);
  return mine;
}

template <class Entry>
void add_tile_product(const Tile& tile, View<const Entry> entries, View<const Entry> x, Out y,
                      const ColumnSample& sample) {
  const std::vector<Range> sampled = sample.within(tile.cols);
  for (const Range cols :
       std::is_same_v<Entry, Half> ? aligned(sampled, tile.cols.begin) : sampled) {
    multiply(entries.columns(cols.shifted(-tile.cols.begin)), x.slice(cols), y.slice(tile.rows),
             {.add = true});
  }
  if (!tile.mirrored) return;
  for (const Range part : sample.within(tile.rows)) {
    multiply(entries.slice(part.shifted(-tile.rows.begin)), x.slice(part), y.slice(tile.cols),
             {.transpose_a = true, .add = true});
  }
}

template void add_tile_product(const Tile&, In, In, Out, const ColumnSample&);
template void add_tile_product(const Tile&, View<const Half>, View<const Half>, Out,
                               const ColumnSample&);

}  // namespace symnmf
