#pragma once

// The entries of S that a sampled solve reads. All calls are collective.

#include <optional>

#include "src/analysis/placing.hpp"
#include "symnmf/analysis/factorize.hpp"
#include "symnmf/matrix/dependence.hpp"

namespace symnmf {

/// What one pass tells of this rank's instruments, from their dependences C on the landmarks.
struct Reach {
  Array<float> products;  ///< C·basis
  Array<double> squares;  ///< of the rows of C
  std::vector<Exclusion> reasons;
  /// Only of a series.
  std::vector<History> histories;
  std::optional<Placing> placing;
};

/// Some instruments, as a small problem of their own that is sharded over all ranks.
class Landmarks {
 public:
  virtual ~Landmarks() = default;
  /// `basis` has a row for every landmark, and `labels` are this rank's share of theirs. Without
  /// them, nothing is placed by its returns.
  virtual Reach reach(In basis, const std::vector<int>* labels) const = 0;
  /// Makes more passes, until the clusters' centres are those of all their members.
  virtual void refine(Reach& /*reach*/) const {}
  /// S among any instruments, whole on every rank. Their indices do not fall.
  virtual Array<float> among(const std::vector<Index>& chosen) const = 0;

  std::vector<Index> instruments;  ///< in rising order
  std::unique_ptr<Dependence> dependence;
  std::unique_ptr<Operator> matrix;  ///< which `context.rebuild` replaces
  FactorContext context;
};

/// Where landmarks come from. Whatever it is made of must outlive it and them.
struct Sampler {
  const Comm& comm;
  Partition rows;
  std::function<std::unique_ptr<Landmarks>(std::vector<Index>)> choose;
};

/// `outline` is from outline_of(), or from standardise() if Z is at hand.
Sampler sampler_of(const Comm& comm, const Series& series, Range time,
                   const MeasureOptions& options, const Standardised& outline);
Sampler sampler_of(const Comm& comm, const ArrayFile& file);

}  // namespace symnmf
