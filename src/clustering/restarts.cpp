#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "kernels/dense/elementwise.hpp"
#include "src/clustering/labels/agreement.hpp"
#include "src/clustering/sketch.hpp"
#include "src/clustering/steps.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/io/output/message.hpp"
#include "src/matrix/grouped.hpp"
#include "src/matrix/plan.hpp"
#include "src/solvers/methods.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

void expose_history(Archive& archive, const std::string& name, std::vector<Step>& history) {
  std::vector<double> flat;
  for (const Step& step : history)
    flat.insert(flat.end(), {step.iterations, step.passes, step.error, step.residual, step.share});
  archive.numbers(name, flat);
  history.clear();
  for (std::size_t at = 0; at + 4 < flat.size(); at += 5)
    history.push_back({flat[at], flat[at + 1], flat[at + 2], flat[at + 3], flat[at + 4]});
}

/// A finished run, with H in the operator's units.
struct Run {
  Array<float> loadings;
  double error = 1;
  bool converged = false;
  Index iterations = 0;
  std::vector<double> probe_values;
  std::vector<double> eigenvalues;
  std::vector<Step> history;

  void expose(Archive& archive) {
    archive.tall("loadings", loadings);
    archive.scalars("state", error, converged, iterations);
    archive.numbers("probe", probe_values);
    archive.numbers("eigenvalues", eigenvalues);
    expose_history(archive, "history", history);
  }
};

/// The runs of one factorization, in a form that a checkpoint can hold between any two steps.
class Search {
 public:
  Search(Operator& s, const FitSettings& options, std::vector<Exclusion> reasons,
         SeriesSource* series = nullptr)
      : s_(s),
        comm_(s.comm()),
        options_(options),
        reasons_(std::move(reasons)),
        series_(series),
        run_labels_("labels of each run", s.rows().local(), options.restarts) {
    std::vector<bool> in_use(s.rows().local(), true);
    for (std::size_t i = 0; i < reasons_.size(); ++i) in_use[i] = reasons_[i] == Exclusion::none;
    s.key_rows(in_use);
    result_.rank.k = options.k > 0 ? options.k : options.initial.cols;
    require_rank_within(result_.rank.k, s.rows().n);
    if (options.initial.cols > 0 && options.initial.cols != result_.rank.k) {
      throw InputError(phrase("the start has {} columns, but <--k> is {}", options.initial.cols,
                              result_.rank.k));
    }
  }

  Factorization run(const std::function<void()>& other_pause) {
    const Checkpoint* checkpoint = options_.checkpoint;
    const auto between = [&] {
      passes_ = s_.passes;
      checkpoint == nullptr&& other_pause ? other_pause() : pause();
    };
    if (checkpoint != nullptr &&
        checkpoint->restore([this](Archive& archive) { expose(archive); })) {
      s_.passes = passes_;
      review_stored_rank();
    }
    // The first run may have to choose the rank for the others.
    if (run_ < options_.restarts && (method_ || result_.rank.k == 0)) keep(solve(between));
    GroupedOperator grouped(s_, options_.restarts - run_);
    while (run_ < options_.restarts) {
      if (grouped.groups().count() == 1) {
        keep(solve(between));
      } else {
        run_side_by_side(grouped);
        between();
      }
    }
    passes_ = s_.passes;
    return finish();
  }

  /// After run(), this no longer needs the operator.
  void pause() {
    if (options_.checkpoint != nullptr)
      options_.checkpoint->save_if_asked([this](Archive& archive) { expose(archive); });
  }

 private:
  SolverOptions run_options() const {
    SolverOptions options = options_.solver;
    options.seed += static_cast<std::uint64_t>(run_) << 32U;
    return options;
  }

  Run solve(const std::function<void()>& between) {
    if (!method_) start_run();
    between();
    drive(*method_, s_, run_options(), first_pass_, history_, between);
    const std::unique_ptr<Method> done = std::move(method_);
    std::vector<double> eigenvalues = done->eigenvalues();
    return {std::move(done->loadings),  done->error,   done->converged,
            done->iterations,           probe_values_, std::move(eigenvalues),
            std::exchange(history_, {})};
  }

