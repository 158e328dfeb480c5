#pragma once

#include "src/tasks/option.hpp"
#include "symnmf/symnmf.hpp"

namespace symnmf {

struct InfoTask {};

/// Each adds the rows of its options. Stored work is known by the order of those that shape it.
void add_rows(OptionTable& table, ClusterTask& task);
void add_rows(OptionTable& table, FactorTask& task);
void add_rows(OptionTable& table, MonitorTask& task);
void add_rows(OptionTable& table, RiskTask& task);
void add_rows(OptionTable& table, AssignTask& task);
void add_rows(OptionTable& table, PcaTask& task);
void add_rows(OptionTable& table, NmfTask& task);
void add_rows(OptionTable& table, SvdTask& task);
void add_rows(OptionTable& table, RegressTask& task);
void add_rows(OptionTable& table, MatrixTask& task);
void add_rows(OptionTable& table, GenerateTask& task);
void add_rows(OptionTable& table, PlanTask& task);
inline void add_rows(OptionTable& /*table*/, InfoTask& /*task*/) {}
void add_rows(OptionTable& table, ContextOptions& options);

}  // namespace symnmf
