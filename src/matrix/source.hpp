#pragma once

// Where S comes from: a series and a measure, or a stored matrix. A source builds each part when it
// is first asked for, so an unused one costs nothing. Whatever it is made of must outlive it. All
// calls are collective.

#include <filesystem>
#include <optional>

#include "src/io/hdf5/hdf5.hpp"
#include "src/io/sparse/sparse_file.hpp"
#include "src/matrix/storage.hpp"

namespace symnmf {

class SeriesSource;

class Source {
 public:
  Source(const Comm& communicator, const Partition& partition, Storage mode)
      : comm(communicator), rows(partition), storage(mode) {}
  virtual ~Source() = default;

  /// Does now what comes before a solve, so that it can be timed apart.
  virtual void prepare();
  /// All of S, as exact storage holds it.
  Operator& matrix();
  /// The same without the `unknown` entries.
  Operator& fitted_part();
  bool hides_entries() const { return comm.any(!unknown.empty()); }
  /// Frees both operators. The next ones go on with the count of passes.
  void drop_matrix();
  /// The pattern with the values that S has there.
  SparseRows entries(std::vector<SparseEntry> pattern);
  /// This rank's part of the diagonal, with zero where it is unknown.
  std::vector<float> fitted_diagonal();

  /// Why each of this rank's instruments is left out, if it is.
  virtual std::vector<Exclusion> reasons();
  /// A number that changes with the data, but not with the rank count.
  virtual double fingerprint();
  /// Null unless S is made from returns, or is a dense array.
  virtual SeriesSource* series() { return nullptr; }
  virtual const ArrayFile* array() const { return nullptr; }

  const Comm& comm;
  const Partition rows;
  const Storage storage;
  std::vector<SparseEntry> unknown;  ///< this rank's entries that are left out of the fit

 private:
  virtual std::unique_ptr<Operator> build() = 0;
  virtual void look_up(SparseRows& pattern) = 0;

  std::unique_ptr<Operator> matrix_;
  SparseRows hidden_;
  std::unique_ptr<Operator> masked_;
  Operator* fitted_ = nullptr;  ///< one of the two
  double earlier_passes_ = 0;
};

std::unique_ptr<Source> source_of(const Comm& comm, const ArrayFile& file, Storage storage);
std::unique_ptr<Source> source_of(const Comm& comm, const SparseFile& file);

/// S = f(ZZᵀ), from some days of a series.
class SeriesSource : public Source {
 public:
  /// Streamed storage writes S to `scratch`.
  SeriesSource(const Comm& communicator, const Series& series, Range time,
               const MeasureOptions& options, Storage mode, std::filesystem::path scratch = {});

  /// The same measure and storage, on other days or on all days of other returns.
  SeriesSource of(Range other_days) const;
  SeriesSource of(const Comm& communicator, const Series& other) const;

  const Standardised& z();
  /// Z if it has been made, and else only its market and its joint tail.
  const Standardised& outline();
  /// Takes a Z of these days that was made elsewhere.
  void hold(Standardised given) { z_ = std::move(given); }
  /// Whether Z has been made, and has fewer than two usable instruments.
  bool lacks_instruments() const { return z_ && z_->active < 2; }
  /// Takes this market out of Z instead of its own, which gives another S.
  void replace_market(In market);
  bool market_was_replaced() const { return market_was_replaced_; }

  void prepare() override;
  std::vector<Exclusion> reasons() override { return z().reasons; }
  double fingerprint() override;
  SeriesSource* series() override { return this; }

  const Series& returns;
  const Range days;
  const MeasureOptions measure;
  bool market_is_fixed = false;  ///< where Z is of use after the fit
  bool is_a_sample = false;      ///< of a far larger job, so that its messages matter most

 private:
  SeriesSource(const SeriesSource& recipe, const Comm& communicator, const Series& series,
               Range time);
  std::unique_ptr<Operator> build() override;
  void look_up(SparseRows& pattern) override;

  std::filesystem::path scratch_;
  std::optional<Standardised> z_;
  std::optional<Standardised> outline_;
  bool market_was_replaced_ = false;
  std::unique_ptr<ArrayFile> streamed_;
  SparseRows graph_;
};

/// This rank's entries of the diagonal.
std::vector<SparseEntry> diagonal_entries(const Partition& rows);
/// Writes /S, each rank its own rows: built whole if they fit in memory, else slab by slab.
void write_matrix(const Comm& comm, const Standardised& series, H5Writer& file, bool in_slabs);

}  // namespace symnmf
