// Windows are solved a batch at a time, each by one group of ranks. Every group then learns all the
// results, numbers their clusters in turn, and stores its own windows.

#include <fmt/core.h>

#include <cmath>

#include "kernels/queue.hpp"
#include "src/analysis/sampled.hpp"
#include "src/analysis/watch.hpp"
#include "src/analysis/window_parts.hpp"
#include "src/io/message.hpp"
#include "symnmf/analysis/agreement.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"

namespace symnmf {
namespace {

/// All measures of one window, with clusters in the solver's numbering.
struct Solved {
  std::vector<WindowResult> results;
  std::vector<Array<float>> loadings;  ///< only in the group that solved it
};

/// Cluster c becomes numbers[c]. What concerns the window a width earlier keeps that one's numbers.
void renumber(const std::vector<int>& numbers, WindowResult& result, Out loadings) {
  const auto relabel = [&](std::vector<int>& labels) {
    for (int& label : labels) label = label < 0 ? label : numbers[label];
  };
  relabel(result.labels);
  if (result.changes) relabel(result.changes->firm);
  for (const auto& [name, member] : window_tables) {
    const Small before = result.*member;
    for (Index c = 0; c < before.rows; ++c) {
      for (Index d = 0; d < before.cols; ++d)
        (result.*member)(numbers[c], numbers[d]) = before(c, d);
    }
  }
  if (loadings.cols == 0) return;
  std::vector<int> sources(numbers.size());
  for (int c = 0; c < std::ssize(numbers); ++c) sources[numbers[c]] = c;
  take_columns(clone(loadings), upload("column order", sources), loadings);
}

class Monitor {
 public:
  Monitor(const Comm& comm, WindowSource& source, const MonitorOptions& options)
      : rolling_(dynamic_cast<RollingWindows*>(&source)),
        together_(comm, 1),
        groups_(rolling_ != nullptr ? rolling_->groups() : together_),
        comm_(groups_.own()),
        source_(source),
        options_(options),
        store_(comm_, source, options) {
    timeline_.k = options.factor.k;
    timeline_.results.resize(source.measures.size());
  }

  Watched run() {
    if (options_.resume) groups_.agree([&] { store_.resume(timeline_); });
    const Range missing{finished(), std::ssize(source_.ends)};
    const ReusedArrays reused(std::llround(std::min(memory_per_rank(groups_.all()) / 8, 2e9)));
    Progress progress("windows");
    try {
      if (timeline_.k == 0 && rolling_ != nullptr) groups_.agree([&] { choose_k(); });
      for_pieces(missing, batch_length(), [&](Range batch) {
        if (options_.stop_requested && groups_.all().any(options_.stop_requested()))
          throw Interrupted("stopped by a signal");
        run_batch(batch);
        progress.update(static_cast<double>(batch.end - missing.begin) /
                        static_cast<double>(missing.size()));
      });
    } catch (const Interrupted&) {
      if (options_.store.empty()) throw;
      throw Interrupted(
          fmt::format("stopped by a signal with {} of {} windows stored. Run the same command "
                      "with --resume to continue",
                      stored_to_ > 0 ? stored_to_ : missing.begin, missing.end));
    }
    if (groups_.count() > 1) spread_over_all_ranks();
    return {std::move(timeline_), std::move(store_.revisions)};
  }

 private:
  Index finished() const { return std::ssize(timeline_.results[0]); }

  /// Long enough to even out the windows' costs, and no longer than a width.
  Index batch_length() const {
    const Index groups = groups_.count();
    return groups == 1 ? 1 : std::min<Index>(source_.lag / groups, 32) * groups;
  }

  /// Solves by whichever of the two ways `examine` asks for, and returns the passes with the fit.
  std::pair<Factorization, double> fit_by(
      FactorOptions options, const std::function<void(const WindowSource::Labeller&)>& examine) {
    options.k = timeline_.k;
    Factorization fit{.error = NAN, .converged = true};
    double passes = 0;
    const auto keep = [&](const std::function<Factorization()>& solve) {
      const Stopwatch watch;
      const Hush hush;
      fit = solve();
      timeline_.solve_seconds += watch.seconds();
      if (timeline_.k > 0) return;
      chosen_ = describe(fit.rank);
      timeline_.k = fit.rank.k;
      timeline_.rule = fit.rank.rule;
    };
    if (auto* sampling = dynamic_cast<SamplesWindows*>(&source_)) {
      sampling->cluster_sample = [&](const Sampler& sampler) -> const Clustering& {
        keep([&] {
          Sampled sampled =
              factorize_sampled(sampler, {.factor = options,
                                          .landmarks = options_.landmarks,
                                          .of_a_window = rolling_ != nullptr && timeline_.k > 0});
          passes = static_cast<double>(sampled.sampling.extensions);
          return std::move(sampled.fit);
        });
        return fit.clustering;
      };
    }
    examine([&](Operator& s, const FactorContext& context) {
      keep([&] { return factorize(s, options, context); });
      passes = s.passes;
      return fit.clustering.labels;
    });
    return {std::move(fit), passes};
  }

  /// By the default solver and seed, so that k is a fact of the data.
  void choose_k() {
    std::string stretch;
    fit_by({}, [&](const auto& label) { stretch = rolling_->examine_for_rank(label); });
    note(fmt::format("on {}: {}", stretch, std::exchange(chosen_, {})));
  }

