#pragma once

// The front door: docs/library.md is its manual.
//
// Every rank of a context makes the same calls with the same options. Bad input, or a file that
// cannot be read or written, throws the same InputError on all of them, and the context stays
// usable. Calls from several threads run one after another.

#include <mpi.h>

#include <functional>
#include <memory>

#include "symnmf/result.hpp"
#include "symnmf/tasks.hpp"

namespace symnmf {

enum class Resource { automatic, cpu, gpu };
constexpr auto names_of(Resource) { return std::array{"auto", "cpu", "gpu"}; }

struct ContextOptions {
  Resource resource = Resource::automatic;  ///< an error, if this build is of the other kind
  Engine engine = Engine::automatic;
  Precision precision = Precision::automatic;
  /// Hears notes, warnings and progress as they come, on rank 0. It must not throw.
  std::function<void(Message, const std::string&)> listener = {};
  bool quiet = false;  ///< the listener hears only warnings
  /// Asked often, on every rank. Once it is true on any, all throw Interrupted; a solve with an
  /// output folder saves a checkpoint first.
  std::function<bool()> stop_requested = {};
  /// If false, a result holds only its summary, so that no rank holds the rows of all.
  bool gather = true;
  /// For each rank. If unset, it is OMP_NUM_THREADS, or else the rank's share of the cores.
  std::optional<int> threads = {};
  /// Wherever a call takes the path of a table, one of these names stands for a table in memory.
  std::map<std::string, HostTable> tables = {};
};

/// The ranks that work together. The first context starts MPI and Kokkos unless the caller has;
/// what it started ends with the process. Making one is collective. With MPI_COMM_NULL, this
/// process works alone and never calls MPI, so it waits for no other that a launcher started.
class Context {
 public:
  explicit Context(MPI_Comm comm = MPI_COMM_SELF, ContextOptions options = {});
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  int rank() const;
  int size() const;

 private:
  friend class Call;
  struct State;
  std::unique_ptr<State> state_;
};

/// Clusters instruments from their prices or returns.
Result cluster(Context& context, const Input& series, const ClusterTask& task = {});
/// Clusters a symmetric matrix, dense or sparse.
Result factor(Context& context, const Input& matrix, const FactorTask& task = {});
/// Clusters rolling windows, or a folder of matrices, and signals structural breaks.
Result monitor(Context& context, const Input& series, const MonitorTask& task = {});
/// Clusters as cluster() does, and builds a factor risk model on the clusters.
Result risk(Context& context, const Input& series, const RiskTask& task = {});
/// The risk of holdings under the result of risk(), without a refit.
Result portfolio(Context& context, const Weights& holdings, const PortfolioTask& task);
/// Places instruments in an earlier run's clusters, without a refit.
Result assign(Context& context, const Input& series, const AssignTask& task);
Result pca(Context& context, const Input& series, const PcaTask& task);
/// A ≈ W·diag(d)·H, all non-negative, for a matrix of any shape, dense or sparse.
Result nmf(Context& context, const Input& matrix, const NmfTask& task);
/// The leading singular triplets of such a matrix.
Result svd(Context& context, const Input& matrix, const SvdTask& task);
/// Exposures to factors and, if those come from `cluster`, clusters for new instruments.
Result regress(Context& context, const Input& series, const RegressTask& task);
/// The dependence matrix, as "/S".
Result matrix(Context& context, const Input& series, const MatrixTask& task = {});
/// Planted returns, as "/returns", with a row an instrument.
Result generate(Context& context, const GenerateTask& task = {});
/// The memory and time of each storage mode, in the summary. The input may be empty.
Result plan(Context& context, const Input& series, const PlanTask& task = {});
/// Ranks, devices and library versions, in the summary.
Result info(Context& context);

}  // namespace symnmf
