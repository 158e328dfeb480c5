#pragma once

// What `risk` writes beside its clusters. Each returns its fields of the summary.

#include "src/risk/backtest.hpp"
#include "src/tasks/results/cluster_findings.hpp"

namespace symnmf {

/// The series and the model must outlive the findings.
Json add_model(const Series& series, const RiskModel& model, Findings& findings);
Json add_backtest(const Series& series, const std::vector<BacktestDay>& days, double level,
                  Findings& findings);

}  // namespace symnmf
