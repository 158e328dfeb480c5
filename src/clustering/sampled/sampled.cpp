// S ≈ HHᵀ from a few of its columns: solve on landmarks, extend to every row, and add landmarks
// where rows fit badly.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/clustering/sampled/landmarks.hpp"
#include "src/clustering/steps.hpp"
#include "src/comm/chosen_rows.hpp"
#include "src/comm/lists.hpp"
#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/core/random.hpp"
#include "src/matrix/plan.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

constexpr int most_rounds = 4;
/// A cluster with fewer landmarks than this is given more of its members.
constexpr Index fewest_to_a_cluster = 12;
/// A draw ends once it has this share of the usable landmarks that were wanted.
constexpr double enough_drawn = 0.9;
/// Landmarks grow by this factor where groups are unclear, and never by under the second.
constexpr Index growth_if_unclear = 3;
constexpr double least_growth = 1.25;

class SampledSolve {
 public:
  SampledSolve(Source& whole, const FitSettings& options)
      : whole_(whole),
        comm_(whole.comm),
        n_(whole.rows.n),
        options_(options),
        key_(options.solver.seed ^ 0x6C616E64'00000000U),
        mine_(whole.rows.mine()),
        tried_(mine_.size()) {}

  Factorization run() {
    LandmarkFit now = solve_on_even_draw();
    const Index even = std::ssize(now.landmarks->instruments);
    std::optional<Extension> extension(
        extend(whole_, *now.landmarks, now.fit, now.solver, options_));
    Index extensions = 1;
    for (; extensions < most_rounds; ++extensions) {
      const std::vector<int>& labels = extension->clustering.labels;
      std::vector<Index> wider = now.landmarks->instruments;
      const bool topped_up = top_up(now.fit.clustering.sizes, labels, wider);
      if (!options_.goes_on()) add_worst(*extension, even / 2, wider);
      if (wider.size() == now.landmarks->instruments.size()) break;
      LandmarkFit trial = solve(choose(std::move(wider)));
      const TrialVerdict verdict =
          judge_trial(whole_, now, trial, labels, extension->clustering.loadings);
      if (verdict.loses_a_cluster || !(topped_up || verdict.finds_a_cluster)) break;
      now = std::move(trial);
      extension.reset();
      extension.emplace(extend(whole_, *now.landmarks, now.fit, now.solver, options_));
    }
    const Index count = std::ssize(now.landmarks->instruments);
    return finish(now, *extension, {count, count - even}, extensions);
  }

 private:
  Index called_for(Index k) const {
    return options_.of_a_window ? landmarks_for_window(k) : landmarks_for(k);
  }

  void take(Index instrument, std::vector<Index>& chosen) {
    chosen.push_back(instrument);
    if (mine_.contains(instrument)) tried_[instrument - mine_.begin] = true;
  }

  std::unique_ptr<Landmarks> choose(std::vector<Index> chosen) const {
    std::sort(chosen.begin(), chosen.end());
    return whole_.series() != nullptr ? landmarks_of(*whole_.series(), std::move(chosen))
                                      : landmarks_of(comm_, *whole_.array(), std::move(chosen));
  }

  LandmarkFit solve(std::unique_ptr<Landmarks> landmarks) {
    const Hush hush;
    const Partition rows = landmarks->source->rows;
    FitSettings options = options_;
    options.checkpoint = nullptr;
    // The slope of the fit sums over rows, and a penalty's does not.
    const double share = static_cast<double>(rows.n) / static_cast<double>(n_);
    options.solver.penalty.l1 *= share;
    options.solver.penalty.l2 *= share;
    Array<float> start;
    if (options_.initial.cols > 0) {
      start = gather_chosen(comm_, whole_.rows, landmarks->instruments, options_.initial);
      options.initial = start.slice(rows.mine());
    }
    const auto of_landmarks = [&](const std::vector<int>& local) {
      const std::vector<int> all = gather_chosen(comm_, whole_.rows, landmarks->instruments, local);
      return std::vector(all.begin() + rows.mine().begin, all.begin() + rows.mine().end);
    };
    if (options_.start_labels) {
      options.start_labels = of_landmarks(*options_.start_labels);
      options.inertia.earlier = of_landmarks(options_.inertia.earlier);
    }
    Factorization found = fit(*landmarks->source, options);
    return {std::move(landmarks), std::move(found), options.solver};
  }

  /// So many usable instruments, or all there are: the first of a seeded order.
  std::unique_ptr<Landmarks> draw_evenly(std::vector<Index> chosen, Index wanted) {
    for (double usable_share = 1;;) {
      const double lacking = static_cast<double>(wanted - std::ssize(chosen)) / usable_share;
      const Index end = std::min(n_, drawn_ + std::min<Index>(std::llround(lacking), 2 * wanted));
      for (; drawn_ < end; ++drawn_) take(shuffled(drawn_, n_, key_), chosen);
      std::unique_ptr<Landmarks> landmarks = choose(std::exchange(chosen, {}));
      const std::vector<Exclusion> reasons = comm_.join(landmarks->source->reasons());
      for (std::size_t at = 0; at < reasons.size(); ++at) {
        if (reasons[at] == Exclusion::none) chosen.push_back(landmarks->instruments[at]);
      }
      if (drawn_ == n_ && chosen.size() < 2) {
        throw InputError(fmt::format("there are {} usable instrument(s), and at least 2 are needed",
                                     chosen.size()));
      }
      if (drawn_ == n_ || double(chosen.size()) >= enough_drawn * double(wanted)) return landmarks;
      usable_share = (static_cast<double>(chosen.size()) + 1) / static_cast<double>(drawn_ + 1);
    }
  }

  /// Draws more while the rank that is found calls for them, or most landmarks are in no group:
  /// many small groups show only once each has enough.
  LandmarkFit solve_on_even_draw() {
    const Index k = std::max(options_.k, options_.initial.cols);
    Index wanted = options_.landmarks > 0 ? options_.landmarks : called_for(k);
    if (wanted < std::min(2 * k, n_)) {
      throw InputError(phrase("<--landmarks {}> are too few for {} clusters; try {}", wanted, k,
                              landmarks_for(k)));
    }
    LandmarkFit now = solve(draw_evenly({}, wanted));
    while (options_.landmarks == 0 && drawn_ < n_ && wanted < most_landmarks) {
      const std::vector<bool>& flags = now.fit.clustering.outsiders;
      const double outsiders =
          comm_.sum(static_cast<double>(std::count(flags.begin(), flags.end(), true)));
      const bool unclear = !now.fit.structured || 2 * outsiders > static_cast<double>(wanted);
      const Index more =
          std::max(called_for(now.fit.rank.k), unclear ? growth_if_unclear * wanted : 0);
      if (double(more) < least_growth * double(wanted)) break;
      wanted = std::min(more, most_landmarks);
      require_memory(comm_,
                     4.0 * static_cast<double>(wanted * ceil_div(wanted, comm_.size())) +
                         solver_bytes(whole_.rows.block(), now.fit.rank.k) / 4,
                     fmt::format("sampling at k = {}", now.fit.rank.k));
      now = solve(draw_evenly(now.landmarks->instruments, wanted));
    }
    return now;
  }

  /// Adds members of the clusters that have few landmarks. Returns whether it at least doubled any.
  bool top_up(const std::vector<Index>& counts, const std::vector<int>& labels,
              std::vector<Index>& chosen) {
    const auto mean = static_cast<Index>(chosen.size() / counts.size());
    const Index fewest = std::min(fewest_to_a_cluster, mean / 4);
    if (*std::min_element(counts.begin(), counts.end()) >= fewest) return false;
    // Each small cluster takes its first members in the seeded order: cluster, place, instrument.
    std::vector<std::array<Index, 3>> members;
    for (Index i = 0; i < mine_.size(); ++i) {
      if (labels[i] >= 0 && !tried_[i] && counts[labels[i]] < fewest)
        members.push_back({labels[i], unshuffled(mine_.begin + i, n_, key_), mine_.begin + i});
    }
    const Index small = std::ranges::count_if(counts, [&](Index count) { return count < fewest; });
    std::vector<Index> added(counts.size());
    for (const auto& member : least_of_each(comm_, std::move(members), small, 3 * fewest,
                                            [](const auto& member) { return member[0]; })) {
      ++added[member[0]];
      take(member[2], chosen);
    }
    return !std::equal(added.begin(), added.end(), counts.begin(), std::less_equal<>());
  }

  /// A group without landmarks has small loadings. One with too few to earn a column has large
  /// entries that its loadings miss.
  void add_worst(const Extension& extension, Index count, std::vector<Index>& chosen) {
    for (const bool by_misfit : {false, true}) {
      std::vector<std::pair<float, Index>> merits;
      for (Index i = 0; i < mine_.size(); ++i) {
        if (tried_[i] || extension.pass.reasons[i] != Exclusion::none) continue;
        merits.emplace_back(by_misfit ? -extension.relative_misfits[i] : extension.explained[i],
                            mine_.begin + i);
      }
      for (const auto& worst : least_over_ranks(comm_, std::move(merits), count / 2))
        take(worst.second, chosen);
    }
  }

  Factorization finish(LandmarkFit& now, Extension& extension, Sampling sampling,
                       Index extensions) const {
    finish_extension(comm_, *now.landmarks, now.fit, options_.inertia, extension);
    extension.pass.placing.reset();
    Factorization fit = std::move(now.fit);
    fit.clustering = std::move(extension.clustering);
    const In h = fit.clustering.loadings;
    sampling.error = estimate_error(whole_, *now.landmarks, h, extension.misfits,
                                    !whole_.hides_entries(), options_.solver.seed);
    fit.error = sampling.error.value;
    fit.eigenvalues = eigenpairs(gram(comm_, h, h)).values;
    fit.sampling = sampling;
    fit.passes = static_cast<double>(extensions);
    fit.reasons = std::move(extension.pass.reasons);
    fit.histories = std::move(extension.pass.histories);
    if (!options_.has_start()) number_by_size(comm_, whole_.rows, fit);
    // A tree of landmarks gets the sizes of all instruments' clusters.
    for (TreeNode& node : fit.tree)
      node.size = node.cluster >= 0 ? fit.clustering.sizes[node.cluster] : 0;
    for (Index at = std::ssize(fit.tree) - 1; at > 0; --at)
      fit.tree[fit.tree[at].parent].size += fit.tree[at].size;
    return fit;
  }

  Source& whole_;
  const Comm& comm_;
  Index n_;
  const FitSettings& options_;
  std::uint64_t key_;  ///< of the order, which must not be that of planted groups
  Index drawn_ = 0;
  Range mine_;
  std::vector<bool> tried_;  ///< whether each of this rank's rows has been a landmark
};

}  // namespace

Factorization fit_sampled(Source& source, const FitSettings& settings) {
  return SampledSolve(source, settings).run();
}

}  // namespace symnmf
