#include "symnmf/matrix/dependence.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/sampling.hpp"
#include "src/core/random.hpp"
#include "src/io/agreed_source.hpp"
#include "src/matrix/neighbour_graph.hpp"
#include "src/matrix/tile_source.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/kernels/products.hpp"
#include "symnmf/kernels/reductions.hpp"
#include "symnmf/matrix/tiles.hpp"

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

void require_exact(Storage storage) {
  if (storage == Storage::sampled)
    throw InputError(
        "sampled storage has no operator; give it to cluster(), factor() or monitor()");
}

class SeriesDependence : public Dependence {
 public:
  SeriesDependence(const Comm& comm, const Standardised& series) : comm_(comm), series_(series) {
    reasons = series.reasons;
    const Array<float> weights("fingerprint weights", series.z.rows);
    const Array<float> image("fingerprint", series.z.cols);
    fill_gaussian(weights, 0, series.rows.mine().begin);
    local_gram(series.z, weights, image);
    comm.device().all_reduce(image.data, image.rows);
    fingerprint = local_dot(image, image);
  }

  std::unique_ptr<Operator> make_operator(Storage storage,
                                          const std::filesystem::path& scratch) override {
    if (series_.transform == Transform::neighbours) {
      graph_ = SparseRows(series_.rows.local(), neighbour_graph(comm_, series_));
      if (!comm_.any(graph_.values.rows > 0))
        throw InputError("no two instruments move together, so none has neighbours");
      return sparse_operator(comm_, series_.rows, graph_);
    }
    require_exact(storage);
    if (storage == Storage::gram && series_.transform != Transform::identity)
      throw InputError("--storage gram is exact only for --measure tpdm or --transform signed");
    if (storage == Storage::gram) return gram_operator(comm_, series_.rows, series_.z);
    if (storage == Storage::packed) return packed_operator(comm_, series_);
    if (storage == Storage::recompute) return recompute_operator(comm_, series_);
    if (storage == Storage::stream) {
      if (scratch.empty())
        throw InputError("--storage stream needs --output, a folder to write S in");
      H5Writer file(comm_, scratch, 4 * std::pow(static_cast<double>(series_.rows.n), 2));
      write_matrix(comm_, series_, file, true);
      file.close();
      streamed_ = open_matrix(comm_, agreed_source(comm_, scratch), {});
      return stream_operator(comm_, *streamed_, scan_matrix(comm_, *streamed_));
    }
    RowShard shard = build_rows(comm_, series_, Rounding::fine);
    MatrixFacts facts{Array<double>("row squares", series_.rows.local())};
    add_row_dots(shard.entries, shard.entries, facts.row_squares);
    return rows_operator(comm_, std::move(shard), std::move(facts));
  }

  void look_up(SparseRows& pattern) const override {
    if (series_.transform == Transform::neighbours)
      return sample_sparse(pattern, graph_, pattern.values);
    const In z = series_.z;
    const Range mine = series_.rows.mine();
    const std::vector<int> columns = download(pattern.columns);
    const bool all_mine =
        std::all_of(columns.begin(), columns.end(), [&](int c) { return mine.contains(c); });
    if (comm_.any(!all_mine)) {
      for_rows_of_all(comm_, series_, ceil_div(1 << 20, z.cols), [&](Range rows, In others) {
        sample_products(pattern, z, rows, others, pattern.values);
      });
    } else {
      sample_products(pattern, z, mine, z, pattern.values);
    }
    apply_transform(series_.transform, pattern.values);
  }

 private:
  const Comm& comm_;
  const Standardised& series_;
  std::unique_ptr<ArrayFile> streamed_;
  SparseRows graph_;
};

/// A matrix that was given whole is known by the lengths of its rows.
void describe_by_rows(Operator& s, Dependence& dependence) {
  const std::vector<double> squares = download(s.row_squares());
  dependence.reasons.clear();
  double mixed = 0;
  for (Index i = 0; i < std::ssize(squares); ++i) {
    dependence.reasons.push_back(squares[i] > 0 ? Exclusion::none : Exclusion::zero_row);
    mixed += squares[i] * Random{0, Stream::fingerprint}(s.rows().mine().begin + i).gaussian(0);
  }
  dependence.fingerprint = s.comm().sum(mixed);
}

class StoredDependence : public Dependence {
 public:
  StoredDependence(const Comm& comm, const ArrayFile& file) : comm_(comm), file_(file) {}

  std::unique_ptr<Operator> make_operator(Storage storage, const std::filesystem::path&) override {
    require_exact(storage);
    std::unique_ptr<Operator> s;
    if (storage == Storage::packed) {
      s = packed_operator(comm_, file_, scan_matrix(comm_, file_));
    } else if (storage == Storage::stream) {
      s = stream_operator(comm_, file_, scan_matrix(comm_, file_));
    } else {
      RowShard shard(comm_.partition(file_.rows));
      MatrixFacts facts = scan_matrix(comm_, file_, shard.entries);
      s = rows_operator(comm_, std::move(shard), std::move(facts));
    }
    describe_by_rows(*s, *this);
    return s;
  }

  void look_up(SparseRows& pattern) const override {
    comm_.agree([&] {
      for_slabs(file_, comm_.partition(file_.rows), [&](Range local, In slab) {
        sample_dense(pattern, local.begin, slab, pattern.values);
      });
    });
  }

 private:
  const Comm& comm_;
  const ArrayFile& file_;
};

class SparseDependence : public Dependence {
 public:
  SparseDependence(const Comm& comm, const SparseFile& file)
      : comm_(comm), rows_(file.rows), matrix_(file.rows.local(), file.entries) {}

  std::unique_ptr<Operator> make_operator(Storage, const std::filesystem::path&) override {
    std::unique_ptr<Operator> s = sparse_operator(comm_, rows_, matrix_);
    describe_by_rows(*s, *this);
    return s;
  }

  void look_up(SparseRows& pattern) const override {
    sample_sparse(pattern, matrix_, pattern.values);
  }

 private:
  const Comm& comm_;
  Partition rows_;
  SparseRows matrix_;
};

}  // namespace

std::unique_ptr<Dependence> dependence_of(const Comm& comm, const Standardised& series) {
  return std::make_unique<SeriesDependence>(comm, series);
}
std::unique_ptr<Dependence> dependence_of(const Comm& comm, const ArrayFile& file) {
  return std::make_unique<StoredDependence>(comm, file);
}
std::unique_ptr<Dependence> dependence_of(const Comm& comm, const SparseFile& file) {
  return std::make_unique<SparseDependence>(comm, file);
}

void write_matrix(const Comm& comm, const Standardised& series, H5Writer& file, bool in_slabs) {
  const Partition& rows = series.rows;
  if (!in_slabs) return file.shards("/S", rows, build_rows(comm, series).entries);
  Array<float> space;
  const H5Handle dataset = file.create("/S", rows.n, rows.n);
  Progress progress("writing S");
  double done = 0;
  // S is symmetric, so a rank writes its own columns, and Z goes round the ring only once.
  for_rows_of_all(comm, series, slab_rows(rows.n), [&](Range others, In visiting) {
    comm.agree([&] {
      if (others.empty() || rows.local() == 0) return;
      const Out slab = space.workspace("slab of S", others.size(), rows.local());
      multiply(visiting, series.z, slab, {.transpose_b = true});
      apply_transform(series.transform, slab);
      file.put(dataset, others.begin, rows.mine().begin, slab);
      done += static_cast<double>(others.size());
      progress.update(done / static_cast<double>(rows.n));
    });
  });
}

}  // namespace symnmf