  void run_side_by_side(GroupedOperator& grouped) {
    const RankGroups& groups = grouped.groups();
    const Array<float> initial = run_ == 0 && options_.initial.cols > 0
                                     ? groups.regroup(s_.rows().n, clone(options_.initial))
                                     : Array<float>();
    const std::vector<Exclusion> reasons = grouped.own_rows(reasons_);
    const FitSettings options{.k = result_.rank.k, .solver = options_.solver, .initial = initial};
    const auto solve_one = [&](Index run) {
      Search search(grouped.s(), options, reasons);
      search.run_ = run;
      MessageWriter writer(groups.own());
      search.solve([] {}).expose(writer);
      return writer.message;
    };
    const Range runs{run_, std::min(run_ + groups.count(), options_.restarts)};
    for (const std::vector<double>& message : grouped.share(runs, solve_one)) {
      MessageReader reader(s_.rows(), message);
      Run run;
      run.expose(reader);
      keep(std::move(run));
    }
  }

  /// A rank that an earlier release chose has no levels, and its work stands only if the rank does.
  void review_stored_rank() {
    if (result_.rank.rule == RankRule::given || !result_.rank.levels.empty()) return;
    Subspace probe(s_);
    const RankChoice stored =
        std::exchange(result_.rank, choose_rank(s_, probe, series_, options_.solver.seed));
    if (stored.k == result_.rank.k) return;
    note(fmt::format("the checkpoint's k = {} came from an earlier rule, so the solve starts again",
                     stored.k));
    run_ = 0;
    method_.reset();
    history_.clear();
    result_.restart_errors.clear();
  }

  /// Where the noise is close under the signal, as in a graph, two passes do not separate them, and
  /// a start that misses a weak cluster ends in a local minimum. Where passes cost little, the
  /// first run starts from the eigenvectors themselves, and so does not depend on the seed.
  void sharpen(Subspace& probe, Index k) const {
    struct Effort {
      double residual;
      Index passes;
    };
    constexpr Effort on_a_graph{0.05, 20};
    constexpr Effort when_small{0.01, 12};
    constexpr Effort otherwise{0.25, 3};
    constexpr double small_pass = 2000;  // multiply-adds for each entry of a column
    const std::optional<Index> limit = options_.solver.max_passes;
    const bool is_small = k < many_clusters && run_ == 0 && !limit && s_.pass_cost() <= small_pass;
    const Effort effort = s_.cheap_passes() ? on_a_graph : is_small ? when_small : otherwise;
    // Two thirds of a given limit are left to the solver.
    probe.converge(k, effort.residual,
                   limit ? std::min(*limit / 3 - 1, effort.passes) : effort.passes);
  }

  void start_run() {
    RankChoice& rank = result_.rank;
    const std::uint64_t seed = run_options().seed;
    first_pass_ = s_.passes;
    Subspace probe(s_);
    const Index sketched = run_ == 0 ? options_.sketch.cols : 0;
    if (sketched > 0) probe_by_sketch(s_, options_.sketch, seed, probe);
    Array<float> initial;
    if (rank.k == 0) {
      if (sketched > 0) {
        SketchedRank found = choose_rank_after_sketch(s_, probe, sketched, series_, run_options());
        rank = std::move(found.rank);
        initial = std::move(found.start);
      } else {
        rank = choose_rank(s_, probe, series_, seed);
      }
      if (rank.k > typical_rank)
        require_memory(comm_, solver_bytes(s_.rows().block(), rank.k),
                       fmt::format("solving at k = {}", rank.k));
    }
    const bool start_is_probed = rank.k == sketched && initial.cols > 0;
    if (!start_is_probed) initial = {};
    const bool refines = traits_of(options_.solver.solver).refines_probe;
    if (refines && run_ == 0 && options_.goes_on()) {
      probe.expand(options_.initial);
    } else {
      if (probe.width() < rank.k + oversampling / 2)
        probe.probe(rank.k + oversampling - probe.width(), seed);
      if (refines) sharpen(probe, rank.k);
    }
    probe_values_ = probe.ritz().values;
    if (!rank.spectrum.empty() && std::ssize(rank.spectrum) < rank.k + oversampling / 2) {
      rank.spectrum = probe_values_;
      for (double& value : rank.spectrum) value /= s_.unit();
    }
    if (run_ == 0 && options_.initial.cols > 0) {
      initial = clone(options_.initial);
      scale(static_cast<float>(std::sqrt(s_.unit())), initial, initial);
    }
    method_ = make_method(s_, rank.k, run_options());
    method_->near_the_end = options_.goes_on() || options_.stays_near_start;
    method_->start_is_probed = start_is_probed;
    method_->start(std::move(probe), initial);
  }