  Solved solve(Index window) {
    Solved solved;
    for (Index m = 0; m < std::ssize(source_.measures); ++m) {
      WindowResult& result = solved.results.emplace_back();
      Array<float>& loadings = solved.loadings.emplace_back();
      auto [fit, passes] = fit_by(options_.factor, [&](const auto& label) {
        source_.examine(window, m, label, timeline_.k, result);
      });
      result.error = fit.error;
      result.passes = passes;
      result.converged = fit.converged;
      if (options_.keep_loadings) loadings = std::move(fit.clustering.loadings);
      if (!chosen_.empty()) note("first window: " + std::exchange(chosen_, {}));
      if (options_.keep_loadings && loadings.cols == 0)
        loadings = Array<float>("no loadings", source_.rows.local(), timeline_.k);
    }
    for (Index m = 0; m < std::ssize(source_.measures) && rolling_ != nullptr; ++m)
      rolling_->find_changes(window, m, a_width_before(window, m), timeline_.k, solved.results[m]);
    return solved;
  }

  const WindowResult* a_width_before(Index window, Index measure) const {
    return window < source_.lag ? nullptr : &timeline_.results[measure][window - source_.lag];
  }

  std::vector<double> pack(Solved& solved) const {
    MessageWriter writer(comm_);
    const auto numbers = [&](const char* name, std::vector<double>& values, Index) {
      writer.numbers(name, values);
    };
    const auto of_rows = [&](const char* name, const std::vector<int>& local) {
      std::vector<double> all = comm_.join(std::vector<double>(local.begin(), local.end()));
      writer.numbers(name, all);
    };
    for (WindowResult& result : solved.results) visit_parts(result, timeline_.k, of_rows, numbers);
    return writer.message;
  }

  Solved unpack(const std::vector<double>& message) const {
    MessageReader reader(source_.rows, message);
    const auto numbers = [&](const char* name, std::vector<double>& values, Index) {
      reader.numbers(name, values);
    };
    const auto of_rows = [&](const char* name, std::vector<int>& local) {
      std::vector<double> all;
      reader.numbers(name, all);
      local.assign(all.begin() + source_.rows.mine().begin, all.begin() + source_.rows.mine().end);
    };
    Solved solved;
    solved.loadings.resize(source_.measures.size());
    for (std::size_t m = 0; m < source_.measures.size(); ++m) {
      visit_parts(solved.results.emplace_back(WindowResult{.changes = std::make_shared<Changes>()}),
                  timeline_.k, of_rows, numbers);
    }
    return solved;
  }

  void run_batch(Range batch) {
    std::vector<Solved> all(batch.size());
    const auto messages = groups_.share(batch, [&](Index window) {
      Solved& solved = all[window - batch.begin] = solve(window);
      return groups_.count() > 1 ? pack(solved) : std::vector<double>();
    });
    for (Index at = 0; at < batch.size(); ++at) {
      if (!groups_.takes(batch.begin + at)) all[at] = unpack(messages[at]);
      append(all[at]);
    }
    if (options_.store.empty()) {
      if (options_.keep_loadings) timeline_.loadings.push_back(std::move(all[0].loadings));
      return;
    }
    if (batch.begin == 0 && timeline_.reused == 0) {
      groups_.all().agree([&] {
        if (groups_.all().root()) store_.clear();
      });
    }
    groups_.agree([&] {
      for (Index window = batch.begin; window < batch.end; ++window) {
        if (groups_.takes(window))
          store_.save(window, timeline_, all[window - batch.begin].loadings);
      }
    });
    stored_to_ = batch.end;
  }

  /// Numbers the clusters to agree best with the window before.
  void append(Solved& solved) {
    const Index window = finished();
    for (Index m = 0; m < std::ssize(solved.results); ++m) {
      WindowResult& result = solved.results[m];
      const auto table_with = [&](const WindowResult& other) {
        return contingency(comm_, result.labels, other.labels, timeline_.k);
      };
      if (window > 0)
        renumber(best_matching(table_with(timeline_.results[m].back())), result,
                 solved.loadings[m]);
      if (const WindowResult* earlier = a_width_before(window, m))
        result.overlap = table_with(*earlier);
      timeline_.results[m].push_back(std::move(result));
    }
  }

  void spread_over_all_ranks() {
    const Range mine = groups_.all().partition(source_.rows.n).mine();
    const auto of_rows = [&](const char*, std::vector<int>& local) {
      const std::vector<int> all = comm_.join(local);
      local = {all.begin() + mine.begin, all.begin() + mine.end};
    };
    for (std::vector<WindowResult>& results : timeline_.results) {
      for (WindowResult& result : results)
        visit_parts(result, timeline_.k, of_rows, [](const char*, std::vector<double>&, Index) {});
    }
  }

  RollingWindows* rolling_;  ///< the source, if it is a series
  RankGroups together_;
  const RankGroups& groups_;
  const Comm& comm_;
  WindowSource& source_;
  const MonitorOptions& options_;
  WindowStore store_;
  Timeline timeline_;
  std::string chosen_;  ///< how k was chosen, until that has been said
  Index stored_to_ = 0;
};

}  // namespace

Watched watch_windows(const Comm& comm, WindowSource& source, const MonitorOptions& options) {
  return Monitor(comm, source, options).run();
}

Timeline run_monitor(const Comm& comm, WindowSource& source, const MonitorOptions& options) {
  return watch_windows(comm, source, options).timeline;
}

}  // namespace symnmf
