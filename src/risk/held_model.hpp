#pragma once

#include "src/risk/risk_model.hpp"

namespace symnmf {

/// The part of a model that some portfolios hold: those of this rank's instruments.
struct HeldModel : FactorModel {
  /// Fills in `returns`, `present` and `last_days` from the residuals, which have NaN for a gap.
  void take_residuals(Array<float> residuals);
  /// 0 for a model of a release that stored no returns.
  Index days() const { return factors.returns.rows; }

  std::vector<int> labels;
  Index k = 0;
  ReturnType return_type = ReturnType::simple;
  bool keeps_gap_moves = false;  ///< the return after a gap holds the move across it
  Array<float> returns;          ///< in which a gap counts as what the model fits to that day
  Array<float> present;          ///< 0 for such a gap, and else 1
  std::vector<Index> last_days;  ///< with a return, or -1
};

/// Of these local rows. Does not communicate.
HeldModel held_part(const Series& series, const RiskModel& model, const Clustering& clustering,
                    const std::vector<Index>& rows);

}  // namespace symnmf
