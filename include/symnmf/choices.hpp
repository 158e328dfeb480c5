#pragma once

// What a caller chooses of measures, storage, solvers and kernels. docs/methods.md has the methods.
// The comment beside a std::optional says what applies while it is unset.

#include <cstdint>
#include <limits>
#include <optional>

#include "symnmf/types.hpp"

namespace symnmf {

/// `difference` is the change in level, for yields, spreads and back-adjusted futures.
enum class ReturnType { simple, log, difference };
constexpr auto names_of(ReturnType) { return std::array{"simple", "log", "difference"}; }

/// The function f in S = f(ZZᵀ). It is entrywise, but for `neighbours`, which keeps each row's
/// largest.
enum class Transform { positive, absolute, squared, identity, neighbours };
constexpr auto names_of(Transform) {
  return std::array{"positive", "absolute", "squared", "signed", "neighbours"};
}

#define SYMNMF_ENUMERATOR(name) name,
#define SYMNMF_WORD(name) #name,

/// A measure is a line here, and a file in src/series/measures/ that defines NAME_measure.
// clang-format off
#define SYMNMF_MEASURES(MEASURE) \
  MEASURE(spearman)              \
  MEASURE(pearson)               \
  MEASURE(tpdm)                  \
  MEASURE(losses)
// clang-format on
enum class Measure { SYMNMF_MEASURES(SYMNMF_ENUMERATOR) };
constexpr auto names_of(Measure) { return std::array{SYMNMF_MEASURES(SYMNMF_WORD)}; }

enum class Market { remove, keep };
constexpr auto names_of(Market) { return std::array{"remove", "keep"}; }

/// Whether a TPDM brings losses to a common scale by their ranks, or takes them as they are.
enum class TailMargins { ranks, raw };
constexpr auto names_of(TailMargins) { return std::array{"ranks", "raw"}; }

struct MeasureOptions {
  Measure measure = Measure::spearman;
  Market market = Market::remove;
  Transform transform = Transform::positive;
  double tail_index = 2;
  double tail_fraction = 0.10;
  TailMargins tail_margins = TailMargins::ranks;
  Index neighbours = 10;  ///< the r-th nearest weighs exp(−r / this), up to four times as many
};

/// The published stream, and the published benchmarks for correlation and for tail dependence.
enum class Model { sectors, mixing, mixing_tail };
constexpr auto names_of(Model) { return std::array{"sectors", "mixing", "mixing-tail"}; }

struct PlantedOptions {
  Index instruments = 2000;
  Model model = Model::sectors;
  Index groups = 24;
  std::optional<Index> observations = {};  ///< 2,000 for sectors, 40,000 for mixing
  std::uint64_t seed = 0;

  Index length() const { return observations.value_or(model == Model::sectors ? 2000 : 40'000); }
};

enum class Storage { automatic, rows, packed, gram, recompute, stream, sparse, sampled };
constexpr auto names_of(Storage) {
  return std::array{"auto", "rows", "packed", "gram", "recompute", "stream", "sparse", "sampled"};
}

/// Adds l1·ΣH + ½·l2·‖H‖² to the objective, and keeps H ≤ upper_bound.
struct Penalty {
  double l1 = 0;
  double l2 = 0;
  double upper_bound = std::numeric_limits<double>::infinity();
};

/// The losses of a rectangular NMF. `nb` is the negative binomial and `gp` the generalised Poisson.
enum class Loss { mse, kl, huber, mae, gamma, inverse_gaussian, tweedie, nb, gp };
constexpr auto names_of(Loss) {
  return std::array{"mse",     "kl", "huber", "mae", "gamma", "inverse-gaussian",
                    "tweedie", "nb", "gp"};
}

/// Of one side of a rectangular NMF. docs/nmf.md has the formulas.
struct FactorPenalty {
  double l1 = 0;
  double l2 = 0;
  double l21 = 0;
  double angular = 0;
  double graph_weight = 1;
  double upper_bound = std::numeric_limits<double>::infinity();
};

/// A solver is a line here, and a file in src/solvers/ that defines NAME_solver.
// clang-format off
#define SYMNMF_SOLVERS(SOLVER) \
  SOLVER(subspace)             \
  SOLVER(adaptgrow)            \
  SOLVER(adagrad)              \
  SOLVER(svrg)                 \
  SOLVER(kmeans)
// clang-format on
enum class Solver { SYMNMF_SOLVERS(SYMNMF_ENUMERATOR) };
constexpr auto names_of(Solver) { return std::array{SYMNMF_SOLVERS(SYMNMF_WORD)}; }
#undef SYMNMF_ENUMERATOR
#undef SYMNMF_WORD

struct SolverOptions {
  Solver solver = Solver::subspace;
  std::uint64_t seed = 0;
  double tolerance = 1e-4;
  std::optional<Index> max_passes =
      {};  ///< 100 with the subspace solver, and no limit with the others
  Index max_iterations = 2000;
  Penalty penalty;
  std::optional<double> learning_rate = {};  ///< half the mean of the start
  std::optional<double> share = {};  ///< φ is 0.5 in svrg, and is chosen by γ in adaptgrow
  double gap_threshold = 5;
  Index crossover = 100'000;  ///< up to this n, adaptgrow starts at φ = 1 whatever the gap
};

struct HierarchyOptions {
  Index min_size = 5;           ///< of either side of a split
  double min_separation = 0.1;  ///< 1 − mean dependence across a split / mean within its sides
  std::optional<Index> max_leaves = {};  ///< as many as those allow, up to 1,024
};

/// Minimises ‖y − b − Fw‖²/(2T) + α·ρ‖w‖₁ + ½α(1 − ρ)‖w‖², with ρ the l1_ratio.
struct ElasticNet {
  double alpha = 0;
  double l1_ratio = 0.5;
  double tolerance = 1e-10;  ///< on a sweep's largest change, over the largest exposure
  Index max_sweeps = 100'000;
  bool shuffle = false;  ///< each sweep takes the factors in a new order
  std::uint64_t seed = 0;
};

/// What runs matrix products. `team` also selects the device's way of ranking and of applying FP16
/// tiles, so a CPU run with it follows the same code as a GPU.
enum class Engine { automatic, simd, team, cublas };
constexpr auto names_of(Engine) { return std::array{"auto", "simd", "team", "cublas"}; }

/// Of cuBLAS's inputs. `automatic` is FP32, but FP16 for the tiles of `packed` and `recompute`.
enum class Precision { automatic, fp32, tf32 };
constexpr auto names_of(Precision) { return std::array{"auto", "fp32", "tf32"}; }

}  // namespace symnmf
