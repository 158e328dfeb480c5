// Windows are solved a batch at a time, each by one group of ranks. Every group then learns all the
// results, numbers their clusters in turn, and stores its own windows.

#include "src/monitor/monitor.hpp"

#include <fmt/core.h>

#include <cmath>

#include "kernels/runtime/queue.hpp"
#include "src/clustering/fit.hpp"
#include "src/clustering/labels/agreement.hpp"
#include "src/core/log.hpp"
#include "src/io/output/message.hpp"
#include "src/monitor/window_store.hpp"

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
  Monitor(WindowSource& source, const MonitorOptions& options)
      : groups_(source.groups),
        comm_(groups_.own()),
        source_(source),
        options_(options),
        store_(source, options, timeline_) {
    timeline_.k = options.fit.k;
    timeline_.results.resize(source.measures.size());
  }

  Timeline run() {
    if (options_.resume) groups_.agree([&] { store_.resume(); });
    const Index windows = std::ssize(source_.ends);
    const ReusedArrays reused(std::llround(std::min(memory_per_rank(groups_.all()) / 8, 2e9)));
    Progress progress("windows");
    try {
      if (timeline_.k == 0) groups_.agree([&] { take_rank(source_.choose_rank()); });
      while (finished() < windows) {
        if (store_.stands(finished())) {
          groups_.agree([&] { store_.load(finished()); });
          continue;
        }
        if (options_.stop_requested && groups_.all().any(options_.stop_requested()))
          throw Interrupted("stopped by a signal");
        Range batch{finished(), finished() + 1};
        while (batch.size() < batch_length() && batch.end < windows && !store_.stands(batch.end))
          ++batch.end;
        run_batch(batch);
        progress.update(static_cast<double>(batch.end) / static_cast<double>(windows));
      }
    } catch (const Interrupted&) {
      if (options_.store.empty()) throw;
      throw Interrupted(
          fmt::format("stopped by a signal with {} of {} windows stored. Run the same command "
                      "with --resume to continue",
                      finished(), windows));
    }
    if (groups_.count() > 1) spread_over_all_ranks();
    return std::move(timeline_);
  }

 private:
  Index finished() const { return std::ssize(timeline_.results[0]); }

  /// Long enough to even out the windows' costs, and no longer than a width.
  Index batch_length() const {
    const Index groups = groups_.count();
    return groups == 1 ? 1 : std::min<Index>(source_.lag / groups, 32) * groups;
  }

  void take_rank(const RankChoice& choice) {
    timeline_.k = choice.k;
    timeline_.rule = choice.rule;
  }

  Solved solve(Index window) {
    Solved solved;
    for (Index m = 0; m < std::ssize(source_.measures); ++m) {
      WindowResult& result = solved.results.emplace_back();
      Array<float>& loadings = solved.loadings.emplace_back();
      FitSettings settings = options_.fit;
      settings.k = timeline_.k;
      settings.of_a_window = source_.of_returns;
      Factorization found = source_.examine(window, m, settings, result);
      result.error = found.error;
      result.passes = found.passes;
      result.converged = found.converged;
      if (timeline_.k == 0) {
        take_rank(found.rank);
        note("first window: " + describe(found.rank));
      }
      if (options_.keep_loadings) loadings = std::move(found.clustering.loadings);
      if (options_.keep_loadings && loadings.cols == 0)
        loadings = Array<float>("no loadings", source_.rows.local(), timeline_.k);
    }
    for (Index m = 0; m < std::ssize(source_.measures); ++m)
      source_.find_changes(window, m, a_width_before(window, m), timeline_.k, solved.results[m]);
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
      visit_parts(solved.results.emplace_back(WindowResult{.changes = Changes()}), timeline_.k,
                  of_rows, numbers);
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
    if (batch.begin == 0 && !options_.resume) {
      groups_.all().agree([&] {
        if (groups_.all().root()) options_.make_room();
      });
    }
    groups_.agree([&] {
      for (Index window = batch.begin; window < batch.end; ++window) {
        if (groups_.takes(window)) store_.save(window, all[window - batch.begin].loadings);
      }
    });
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

  const RankGroups& groups_;
  const Comm& comm_;
  WindowSource& source_;
  const MonitorOptions& options_;
  Timeline timeline_;
  WindowStore store_;
};

}  // namespace

Timeline watch_windows(WindowSource& source, const MonitorOptions& options) {
  return Monitor(source, options).run();
}

}  // namespace symnmf
