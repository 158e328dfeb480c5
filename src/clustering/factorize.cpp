// The least-squares fit is only where clusters start. It favours large ones: it would rather cut
// the largest in two than keep a small one. So its labels are settled, and its clusters checked.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "src/clustering/labels/labels.hpp"
#include "src/clustering/spectrum.hpp"
#include "src/clustering/steps.hpp"
#include "src/core/log.hpp"
#include "src/matrix/plan.hpp"
#include "src/solvers/methods.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// Loadings with their settled labels.
struct Labelled {
  Factorization fit;
  std::unique_ptr<Closeness> space;
  Grouping grouping;
  bool on_series = false;
};

class Clusterer {
 public:
  Clusterer(Source& source, const FitSettings& settings)
      : source_(source),
        series_(source.series()),
        z_(series_ == nullptr ? nullptr : &series_->z()),
        comm_(source.comm),
        options_(settings),
        reasons_(source.reasons()) {}

  Factorization run() {
    Searched first = search_and_hold(source_, options_);
    pause_ = std::move(first.pause);
    const Grouping start{.labels = options_.start_labels.value_or(std::vector<int>())};
    now_ = label(std::move(first.fit), options_.start_labels ? &start : nullptr);
    pause_();
    if (options_.start_labels && options_.keeps_loadings) tie_loadings_to_labels();
    if (options_.goes_on()) return finish();
    confirm_late_groups();
    if (now_.fit.converged || has_default_limits()) {
      look_for_small_groups();
      // A dominant cluster may show only once its pieces are joined.
      const bool rebalanced = now_.grouping.k >= many_clusters && rebalance_market();
      mend_clusters();
      if (!rebalanced && rebalance_market()) mend_clusters();
    }
    return finish();
  }

 private:
  bool rank_is_open() const {
    return (options_.k == 0 && !options_.finest_level) || options_.k_is_a_ceiling;
  }

  /// Labels that are held can part from an H that is not: a cluster's old members then have under
  /// half the loadings that their dependence calls for. H is fitted from them again, and if it
  /// leaves them again, only roughly.
  void tie_loadings_to_labels() {
    const Grouping settled{now_.grouping.k, now_.grouping.labels};
    std::vector<int> held = settled.labels;
    for (std::size_t i = 0; i < held.size(); ++i)
      held[i] = held[i] == options_.start_labels->at(i) ? held[i] : -1;
    const std::vector<double> sizes = cluster_sizes(comm_, held, settled.k);
    const Small due = cluster_means(comm_, held, settled.k, block_loadings(s(), held, settled.k));
    for (const bool roughly : {false, true}) {
      const Small means = cluster_means(comm_, held, settled.k, now_.fit.clustering.loadings);
      bool parted = false;
      for (Index c = 0; c < settled.k; ++c)
        parted = parted || (sizes[c] >= 3 && 2 * means(c, c) < due(c, c));
      if (!parted) return;
      refit(settled, roughly);
    }
  }

  /// A solve that its user cut short stays as it is.
  bool has_default_limits() const {
    return options_.solver.max_passes == 0 &&
           options_.solver.max_iterations == SolverOptions().max_iterations;
  }

  /// Groups that the spectrum is too noisy to count replace the clusters, unless they nest in
  /// broader ones. They are then a finer level.
  void look_for_small_groups() {
    RankChoice& rank = now_.fit.rank;
    if (!rank_is_open()) return;
    if (series_ == nullptr) return look_within_giant();
    if (of_tails(series_->measure.measure) ||
        (rank.rule != RankRule::marchenko_pastur && !is_lopsided()))
      return;
    const SmallGroups found =
        z_->market.cols > 0
            ? count_small_groups(comm_, *z_)
            : count_small_groups(comm_, standardise(comm_, series_->returns, series_->days, {}));
    if (found.nested && found.share > 0.95 && found.count > 2 * rank.levels.back())
      rank.levels.push_back(found.count);
    if (!found.nested && found.share >= 0.5) take_small_groups(found.count);
  }

  /// A stored matrix has a gap after its strong groups, though the weak ones are left in one heap.
  /// Outliers on one day make partners too, but only a few each.
  void look_within_giant() {
    if (now_.fit.rank.rule != RankRule::gap || !is_lopsided()) return;
    const SmallGroups found = count_groups_left(s(), now_.fit.clustering.loadings, reasons_);
    const double partnered = found.share * static_cast<double>(source_.rows.n);
    if (found.share >= 0.5 && 4 * static_cast<double>(found.count) < partnered)
      take_small_groups(found.count + now_.grouping.k - 1);
  }

  void take_small_groups(Index count) {
    RankChoice& rank = now_.fit.rank;
    if (10 * count <= 11 * rank.k) return;
    const std::optional<Labelled> wider = rough_fit(count + count / 4 + 4);
    if (!wider) return;
    // Only a series can tell which of the spare clusters are real.
    const Grouping distinct = thin_out(comm_, *wider->space, wider->grouping, 1,
                                       wider->on_series ? wider->grouping.k : count);
    if (distinct.k <= rank.k) return;
    rank.rule = RankRule::partners;
    rank.spectral_k = distinct.k;
    rank.levels = {distinct.k};
    refit(distinct);
  }

