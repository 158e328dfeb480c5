#include <algorithm>
#include <cmath>

#include "kernels/dense/products.hpp"
#include "kernels/dense/reductions.hpp"
#include "kernels/runtime/phases.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/matrix/source.hpp"
#include "src/matrix/tiles/tile_source.hpp"
#include "src/series/market.hpp"

namespace symnmf {
namespace {

/// Calls visit(global rows, those rows of Z) on every rank's rows, `height` at a time, as they come
/// round the ring. All ranks make equally many calls, so some ranges are empty. Collective.
void for_rows_of_all(const Comm& comm, const Standardised& series, Index height,
                     const std::function<void(Range, In)>& visit) {
  const Partition& rows = series.rows;
  Array<float> space;
  for (int step = 0; step < rows.ranks; ++step) {
    const Partition sender = neighbour(rows, step);
    for_pieces({0, rows.block()}, height, [&](Range piece) {
      const In own = series.z.slice(piece.within({0, rows.local()}));
      const Range theirs = piece.shifted(sender.mine().begin).within(sender.mine());
      if (step == 0) return visit(theirs, own);
      const Out incoming = space.workspace("visiting rows of Z", theirs.size(), own.cols);
      comm.device().exchange(own, neighbour(rows, -step).rank, incoming, sender.rank);
      visit(theirs, incoming);
    });
  }
}

}  // namespace

SeriesSource::SeriesSource(const Comm& communicator, const Series& series, Range time,
                           const MeasureOptions& options, Storage mode,
                           std::filesystem::path scratch)
    : Source(communicator, series.rows, mode),
      returns(series),
      days(time),
      measure(options),
      scratch_(std::move(scratch)) {}

SeriesSource::SeriesSource(const SeriesSource& recipe, const Comm& communicator,
                           const Series& series, Range time)
    : SeriesSource(communicator, series, time, recipe.measure, recipe.storage, recipe.scratch_) {
  unknown = recipe.unknown;
}

SeriesSource SeriesSource::of(Range other_days) const { return {*this, comm, returns, other_days}; }

SeriesSource SeriesSource::of(const Comm& communicator, const Series& other) const {
  return {*this, communicator, other, {0, other.observations}};
}

const Standardised& SeriesSource::z() {
  if (!z_) z_ = standardise(comm, returns, days, measure);
  return *z_;
}

const Standardised& SeriesSource::outline() {
  if (z_) return *z_;
  if (!outline_) outline_ = outline_of(comm, returns, days, measure);
  return *outline_;
}

void SeriesSource::replace_market(In market) {
  drop_matrix();
  symnmf::replace_market(z_.value(), market);
  market_was_replaced_ = true;
}

void SeriesSource::prepare() {
  if (storage == Storage::sampled) {
    outline();
  } else if (z().active >= 2) {
    matrix();
  }
}

double SeriesSource::fingerprint() {
  const Array<float> weights("fingerprint weights", z().z.rows);
  const Array<float> image("fingerprint", z().z.cols);
  fill_gaussian(weights, 0, rows.mine().begin);
  local_gram(z().z, weights, image);
  comm.device().all_reduce(image.data, image.rows);
  return local_dot(image, image);
}

std::unique_ptr<Operator> SeriesSource::build() {
  if (z().transform == Transform::neighbours) {
    graph_ = SparseRows(rows.local(), neighbour_graph(comm, z()));
    if (!comm.any(graph_.values.rows > 0))
      throw InputError("no two instruments move together, so none has neighbours");
    return sparse_operator(comm, rows, graph_);
  }
  if (storage == Storage::packed) return packed_operator(comm, z());
  if (storage == Storage::recompute) return recompute_operator(comm, z());
  if (storage == Storage::gram) {
    std::unique_ptr<Operator> s = gram_operator(comm, rows, z().z);
    s->squared_norm();  // most of the work, and no part of a solve
    return s;
  }
  if (storage == Storage::stream) {
    if (scratch_.empty())
      throw InputError(phrase("<--storage stream> needs <--output>, a folder to write S in"));
    H5Writer file(comm, scratch_, 4 * std::pow(static_cast<double>(rows.n), 2));
    write_matrix(comm, z(), file, true);
    file.close();
    streamed_ = open_matrix(comm, agreed_file(comm, scratch_), {});
    return stream_operator(comm, *streamed_);
  }
  return rows_operator(
      comm, is_a_sample ? build_rows_at_once(comm, z()) : build_rows(comm, z(), Rounding::fine));
}

void SeriesSource::look_up(SparseRows& pattern) {
  if (z().transform == Transform::neighbours) {
    matrix();
    return sample_sparse(pattern, graph_, pattern.values);
  }
  const In own = z().z;
  const Range mine = rows.mine();
  const std::vector<int> columns = download(pattern.columns);
  if (comm.any(!std::ranges::all_of(columns, [&](int c) { return mine.contains(c); }))) {
    for_rows_of_all(comm, z(), ceil_div(1 << 20, own.cols), [&](Range some, In others) {
      sample_products(pattern, own, some, others, pattern.values);
    });
  } else {
    sample_products(pattern, own, mine, own, pattern.values);
  }
  apply_transform(z().transform, pattern.values);
}

void write_matrix(const Comm& comm, const Standardised& series, H5Writer& file, bool in_slabs) {
  const Partition& rows = series.rows;
  if (!in_slabs) {
    std::optional<RowShard> shard;
    in_phase(Phase::build, [&] { shard = build_rows(comm, series, Rounding::none); });
    return file.shards("/S", rows, shard.value().entries);
  }
  Array<float> space;
  const H5Handle dataset = file.create("/S", rows.n, rows.n);
  Progress progress("writing S");
  double done = 0;
  // S is symmetric, so a rank writes its own columns, and Z goes round the ring only once.
  for_rows_of_all(comm, series, slab_rows(rows.n), [&](Range others, In visiting) {
    comm.agree([&] {
      if (others.empty() || rows.local() == 0) return;
      const Out slab = space.workspace("slab of S", others.size(), rows.local());
      in_phase(Phase::build, [&] {
        multiply(visiting, series.z, slab, {.transpose_b = true, .makes_tile = true});
        apply_transform(series.transform, slab);
      });
      file.put(dataset, others.begin, rows.mine().begin, slab);
      done += static_cast<double>(others.size());
      progress.update(done / static_cast<double>(rows.n));
    });
  });
}

}  // namespace symnmf
