#pragma once

// A row-sharded m × n matrix, dense or sparse, held or streamed, as slabs of rows on the device.
// Tall operands have padded(k) columns.

#include <cmath>
#include <optional>

#include "kernels/runtime/passes.hpp"
#include "kernels/sparse/bands.hpp"
#include "src/io/arrays/matrix_rows.hpp"
#include "src/matrix/plan.hpp"

namespace symnmf {

inline Index padded(Index k) { return round_up(k, band_lanes); }
/// x, and then columns of zeros.
Array<float> padded_copy(In x);

/// Its products take any `entries` of the shape of `values`.
struct Slab {
  Range rows;           ///< among this rank's
  Array<float> values;  ///< one row if it is sparse
  std::optional<SparseBand> band = {};
  Array<float> right = {};  ///< if it has columns, the slab is values·rightᵀ

  /// y = A·x
  void times(In entries, In x, Out y) const;
  /// x += Aᵀ·y
  void add_transposed(In entries, In y, Out x) const;
  /// W·Hᵀ at the places of `values`.
  void sample(In w, In h, Out entries) const;
};

/// Of all ranks' rows.
struct EntryFacts {
  double observed = 0;  ///< zeros that are implied among them
  double stored_missing = 0;
  double nonzeros = 0;
  double sum = 0;
  double squares = 0;
  double log_sum = 0;    ///< over the positive entries, if details are asked for
  double fractions = 0;  ///< entries that are not whole numbers, likewise

  /// Of the positive entries.
  double geometric_mean() const { return std::exp(log_sum / nonzeros); }
};

struct RectangleOptions {
  Index k = 1;  ///< that the layout is tuned for
  bool stream = false;
  bool with_details = false;  ///< the facts that take longest to find
};

/// Every member is collective.
class Rectangle {
 public:
  /// Reads the source once. It may give fewer rows than it is asked for.
  Rectangle(const Comm& communicator, RowSource source, RectangleOptions options);
  /// Of this rank's dense rows or, given a whole `right` with orthonormal columns, of dense·rightᵀ.
  /// Of the facts, it has only the squares.
  Rectangle(const Comm& communicator, Array<float> dense, Array<float> right = {});

  /// `visit` must not communicate. A streamed slab is read while the one before is visited.
  void for_slabs(const std::function<void(const Slab&)>& visit) const;
  /// What so many products of the whole matrix, each with `width` columns, take of this rank.
  PassWork work_of_products(int count, Index width) const;
  /// This rank's rows of A·x, for a whole x.
  void times(In x, Out y) const;
  /// The whole of Aᵀ·y, on every rank.
  void transposed_times(In y, Out x) const;

  /// Whether entries that are not stored are missing.
  bool sparse_with_gaps() const { return source_.sparse && source_.zeros_missing; }

  const Comm& comm;
  Index local = 0;
  Index cols = 0;
  bool zeros_implied = false;
  bool factored = false;  ///< it has products, but no entries to sample
  EntryFacts facts;
  std::vector<double> row_squares;  ///< of this rank's rows

 private:
  void read_slabs(const std::function<void(const HostRows&)>& look,
                  const std::function<void(Slab)>& take) const;

  RowSource source_;
  RectangleOptions options_;
  std::vector<Slab> held_;
};

/// Of a slab, unless its 96 rows have more.
double slab_entries(bool gpu);

// The memory and time of `nmf` and `svd`.

struct RectangleWork {
  Index rows = 0;
  Index cols = 0;
  double stored = 0;  ///< entries of a sparse matrix, or 0 for a dense one
  Index k = 1;
  bool weighted = false;  ///< each row and column has a Gram matrix of its own
  Index passes = 100;
};

/// Held, and then streamed.
std::vector<Estimate> estimate_rectangle(const RectangleWork& work, const Machine& machine);
/// Throws, saying how much is needed, if the mode does not apply or does not fit.
Estimate choose_for_rectangle(Storage asked, const RectangleWork& work, const Machine& machine);

}  // namespace symnmf