  void keep(Run run) {
    const double objective = penalised(run.error, run.loadings);
    result_.restart_errors.push_back(run.error);
    if (options_.restarts > 1) {
      const std::vector<int> labels = label_loadings(comm_, clone(run.loadings), reasons_).labels;
      copy(upload("labels", std::vector<float>(labels.begin(), labels.end())),
           run_labels_.columns({run_, run_ + 1}));
    }
    if (run_++ > 0 && objective >= best_objective_) return;
    best_objective_ = objective;
    best_ = std::move(run.loadings);
    result_.error = run.error;
    result_.converged = run.converged;
    result_.iterations = run.iterations;
    result_.gap = spectral_gap(run.probe_values, result_.rank.k);
    result_.eigenvalues = run.eigenvalues.empty() ? run.probe_values : run.eigenvalues;
    result_.history = run.history;
  }

  /// The objective, on the scale of the relative error.
  double penalised(double error, In h) const {
    const double added = penalty_of(comm_, in_units_of(s_, options_.solver.penalty), h);
    return added == 0 ? error : error + 4 * added / s_.squared_norm();
  }

  /// Leaves the state as it is, for a checkpoint to hold.
  Factorization finish() const {
    Factorization fit{.clustering = {.loadings = clone(best_)},
                      .rank = result_.rank,
                      .error = result_.error,
                      .converged = result_.converged,
                      .iterations = result_.iterations,
                      .gap = result_.gap,
                      .eigenvalues = result_.eigenvalues,
                      .history = result_.history,
                      .restart_errors = result_.restart_errors};
    const Out h = fit.clustering.loadings;
    scale(static_cast<float>(1 / std::sqrt(s_.unit())), h, h);
    for (double& value : fit.eigenvalues) value /= s_.unit();
    if (options_.restarts == 1) return fit;
    const std::vector<int> kept = label_loadings(comm_, clone(h), reasons_).labels;
    for (Index run = 0; run < options_.restarts; ++run) {
      const std::vector<float> labels = download(clone(run_labels_.columns({run, run + 1})));
      fit.restart_agreement.push_back(
          adjusted_rand_index(contingency(comm_, {labels.begin(), labels.end()}, kept)));
    }
    return fit;
  }

  void expose(Archive& archive) {
    RankChoice& rank = result_.rank;
    archive.scalars("/search/state", run_, first_pass_, passes_, best_objective_, result_.error,
                    result_.converged, result_.iterations, result_.gap);
    archive.scalars("/search/rank", rank.k, rank.rule, rank.gap_rank, rank.gap, rank.runner_up,
                    rank.runner_up_gap, rank.noise_edge);
    std::vector<double> levels(rank.levels.begin(), rank.levels.end());
    archive.numbers("/search/levels", levels);
    rank.levels.assign(levels.begin(), levels.end());
    if (!levels.empty()) rank.spectral_k = rank.k;
    archive.numbers("/search/spectrum", rank.spectrum);
    archive.numbers("/search/probe", probe_values_);
    archive.numbers("/search/eigenvalues", result_.eigenvalues);
    archive.numbers("/search/errors", result_.restart_errors);
    archive.tall("/search/best", best_);
    archive.tall("/search/labels", run_labels_);
    expose_history(archive, "/search/best_history", result_.history);
    expose_history(archive, "/search/history", history_);
    std::vector<double> between_runs(method_ ? 0 : 1);
    archive.numbers("/search/between_runs", between_runs);
    if (run_ == options_.restarts || !between_runs.empty()) return;
    if (!method_) method_ = make_method(s_, rank.k, run_options());
    method_->expose(archive);
  }

  Operator& s_;
  const Comm& comm_;
  FitSettings options_;
  std::vector<Exclusion> reasons_;
  SeriesSource* series_;  ///< of S, if it has one, to choose the rank by
  Factorization result_;
  Array<float> best_;
  double best_objective_ = 0;
  Array<float> run_labels_;

  Index run_ = 0;
  double first_pass_ = 0;
  double passes_ = 0;
  std::unique_ptr<Method> method_;
  std::vector<double> probe_values_;
  std::vector<Step> history_;
};

}  // namespace

Factorization search_loadings(Operator& s, const FitSettings& settings,
                              const std::vector<Exclusion>& reasons,
                              const std::function<void()>& pause) {
  return Search(s, settings, reasons).run(pause);
}

Searched search_and_hold(Source& source, const FitSettings& settings) {
  const auto search =
      std::make_shared<Search>(source.fitted_part(), settings, source.reasons(), source.series());
  return {search->run({}), [search] { search->pause(); }};
}

}  // namespace symnmf
