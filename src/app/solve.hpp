#pragma once

// What `cluster` and `factor` share, once there is an operator.

#include "src/app/job.hpp"
#include "symnmf/analysis/cross_validation.hpp"
#include "symnmf/analysis/regression.hpp"
#include "symnmf/matrix/plan.hpp"

namespace symnmf::app {

struct Problem {
  Partition rows;
  std::vector<std::string> names;
  /// This rank's known groups, if there are any.
  std::optional<std::vector<int>> truth;
  std::vector<std::string> sectors;  ///< their names, if --truth gave them
  Array<float> initial;
  std::vector<SparseEntry> unknown;

  /// Only where S is made from a series.
  const Series* series = nullptr;
  Standardised* standardised = nullptr;
  std::vector<History> histories;

  Storage storage = Storage::rows;
  std::unique_ptr<Dependence> dependence;
  std::unique_ptr<Operator> matrix;
  FactorContext context;  ///< what a series adds
  PhaseSeconds seconds;
};

struct Solution {
  Factorization fit;
  Index passes = 0;
  ValidationCurve curve;
  std::vector<TreeNode> tree;
  Factors factors;  ///< the clusters' returns, if there is a series to take them from
};

/// Checks --k, and reads --truth, --init and --unknown-pairs, before any long work.
void read_side_files(const Job& job, Problem& problem);
/// Chooses the storage mode, and says what it chose.
Storage plan_storage(const Job& job, Workload work);
/// Makes the dependence and the operator from `problem.standardised`, in place of any before.
void build_matrix(const Comm& comm, Problem& problem, OutputSet& outputs);
Solution solve(const Job& job, Problem& problem, OutputSet& outputs);
void write_results(const Job& job, const Problem& problem, const Solution& solution,
                   OutputSet& outputs);

/// Throws unless at least two instruments are left.
void require_instruments(const Job& job, const Series& series, const Standardised& standardised);

/// Past this, a table of loadings would take longer to write than to find; result.h5 has the
/// numbers.
constexpr Index most_rows_as_text = 200'000;
/// labels.csv, from each rank's own rows.
void write_labels(OutputSet& outputs, const Partition& rows, const std::vector<std::string>& names,
                  const std::vector<int>& labels, const std::vector<float>& margins);
/// members.csv. Warns of flagged instruments, and returns how many have each flag.
Json write_members(const Comm& comm, const Problem& problem, const Clustering& clustering,
                   OutputSet& outputs);
void write_splits(OutputSet& outputs, const Series& series);
/// A CSV with a row for each instrument: its name, then its row of `values`. NaN is left blank.
void write_rows(OutputSet& outputs, const std::string& file, const Partition& rows,
                const std::vector<std::string>& names, const std::vector<std::string>& headings,
                In values);
/// PREFIX0, PREFIX1 and so on.
std::vector<std::string> numbered(const std::string& prefix, Index count);

}  // namespace symnmf::app