  /// A sparsity penalty says who belongs where through H, and so does a graph. The same goes for
  /// k-means, and for an S that ignores signs, unless gaps in the data are a reason to look again.
  bool may_use_series() const {
    if (z_ == nullptr || options_.solver.penalty.l1 > 0 || z_->transform == Transform::neighbours)
      return false;
    return !z_->complete ||
           (traits_of(options_.solver.solver).fits_loadings && !ignores_signs(*z_));
  }

  bool has_gaps_in_tail() const {
    return now_.on_series && of_tails(series_->measure.measure) && !z_->complete;
  }

  /// A few days in the tail cannot tell a group that listed late from a cohort, so the rank
  /// correlation decides.
  void confirm_late_groups() {
    if (!has_gaps_in_tail() || find_faults(comm_, *now_.space, now_.grouping).cohorts.empty())
      return;
    const Standardised ranks = standardise(comm_, series_->returns, series_->days, {});
    Grouping grouping{now_.grouping.k, now_.grouping.labels};
    const auto space = closeness_of_returns(comm_, ranks, grouping);
    settle(comm_, *space, grouping, 0);
    const std::vector<bool> cohorts = space->relate(grouping).cohorts;
    for (const int label : grouping.labels) confirmed_.push_back(label >= 0 && !cohorts[label]);
    now_.space->confirmed = confirmed_;
  }

  /// Settles labels from `start`, or else from the loadings.
  Labelled label(Factorization fit, const Grouping* start = nullptr, int most_steps = 20) const {
    Labelled result{std::move(fit)};
    const Out h = result.fit.clustering.loadings;
    result.grouping = first_grouping(comm_, h, reasons_);
    if (start != nullptr) result.grouping.labels = start->labels;
    if (may_use_series()) result.space = closeness_of_returns(comm_, *z_, result.grouping);
    result.on_series = result.space && !result.space->turns_rows();
    if (!result.on_series) result.space = closeness_of_loadings(comm_, h, s().largest_entry());
    result.space->confirmed = confirmed_;
    settle(comm_, *result.space, result.grouping, most_steps,
           options_.initial.cols > 0 ? options_.inertia : Inertia());
    return result;
  }

  /// Where clusters are alike, hollow or empty, their columns may be wanted by groups that the fit
  /// passed over. A fit with columns to spare finds those, and is then thinned out.
  void mend_clusters() {
    const Index k = now_.grouping.k;
    const Penalty& penalty = options_.solver.penalty;
    // A start fixes the clusters, and a penalty may empty some on purpose.
    if (k == 1 || options_.initial.cols > 0 || penalty.l1 > 0 || penalty.l2 > 0) return;
    const Faults faults = find_faults(comm_, *now_.space, now_.grouping);
    // With that many hollow, there are simply fewer groups than were asked for.
    const bool hopeless = !rank_is_open() && std::ssize(faults.hollow) > 1 + k / 4;
    const bool suspect = mostly_short();
    if (faults.cohorts.empty() && (hopeless || !(faults.any() || suspect))) return;

    if (k >= many_clusters && !rank_is_open() && !suspect) return mend_many_clusters(faults);

    Grouping best = thin_out(comm_, *now_.space, now_.grouping, 1, k);
    const Index distinct = best.k;
    bool improved = false;
    const Index spare = std::max({oversampling, 2 * (k - distinct), suspect ? k : 0});
    if (const std::optional<Labelled> wider = rough_fit(k + spare)) {
      Grouping full = thin_out(comm_, *wider->space, wider->grouping, k, k);
      Grouping thinned = thin_out(comm_, *wider->space, full, 1, k);
      improved = thinned.k > distinct || (!faults.cohorts.empty() && !rank_is_open());
      if (suspect && !improved) {
        Grouping present{k, now_.grouping.labels};
        settle(comm_, *wider->space, present, 0);
        improved = mean_closeness(thinned) > 1.01 * mean_closeness(present);
      }
      if (improved) best = std::move(rank_is_open() ? thinned : full);
    }
    if (!improved && (!rank_is_open() || distinct == k))
      return settle(comm_, *now_.space, now_.grouping);
    note(fmt::format("{} of the first {} clusters were distinct; solving again with {}{}", distinct,
                     k, best.k, improved ? " from a wider fit" : ""));
    refit(best);
  }

  /// The same for a given k that is large. Faults are counted, to spare thinning both fits out.
  void mend_many_clusters(const Faults& faults) {
    const Index k = now_.grouping.k;
    const Index faulty = faults.count();
    // With so many to spare, no group goes without a column, and some are bound to be cohorts.
    if (std::ssize(faults.hollow) + std::ssize(faults.empty) > 1 + k / 4) return;
    const std::optional<Labelled> wider =
        rough_fit(k + std::clamp(2 * faulty, oversampling, k / 3));
    if (!wider) return;
    const Grouping full = thin_out(comm_, *wider->space, wider->grouping, k, k);
    if (faults.cohorts.empty() && find_faults(comm_, *wider->space, full).count() >= faulty) return;
    note(fmt::format("{} of the first {} clusters were distinct; solving again from a wider fit",
                     k - faulty, k));
    refit(full);
  }

