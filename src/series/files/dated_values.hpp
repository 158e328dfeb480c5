#pragma once

#include <functional>

#include "src/io/panel.hpp"
#include "src/series/files/survey.hpp"

namespace symnmf {

/// A file's values on the host, in order of time and with NaN for each mark of a gap. Each of the
/// file's times has a slot, which a repeated date shares. The arguments must outlive it.
class DatedValues {
 public:
  using RowVisitor = std::function<void(Index instrument, std::span<const double> by_slot)>;

  DatedValues(const Panel& panel, const Names& names, const std::string& source)
      : panel_(panel), names_(names), source_(source) {}

  /// Gives the slots. It comes first, and again whenever the panel's dates have changed.
  void put_in_order();
  /// The instruments are this rank's. Throws at a value that is infinite or contradicts another.
  void for_rows(Range instruments, const RowVisitor& visit);
  /// Collective.
  Survey survey(const Comm& comm);

  /// Into device memory, in the file's own order. FP32 values travel as they are, through `narrow`.
  void send(Range instruments, View<double> device, Array<float>& narrow) const;
  Index rows_to_fetch(Index most) const;

  Index instruments() const { return panel_.instruments; }
  Index times() const { return times_; }
  const std::vector<Index>& slots() const { return slots_; }
  /// Of the slots, or none if the file has no dates.
  const std::vector<std::int64_t>& dates() const { return dates_; }
  /// Whether send() gives what for_rows() does, in every row that this has visited.
  bool as_stored() const { return in_order_ && !irregular_; }

  bool drops_signs = false;  ///< a minus sign is only a mark
  bool has_crsp_codes = true;

 private:
  void fetch(Range instruments, View<double> host) const;
  void place(double value, Index instrument, Index column, double& slot) const;
  std::string when(Index column) const;

  const Panel& panel_;
  const Names& names_;
  const std::string& source_;
  Index times_ = 0;
  std::vector<Index> slots_;
  std::vector<std::int64_t> dates_;
  bool in_order_ = false;   ///< each time is its own slot
  bool irregular_ = false;  ///< some row of this rank is out of order, or may have marks for gaps
};

}  // namespace symnmf
