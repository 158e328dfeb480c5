#include "src/matrix/source.hpp"

#include "kernels/dense/reductions.hpp"
#include "src/core/random.hpp"

namespace symnmf {
namespace {

class DenseSource : public Source {
 public:
  DenseSource(const Comm& communicator, const ArrayFile& file, Storage mode)
      : Source(communicator, communicator.partition(file.rows), mode), file_(file) {}
  const ArrayFile* array() const override { return &file_; }

 private:
  std::unique_ptr<Operator> build() override {
    if (storage == Storage::packed) return packed_operator(comm, file_, scan_matrix(comm, file_));
    if (storage == Storage::stream) return stream_operator(comm, file_);
    RowShard shard(rows);
    MatrixFacts facts = scan_matrix(comm, file_, shard.entries);
    return rows_operator(comm, std::move(shard), std::move(facts));
  }

  void look_up(SparseRows& pattern) override {
    comm.agree([&] {
      for_slabs(file_, rows, [&](Range local, In slab) {
        sample_dense(pattern, local.begin, slab, pattern.values);
      });
    });
  }

  const ArrayFile& file_;
};

class SparseSource : public Source {
 public:
  SparseSource(const Comm& communicator, const SparseFile& file)
      : Source(communicator, file.rows, Storage::sparse), held_(file.rows.local(), file.entries) {}

 private:
  std::unique_ptr<Operator> build() override {
    std::unique_ptr<Operator> s = sparse_operator(comm, rows, held_);
    const std::vector<float> diagonal = fitted_diagonal();
    s->has_diagonal = 2 * comm.sum(static_cast<double>(std::ranges::count(diagonal, 0.0F))) <
                      static_cast<double>(rows.n);
    return s;
  }
  void look_up(SparseRows& pattern) override { sample_sparse(pattern, held_, pattern.values); }

  SparseRows held_;
};

}  // namespace

void Source::prepare() {
  if (storage != Storage::sampled) matrix();
}

Operator& Source::matrix() {
  if (matrix_) return *matrix_;
  matrix_ = build();
  matrix_->passes = earlier_passes_;
  return *matrix_;
}

Operator& Source::fitted_part() {
  if (fitted_ != nullptr) return *fitted_;
  if (!hides_entries()) return *(fitted_ = &matrix());
  hidden_ = entries(unknown);
  masked_ = masked_operator(matrix(), hidden_);
  if (masked_->squared_norm() <= 1e-7 * matrix_->squared_norm())
    throw InputError("every entry that is not left out of the fit is zero");
  return *(fitted_ = masked_.get());
}

void Source::drop_matrix() {
  if (matrix_) earlier_passes_ = matrix_->passes;
  fitted_ = nullptr;
  masked_.reset();
  matrix_.reset();
}

SparseRows Source::entries(std::vector<SparseEntry> pattern) {
  sort_entries(pattern);
  SparseRows found(rows.local(), pattern);
  look_up(found);
  return found;
}

std::vector<float> Source::fitted_diagonal() {
  std::vector<float> diagonal = download(entries(diagonal_entries(rows)).values);
  for (const SparseEntry& entry : unknown) {
    if (entry.column == rows.mine().begin + entry.row) diagonal[entry.row] = 0;
  }
  return diagonal;
}

// A matrix that was given whole is known by the lengths of its rows.
std::vector<Exclusion> Source::reasons() {
  std::vector<Exclusion> all;
  for (const double square : download(matrix().row_squares()))
    all.push_back(square > 0 ? Exclusion::none : Exclusion::zero_row);
  return all;
}

double Source::fingerprint() {
  const std::vector<double> squares = download(matrix().row_squares());
  double mixed = 0;
  for (Index i = 0; i < std::ssize(squares); ++i)
    mixed += squares[i] * Random{0, Stream::fingerprint}(rows.mine().begin + i).gaussian(0);
  return comm.sum(mixed);
}

std::unique_ptr<Source> source_of(const Comm& comm, const ArrayFile& file, Storage storage) {
  return std::make_unique<DenseSource>(comm, file, storage);
}

std::unique_ptr<Source> source_of(const Comm& comm, const SparseFile& file) {
  return std::make_unique<SparseSource>(comm, file);
}

std::vector<SparseEntry> diagonal_entries(const Partition& rows) {
  std::vector<SparseEntry> entries(rows.local());
  for (int row = 0; row < rows.local(); ++row)
    entries[row] = {row, static_cast<int>(rows.mine().begin + row), 0};
  return entries;
}

}  // namespace symnmf