  /// With more columns than now, if there is room for them.
  std::optional<Labelled> rough_fit(Index wanted) const {
    const Index width = std::min(wanted, source_.rows.n / 2);
    if (width <= now_.grouping.k ||
        solver_bytes(source_.rows.block(), width) > memory_per_rank(comm_))
      return {};
    SolverOptions rough{.seed = options_.solver.seed, .tolerance = 2e-3, .max_iterations = 12};
    if (width < many_clusters) rough.max_passes = 12;
    return label(search_loadings(s(), {width, 1, rough}, reasons_, pause_), nullptr,
                 width < many_clusters ? 20 : 3);
  }

  /// With few long histories to join them, the early part of one group can share a cluster with
  /// the late part of another, and no fault shows.
  bool mostly_short() const {
    return z_ != nullptr && !z_->complete &&
           2 * dot(comm_, z_->lengths, z_->lengths) < static_cast<double>(z_->active);
  }

  /// Whether one cluster holds most instruments, beside far smaller ones.
  bool is_lopsided() const {
    std::vector<double> sizes = cluster_sizes(comm_, now_.grouping.labels, now_.grouping.k);
    std::ranges::sort(sizes);
    return 2 * sizes.back() > std::accumulate(sizes.begin(), sizes.end(), 0.0) &&
           sizes.back() > 2.5 * sizes[(sizes.size() - 1) / 2];
  }

  double mean_closeness(const Grouping& grouping) const {
    const std::vector<float> own = own_entries(grouping.labels, grouping.closeness);
    return comm_.sum(std::accumulate(own.begin(), own.end(), 0.0)) /
           static_cast<double>(source_.rows.n);
  }

  /// Builds S again if what was removed as the market is mostly one cluster.
  bool rebalance_market() {
    if (series_ == nullptr || series_->market_is_fixed) return false;
    const Array<float> market = now_.space->better_market(now_.grouping);
    if (market.cols == 0) return false;
    note(
        "one cluster outweighs all others in the mean, so the market is taken again with its "
        "weight capped");
    series_->replace_market(market);
    now_.fit.balanced_market = true;
    refit(Grouping{now_.grouping.k, now_.grouping.labels});
    return true;
  }

  /// Loadings for these clusters, so that column c of H is cluster c again.
  void refit(const Grouping& grouping, bool roughly = false) {
    const Array<float> start = block_loadings(s(), grouping.labels, grouping.k);
    FitSettings from_start{
        .k = grouping.k, .solver = options_.solver, .initial = start, .stays_near_start = roughly};
    if (roughly) from_start.solver.tolerance = rough_tolerance;
    Factorization fit = search_loadings(s(), from_start, reasons_, pause_);
    fit.rank = now_.fit.rank;
    fit.rank.k = grouping.k;
    fit.restart_errors = now_.fit.restart_errors;
    fit.restart_agreement = now_.fit.restart_agreement;
    fit.balanced_market = now_.fit.balanced_market;
    now_ = label(std::move(fit), &grouping);
  }

  Factorization finish() {
    Factorization& fit = now_.fit;
    const Index k = now_.grouping.k;
    Faults faults = options_.goes_on() ? Faults() : find_faults(comm_, *now_.space, now_.grouping);
    fit.clustering = describe_grouping(comm_, *now_.space, std::move(now_.grouping),
                                       std::move(fit.clustering.loadings));
    if (!options_.goes_on()) {
      fit.clustering.outsiders = std::move(faults.outsiders);
      if (z_ != nullptr && !now_.on_series) judge_members(comm_, *z_, fit.clustering);
    }
    if (has_gaps_in_tail() && k > 1) place_thin_rows(*series_, fit.clustering);
    const Index filled = k - std::ssize(faults.empty);
    fit.labelled_on_series = now_.on_series;
    fit.hollow_clusters = faults.hollow;
    fit.alike_clusters = faults.alike;
    if (options_.initial.cols == 0) number_by_size(comm_, source_.rows, fit);
    fit.structured = filled > 1 && std::ssize(faults.hollow) < filled &&
                     (z_ != nullptr || !only_noise_follows_first(s(), fit.eigenvalues, k));
    settle_levels(fit.rank);
    return std::move(fit);
  }

  Operator& s() const { return source_.fitted_part(); }

  Source& source_;
  SeriesSource* series_;   ///< null for a stored matrix
  const Standardised* z_;  ///< likewise
  const Comm& comm_;
  const FitSettings& options_;
  std::vector<Exclusion> reasons_;
  Labelled now_;
  std::vector<bool> confirmed_;
  std::function<void()> pause_;
};

}  // namespace

Factorization factorize(Source& source, const FitSettings& settings) {
  return Clusterer(source, settings).run();
}

}  // namespace symnmf
