#pragma once

#include <limits>
#include <vector>

#include "kernels/runtime/passes.hpp"
#include "src/comm/comm.hpp"

namespace symnmf {

/// Some columns of S, as ranges in rising order. By default, all of them.
struct ColumnSample {
  std::vector<Range> ranges;
  double share = 1;

  /// The chosen parts of `columns`.
  std::vector<Range> within(Range columns) const;
  /// Each range starts earlier, at a multiple of `step` from `origin`. That adds nothing to a
  /// product, since x is zero outside the sample.
  ColumnSample widened(Index step, Index origin = 0) const;
};

/// All that a solver sees of a symmetric matrix. Every member that is not const is collective.
///
/// It stands for unit()·S, where unit() is a power of 4 that brings the largest entry near 1, so
/// that no solver depends on the scale of S. H is then √unit() times its true size.
class Operator {
 public:
  Operator(const Comm& comm, const Partition& rows) : comm_(comm), rows_(rows) {}
  virtual ~Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;

  const Comm& comm() const { return comm_; }
  const Partition& rows() const { return rows_; }
  double unit() const { return unit_; }
  double largest_entry() const { return largest_entry_; }

  /// y = S·x for row-sharded blocks. With a sample, x must be zero in the rows outside it.
  void apply(In x, Out y, const ColumnSample& sample = {});
  /// y = S·Ω for the seed's random Ω, which is the same for every operator of this size.
  void apply_random(std::uint64_t seed, Out y);
  /// Keys random rows on their place among those `in_use` (this rank's), so that an instrument with
  /// no data changes nothing for the others.
  void key_rows(const std::vector<bool>& in_use);
  /// Calls visit(local rows, the key of the first) for each run of consecutive keys.
  void for_keyed_rows(const std::function<void(Range, Index)>& visit) const;
  /// ‖S‖²
  double squared_norm();
  /// The squared length of each of this rank's rows of the true S.
  View<const double> row_squares();

  /// Entries that are left out of the fit count as zero in S. This subtracts (M∘HHᵀ)·H from
  /// `gradient`, with M their pattern, and returns this rank's share of ‖M∘HHᵀ‖².
  virtual double discount_hidden(In /*h*/, Out /*gradient*/) { return 0; }
  /// False promises that discount_hidden() does nothing.
  virtual bool may_hide_entries() const { return true; }
  /// Whether a pass costs about as little as a step on the solver's model.
  virtual bool cheap_passes() const { return false; }
  /// The multiply-adds of a pass for each entry of x, where S is in memory.
  virtual double pass_cost() const { return std::numeric_limits<double>::infinity(); }

  /// Products so far, each sampled one counting as its share.
  double passes = 0;
  bool has_diagonal = true;  ///< false for a sparse graph without loops

 protected:
  /// y = S·x, for the true S.
  virtual void product(In x, Out y, const ColumnSample& sample) = 0;
  /// What a whole product with so many columns takes of a rank. An operator that only passes the
  /// work on to another has none.
  virtual PassWork work_of_pass(Index /*cols*/) const { return {}; }
  /// The same for an x of sparse signs, which some operators can do for less.
  virtual void sparse_product(In x, Out y) { product(x, y, {}); }
  virtual Array<double> compute_row_squares() = 0;
  virtual double compute_squared_norm();
  void set_largest_entry(double size);

 private:
  void finish_pass(Out y, double share);
  const Comm& comm_;
  Partition rows_;
  std::vector<std::pair<Range, Index>> keyed_{{{0, rows_.local()}, rows_.mine().begin}};
  Index rows_in_use_ = rows_.n;
  double unit_ = 1;
  double largest_entry_ = 1;
  double squared_norm_ = -1;
  bool has_row_squares_ = false;
  Array<double> row_squares_;
};

}  // namespace symnmf
