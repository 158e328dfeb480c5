// Windows are solved in turn, each measure by one group of ranks. Every group then learns all the
// results. All that a window takes from the one before is stored, so a resumed run is the same.

#include "src/monitor/monitor.hpp"

#include <fmt/core.h>

#include <cmath>

#include "kernels/runtime/phases.hpp"
#include "kernels/runtime/queue.hpp"
#include "src/clustering/fit.hpp"
#include "src/clustering/labels/agreement.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/io/output/message.hpp"
#include "src/monitor/window_store.hpp"

namespace symnmf {
namespace {

/// A cluster that parts in two is matched with its members of so many widths back.
constexpr Index widths_remembered = 3;

/// Clusters that came later have no entries.
void pad_tables(WindowResult& result, Index k) {
  const auto pad = [k](Small& table) {
    if (table.rows == 0) return;
    table = side_by_side(table, Small(table.rows, k - table.cols));
    table.values.resize(k * k);
    table.rows = k;
  };
  for (const auto& [name, member] : window_tables) pad(result.*member);
}

/// Cluster c becomes numbers[c].
void renumber(const std::vector<int>& numbers, WindowResult& result, Out loadings) {
  for (int& label : result.labels) label = label < 0 ? label : numbers[label];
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
    timeline_.results.resize(source.measures.size());
  }

  Timeline run() {
    if (options_.resume) groups_.agree([&] { store_.resume(); });
    if (timeline_.updated > 0) on_first_rank(options_.keep_a_copy);
    const Index windows = std::ssize(source_.ends);
    const ReusedArrays reused(std::llround(std::min(memory_per_rank(groups_.all()) / 4, 4e9)));
    Progress progress("windows");
    try {
      while (finished() < windows) {
        if (store_.stands(finished())) {
          groups_.agree([&] { store_.load(finished()); });
          continue;
        }
        if (options_.stop_requested && groups_.all().any(options_.stop_requested()))
          throw Interrupted("stopped by a signal");
        keep(solve_next(timeline_.numbers[finished()]));
        progress.update(static_cast<double>(finished()) / static_cast<double>(windows));
      }
      timeline_.provisional = source_.add_last_day();
      if (timeline_.provisional) solve_next({});
    } catch (const Interrupted&) {
      if (options_.store.empty()) throw;
      throw Interrupted(
          phrase("stopped by a signal with {} of {} windows stored. Run the same command with "
                 "<--resume> to continue",
                 finished(), windows));
    }
    if (groups_.count() > 1) spread_over_all_ranks();
    for (std::vector<WindowResult>& results : timeline_.results) {
      for (WindowResult& result : results) pad_tables(result, timeline_.k);
    }
    return std::move(timeline_);
  }

 private:
  Index finished() const { return std::ssize(timeline_.results[0]); }

  void on_first_rank(const std::function<void()>& work) const {
    groups_.all().agree([&] {
      if (groups_.all().root()) work();
    });
  }

  /// The next window's k and sums. Once a width, the days so far are asked again. Neither ever
  /// falls, so that clusters keep their numbers.
  WindowResult plan_next(bool reviews) {
    const Index window = finished();
    WindowResult next{options_.fit.k};
    if (window > 0) next = {timeline_.k, timeline_.results[0].back().sum_days};
    if (!source_.of_returns || !(reviews || window == 0)) return next;
    const std::vector<double> found = groups_.share({0, 1}, [&](Index) {
      const Index days = next.sum_days > 1 ? next.sum_days : source_.choose_sums(window);
      const RankChoice rank = options_.fit.k > 0 ? RankChoice() : source_.choose_rank(window, days);
      if (rank.k > next.k)
        note(fmt::format("k = {} by the days up to {}", rank.k, source_.ends[window]));
      return std::vector{static_cast<double>(days), static_cast<double>(rank.k),
                         static_cast<double>(rank.rule)};
    })[0];
    if (std::llround(found[1]) > next.k)
      timeline_.rule = static_cast<RankRule>(std::lround(found[2]));
    return {std::max<Index>(next.k, std::llround(found[1])), std::llround(found[0])};
  }

