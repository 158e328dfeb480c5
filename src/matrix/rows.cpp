// Each rank holds its rows of S in FP32: 4n² bytes, all read on every pass.

#include <algorithm>
#include <cmath>

#include "kernels/descent.hpp"
#include "src/comm/chosen_rows.hpp"
#include "src/matrix/blocks.hpp"
#include "src/matrix/grouped.hpp"
#include "src/matrix/neighbour_graph.hpp"
#include "src/matrix/tile_source.hpp"
#include "symnmf/kernels/products.hpp"
#include "symnmf/kernels/reductions.hpp"
#include "symnmf/kernels/runtime.hpp"
#include "symnmf/matrix/storage.hpp"

namespace symnmf {
namespace {

Index padded_stride(Index n) { return round_up(n, 16) + (round_up(n, 16) % 128 == 0 ? 16 : 0); }

class RowsOperator : public Operator, public Copyable, public HasBlocks {
 public:
  RowsOperator(const Comm& comm, RowShard shard, MatrixFacts facts)
      : Operator(comm, comm.partition(shard.entries.cols)),
        shard_(std::move(shard)),
        facts_(std::move(facts)) {
    set_largest_entry(facts_.largest_entry);
  }

  bool may_hide_entries() const override { return false; }
  double pass_cost() const override { return static_cast<double>(rows().n); }

  double copy_size() const override { return std::pow(rows().n, 2); }

  std::unique_ptr<Operator> copy_for(const RankGroups& groups) const override {
    RowShard shard(groups.own().partition(rows().n));
    copy(groups.regroup(rows().n, shard_.memory), shard.memory);
    MatrixFacts facts{Array<double>("row squares", shard.entries.rows), largest_entry()};
    add_row_dots(shard.entries, shard.entries, facts.row_squares);
    return std::make_unique<RowsOperator>(groups.own(), std::move(shard), std::move(facts));
  }

  void copy_block(const std::vector<Index>& members, Out block) const override {
    take_block(shard_.entries, upload("rows", own_chosen(rows(), members)),
               upload("columns", std::vector<int>(members.begin(), members.end())), block);
  }

 private:
  void product(In x, Out y, const ColumnSample& sample) override {
    const In all = comm().gather_rows(rows(), x, gathered_);
    bool add = false;
    for (const Range cols : sample.within({0, rows().n})) {
      multiply(shard_.entries.columns(cols), all.slice(cols), y, {.add = std::exchange(add, true)});
    }
  }

  // S is symmetric, so S·x = (xᵀS)ᵀ: a few signed sums of whole rows, at the speed of memory.
  void sparse_product(In x, Out y) override {
    if (on_gpu()) return product(x, y, {});
    const Out sums = gathered_.workspace("signed sums of rows", x.cols, rows().n);
    multiply_skipping_zeros(x, shard_.entries, sums);
    comm().device().all_reduce(sums.data, sums.size());
    copy_transposed(sums.columns(rows().mine()), y);
  }

  Array<double> compute_row_squares() override { return std::move(facts_.row_squares); }

  RowShard shard_;
  MatrixFacts facts_;
  Array<float> gathered_;
};

/// Lets a matrix that the caller has filled in be checked as a stored one is.
class ShardAsFile : public ArrayFile {
 public:
  ShardAsFile(const Comm& comm, In entries)
      : entries_(entries), first_(comm.partition(entries.cols).mine().begin) {
    rows = cols = entries.cols;
    place = "the matrix";
  }
  void read(Range r, Range c, View<float> host) const override { read_block(r, c, host); }
  void read(Range r, Range c, View<double> host) const override { read_block(r, c, host); }

 private:
  template <class T>
  void read_block(Range r, Range c, View<T> host) const {
    read_on_host(entries_.slice(r.shifted(-first_)).columns(c), [&](In block) {
      for (Index i = 0; i < block.rows; ++i) std::copy_n(&block(i, 0), block.cols, &host(i, 0));
    });
  }

  In entries_;
  Index first_;
};

}  // namespace

RowShard::RowShard(const Partition& rows)
    : memory("rows of S", rows.local(), padded_stride(rows.n), Contents::unset),
      entries(memory.columns({0, rows.n})) {}

RowShard build_rows(const Comm& comm, const Standardised& series) {
  return build_rows(comm, series, Rounding::none);
}

// Each mirrored pair is computed once; its mirror is copied, or sent to the rank that owns it.
RowShard build_rows(const Comm& comm, const Standardised& series, Rounding rounding) {
  const Partition& rows = series.rows;
  RowShard shard(rows);
  if (series.transform == Transform::neighbours) {
    const std::vector<SparseEntry> graph = neighbour_graph(comm, series);
    write_from_host(shard.memory, [&](Out host) {
      std::fill_n(host.data, host.size(), 0.0F);
      for (const SparseEntry& entry : graph) host(entry.row, entry.column) = entry.value;
    });
    return shard;
  }
  const auto block = [&](Range r, Range c) {
    return shard.entries.slice(r.shifted(-rows.mine().begin)).columns(c);
  };
  ComputedTiles tiles(comm, series, series.transform, rounding);
  Array<float> outgoing;
  Array<float> incoming;
  const auto compute = [&](const Tile& tile) { tiles.fill(tile, block(tile.rows, tile.cols)); };
  tiles.walk("building S", compute, [&](const Strip& strip) {
    if (strip.step == 0)
      return copy_transposed(block(strip.rows, strip.cols), block(strip.cols, strip.rows));
    const Partition sender = neighbour(rows, -strip.step);
    const Strip theirs = strip_at(sender, tiles.shape, strip.step, strip.index);
    const Out sent = outgoing.workspace("outgoing mirror", strip.cols.size(), strip.rows.size());
    const Out received =
        incoming.workspace("incoming mirror", theirs.cols.size(), theirs.rows.size());
    copy_transposed(block(strip.rows, strip.cols), sent);
    comm.device().exchange(sent, neighbour(rows, strip.step).rank, received, sender.rank);
    copy(received, block(theirs.cols, theirs.rows));
  });
  return shard;
}

std::unique_ptr<Operator> rows_operator(const Comm& comm, RowShard shard, MatrixFacts facts) {
  if (comm.any(facts.row_squares.rows != shard.entries.rows))
    facts = scan_matrix(comm, ShardAsFile(comm, shard.entries));
  return std::make_unique<RowsOperator>(comm, std::move(shard), std::move(facts));
}

}  // namespace symnmf