  /// Appends a window to the timeline, and returns its loadings if they are kept. One without a
  /// number is off the grid.
  std::vector<Array<float>> solve_next(std::optional<Index> number) {
    const Index measures = std::ssize(source_.measures);
    const auto every = [&](Index windows) { return number && *number % windows == 0; };
    const bool searches = every(ceil_div(source_.lag, 2));
    const bool no_clusters = timeline_.k == 1;
    const WindowResult plan = plan_next(every(source_.lag) || (searches && no_clusters));
    const bool grows = plan.k > timeline_.k;
    std::vector<WindowResult> results(measures, plan);
    std::vector<Array<float>> loadings(measures);
    const auto messages = groups_.share({0, measures}, [&](Index m) {
      loadings[m] = solve(m, searches || grows, results[m]);
      return groups_.count() > 1 ? pack(results[m]) : std::vector<double>();
    });
    for (Index m = 0; m < measures; ++m) {
      if (!groups_.takes(m)) unpack(messages[m], results[m]);
      timeline_.k = std::max(timeline_.k, results[m].k);
      timeline_.results[m].push_back(std::move(results[m]));
    }
    return loadings;
  }

  Array<float> solve(Index measure, bool search, WindowResult& result) {
    const Index window = finished();
    const std::vector<WindowResult>& before = timeline_.results[measure];
    FitSettings settings = options_.fit;
    settings.k = result.k;
    settings.only_labels = true;
    settings.keeps_loadings = options_.keep_loadings;
    settings.of_a_window = source_.of_returns;
    if (source_.of_returns && window > 0)
      settings.inertia = {before.back().labels, options_.inertia};
    for (Index back = source_.lag; back <= std::min(window, widths_remembered * source_.lag);
         back += source_.lag)
      settings.older_labels.push_back(&before[window - back].labels);
    Factorization found = source_.examine(window, measure, settings, search, result);
    result.error = found.error;
    result.passes = found.passes;
    result.converged = found.converged;
    if (result.k == 0) {
      result.k = found.rank.k;
      timeline_.rule = found.rank.rule;
      note("first window: " + describe(found.rank));
    }
    Array<float> loadings;
    if (options_.keep_loadings) loadings = std::move(found.clustering.loadings);
    if (options_.keep_loadings && loadings.cols == 0)
      loadings = Array<float>("no loadings", source_.rows.local(), result.k);
    const auto table_with = [&](const WindowResult& other) {
      return contingency(comm_, result.labels, other.labels, result.k);
    };
    // A matrix is fitted on its own, and its clusters are numbered to agree best with the last.
    if (!source_.of_returns && window > 0)
      renumber(best_matching(table_with(before.back())), result, loadings);
    const WindowResult* earlier = window < source_.lag ? nullptr : &before[window - source_.lag];
    source_.find_changes(window, measure, earlier, result);
    if (earlier != nullptr) result.overlap = table_with(*earlier);
    return loadings;
  }

  std::vector<double> pack(WindowResult& result) const {
    MessageWriter writer(comm_);
    const auto numbers = [&](const char* name, std::vector<double>& values, Index) {
      writer.numbers(name, values);
    };
    const auto of_rows = [&](const char* name, const std::vector<int>& local) {
      std::vector<double> all = comm_.join(std::vector<double>(local.begin(), local.end()));
      writer.numbers(name, all);
    };
    visit_parts(result, of_rows, numbers);
    return writer.message;
  }

  void unpack(const std::vector<double>& message, WindowResult& result) const {
    MessageReader reader(source_.rows, message);
    const auto numbers = [&](const char* name, std::vector<double>& values, Index) {
      reader.numbers(name, values);
    };
    const auto of_rows = [&](const char* name, std::vector<int>& local) {
      std::vector<double> all;
      reader.numbers(name, all);
      local.assign(all.begin() + source_.rows.mine().begin, all.begin() + source_.rows.mine().end);
    };
    result.changes.emplace();
    visit_parts(result, of_rows, numbers);
  }

  void keep(std::vector<Array<float>> loadings) {
    const Index window = finished() - 1;
    if (options_.store.empty()) {
      if (options_.keep_loadings) timeline_.loadings.push_back(std::move(loadings));
      return;
    }
    if (window == 0 && !options_.resume) on_first_rank(options_.make_room);
    groups_.agree([&] {
      if (groups_.takes(0)) in_phase(Phase::write, [&] { store_.save(window, loadings); });
    });
  }

  void spread_over_all_ranks() {
    const Range mine = groups_.all().partition(source_.rows.n).mine();
    const auto of_rows = [&](const char*, std::vector<int>& local) {
      const std::vector<int> all = comm_.join(local);
      local = {all.begin() + mine.begin, all.begin() + mine.end};
    };
    for (std::vector<WindowResult>& results : timeline_.results) {
      for (WindowResult& result : results)
        visit_parts(result, of_rows, [](const char*, std::vector<double>&, Index) {});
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
