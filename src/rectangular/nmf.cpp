// Alternating non-negative least squares with momentum (Ang and Gillis 2019). An iteration is one
// pass: a slab's rows of W are solved, and at once add their part to the problems of H.
//
// Under any other loss, or with entries missing, each entry is weighed so that least squares lies
// above the loss. Every row and column then has a Gram matrix of its own. A step without momentum
// cannot raise the objective, and one whose momentum does is undone.
//
// An iteration stays on the device, down to its objective and momentum. The host only looks, now
// and then, at whether to stop.

#include "src/rectangular/nmf.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "kernels/dense/device_sums.hpp"
#include "kernels/dense/elementwise.hpp"
#include "kernels/runtime/runtime.hpp"
#include "kernels/solvers/least_squares.hpp"
#include "kernels/solvers/nmf_sums.hpp"
#include "src/core/log.hpp"
#include "src/matrix/tiles/tile_sums.hpp"
#include "src/rectangular/factor_penalty.hpp"
#include "src/solvers/tall.hpp"

namespace symnmf {
namespace {

/// XᵀX and the column sums, from this rank's rows of X. Collective.
void take_moments(const Comm& comm, In own, View<double> moments) {
  local_gram(own, own, moments.slice({0, own.cols}));
  sum_rows(own, moments.slice({own.cols, moments.rows}).reshaped(own.cols, 1), false);
  comm.device().all_reduce(moments.data, moments.size());
}

LossRule rule_of(const Rectangle& a, const NmfOptions& options) {
  return {options.loss, static_cast<float>(options.width), options.power, a.zeros_implied};
}

/// A search for the rows' dispersions costs about as much as two iterations, so it is made in every
/// third. The three calm iterations that end a solve then include one.
constexpr Index iterations_between_searches = 3;

/// Calls visit(slab, its entries of W·Hᵀ).
template <class Visit>
void for_fitted_slabs(const Rectangle& a, const NmfFit& fit, const Visit& visit) {
  const Array<float> wide_w = padded_copy(fit.w);
  const Array<float> wide_h = padded_copy(fit.h);
  Array<float> space;
  a.for_slabs([&](const Slab& slab) {
    const Out fits = space.workspace("fits", slab.values.rows, slab.values.cols);
    slab.sample(wide_w.slice(slab.rows), wide_h, fits);
    visit(slab, fits);
  });
}

/// The loss and the squared error, on the device.
class LossTally {
 public:
  void clear() const { set_to_zero(sums); }
  void add(In a, In fits, LossRule rule, In dispersions, Out space) const {
    sum_losses(a, fits, rule, dispersions, space, slab_);
    sum_rows<double>(slab_, sums, true);
  }
  /// Over all ranks' slabs, given the moments of both factors. Collective.
  void finish(const Rectangle& a, View<const double> w, View<const double> h, Loss loss) const {
    a.comm.device().all_reduce(sums.data, 2);
    if (a.zeros_implied) add_implied_zeros(loss, w, h, sums);
  }
  Misfit fetch() const {
    const std::vector<double> values = download(sums);
    return {values[0], values[1]};
  }

  Array<double> sums{"losses", 2};

 private:
  Array<double> slab_{"losses of a slab", 1, 2};
};

/// One factor, with padded columns.
struct Side {
  Side(const Comm& comm, Index rows, Index own_rows, int side, const NmfOptions& options)
      : x("factor", rows, padded(options.k)),
        solved("factor before momentum", own_rows, options.k),
        penalty(comm, options.penalties[side], options.graphs[side], options.k),
        moments("moments", options.k + 1, options.k),
        gram("shared Gram matrix", options.k, options.k) {}

  Array<float> x;
  Array<float> solved;
  PenaltyModel penalty;
  Array<double> moments;
  Array<float> gram;  ///< that all its rows' problems share
  Array<float> shifts;
  int sweeps = 10;
};

class Alternation {
 public:
  Alternation(const Rectangle& a, const NmfOptions& options)
      : a_(a),
        comm_(a.comm),
        options_(options),
        rule_(rule_of(a, options)),
        used_{0, options.k},
        columns_(comm_.partition(a.cols)),
        weighted_(options.loss != Loss::mse || a.facts.stored_missing > 0 || a.sparse_with_gaps()),
        w_(comm_, a.local, a.local, 0, options),
        h_(comm_, columns_.padded(), columns_.local(), 1, options),
        products_("products of the columns", columns_.padded(), h_.x.cols),
        grams_("Gram matrices of the columns", columns_.padded(),
               weighted_ ? padded(packed_at(options.k, 0)) : 0),
        dispersions_("dispersions", a.local, has_row_dispersions(options.loss) ? 1 : 0) {
    for (Side* side : {&w_, &h_})
      side->shifts =
          Array<float>("shifts", 1, a.zeros_implied && options.loss == Loss::kl ? options.k : 0);
    // A sweep costs a row as much as k of its entries do.
    const auto sweeps_for = [&](double count) {
      const double affordable = a.facts.nonzeros / count / static_cast<double>(12 * options.k);
      return weighted_ ? 10 : static_cast<int>(std::clamp(affordable, 3.0, 10.0));
    };
    w_.sweeps = options.hold_h ? 100 : sweeps_for(comm_.sum(static_cast<double>(a.local)));
    h_.sweeps = sweeps_for(static_cast<double>(a.cols));
  }

  NmfFit run() {
    const Checkpoint* checkpoint = options_.checkpoint;
    start();
    if (checkpoint != nullptr)
      checkpoint->restore([this](Archive& archive) { expose(archive, false); });
    look_at(w_, w_.x);
    Progress progress("nmf");
    for (bool stopped = false; !stopped;) {
      iterate();
      if (is_time_to_look()) {
        catch_up();
        progress.update(
            fmt::format("iteration {}, objective {:.7g}", history_.size(), history_.back()));
        stopped = has_converged() || iterations_ >= options_.max_iterations;
      }
      if (checkpoint != nullptr)
        checkpoint->save_if_asked([this](Archive& archive) { expose(archive, true); });
    }
    return finish();
  }

 private:
  Out whole_h() const { return h_.x.slice({0, a_.cols}); }
  Out own_h() const { return h_.x.slice(columns_.mine()).columns(used_); }

  /// A random H and a constant W, whose product has the mean of A.
  void start() {
    const Out h = whole_h().columns(used_);
    const double mean = a_.facts.sum / a_.facts.observed;
    if (options_.start.cols > 0) {
      copy(options_.start, h);
    } else {
      fill_uniform(h, options_.seed, 0);
      scale(static_cast<float>(2 * std::sqrt(mean / static_cast<double>(options_.k))), h, h);
      clamp(h, 0, static_cast<float>(h_.penalty.separable.upper_bound));
    }
    const std::vector<double> sums = column_sums(h);
    const double level =
        mean * static_cast<double>(a_.cols) / std::accumulate(sums.begin(), sums.end(), 0.0);
    fill(w_.x.columns(used_),
         static_cast<float>(std::min(level, w_.penalty.separable.upper_bound)));
    if (options_.start_w.cols > 0) copy(options_.start_w, w_.x.columns(used_));
    typical_ = std::min(level, mean / level / static_cast<double>(options_.k));
    copy(own_h(), h_.solved);
    fill(dispersions_, 1);
  }

  /// A rise of the objective under this size is rounding.
  double rounding() const {
    const EntryFacts& facts = a_.facts;
    if (options_.loss == Loss::mse) return 1e-8 * facts.squares;
    if (is_tweedie(options_.loss))
      return 1e-9 * facts.observed * std::pow(facts.geometric_mean(), 2 - options_.power);
    return 1e-9 * facts.sum * (options_.loss == Loss::huber ? options_.width : 1);
  }

  void iterate() {
    const Out w_before = w_before_.workspace("W before", weighted_ ? a_.local : 0, w_.x.cols);
    const Out dispersions_before =
        dispersions_before_.workspace("dispersions before", a_.local, dispersions_.cols);
    if (weighted_) copy(w_.x, w_before);
    copy(dispersions_, dispersions_before);
    look_at(h_, own_h());
    solve_w();
    look_at(w_, w_.x);
    sum_own_rows<float>(comm_, columns_, products_);
    if (weighted_) sum_own_rows<float>(comm_, columns_, grams_);
    weighted_ ? tally_.finish(a_, w_.moments, h_.moments, options_.loss) : find_squared_misfit();
    judge_iteration(tally_.sums, w_.penalty.value, h_.penalty.value, h_steps_, w_.moments,
                    h_.moments, iterations_ == 0, weighted_,
                    {options_.tolerance, rounding(), 1e-12 * a_.facts.squares}, course_,
                    recent_.slice(Range{0, 1}.shifted(iterations_ - std::ssize(history_))));
    ++iterations_;
    if (weighted_) {
      undo_if_asked(course_, w_before, w_.x);
      undo_if_asked(course_, w_before.columns(used_), w_.solved);
      undo_if_asked(course_, dispersions_before, dispersions_);
    }
    if (options_.hold_h) return;
    share_problems(h_, w_);
    const Out step = step_.workspace("step of H", h_.solved.rows, options_.k);
    copy(h_.solved, step);
    solve_rows(h_, {0, columns_.local()}, products_.slice(columns_.mine()),
               grams_.slice(columns_.mine()), Momentum::after_a_fall, own_h());
    if (weighted_) {
      undo_if_asked(course_, step, h_.solved);
      undo_if_asked(course_, step, own_h());
    }
    combine(1, h_.solved, -1, step, step);
    sum_rows<float>(step, h_steps_, false, {.squared = true});
    comm_.device().all_reduce(h_steps_.data, h_steps_.size());
    comm_.device().all_gather(h_.x.data, columns_.block() * h_.x.cols);
  }

  /// A look leaves a GPU idle, so it comes ever more seldom: at most a quarter of the iterations
  /// since the start, or four, are then spare.
  bool is_time_to_look() const {
    const auto apart = static_cast<Index>(std::bit_floor(
        static_cast<std::uint64_t>(std::clamp<Index>(iterations_ / 4, 4, recent_.rows))));
    return !on_gpu() || iterations_ % apart == 0 || iterations_ >= options_.max_iterations;
  }

  /// Fetches what the iterations since the last look have noted.
  void catch_up() {
    for (const double objective :
         download(recent_.slice({0, iterations_ - std::ssize(history_)}))) {
      if (!std::isfinite(objective))
        throw InputError("the solver overflowed; is a penalty or an entry far too large?");
      history_.push_back(objective);
    }
    seen_ = download(course_)[0];
  }

  bool has_converged() const { return seen_.calm >= 3; }

  void look_at(Side& side, In own) {
    take_moments(comm_, own.columns(used_), side.moments);
    side.penalty.look_at(own.columns(used_), side.moments);
  }

  /// What the rows of `side` have in common: the penalty, and the entries that are counted as
  /// zeros.
  void share_problems(Side& side, const Side& other) const {
    const bool by_gram = options_.loss == Loss::mse && (a_.zeros_implied || !weighted_);
    share_moments(side.penalty.curvature, other.moments, by_gram, side.gram, side.shifts);
  }

  void solve_rows(Side& side, Range rows, Out products, In grams, Momentum momentum, Out x) const {
    const PenaltyModel& penalty = side.penalty;
    const float floor = is_likelihood(options_.loss) ? divergence_floor : 0;
    // A Tweedie loss is relative, so that a row far smaller than the rest matters as much.
    const double negligible = (is_tweedie(options_.loss) ? 1e-12 : 1e-7) * typical_;
    products = products.columns(used_);
    if (penalty.pull.cols > 0) combine(1, products, 1, penalty.pull.slice(rows), products);
    nonnegative_rows({side.gram, products, side.shifts, grams, penalty.ridges.slice(rows), floor,
                      static_cast<float>(negligible)},
                     penalty.separable, 0, side.sweeps, x);
    extrapolate(course_, momentum, floor, static_cast<float>(penalty.separable.upper_bound), x,
                side.solved.slice(rows));
  }

  /// The pass. It leaves this rank's part of the problems of H.
  void solve_w() {
    share_problems(w_, h_);
    const In h = whole_h();
    const Out pairs_of_h = pairs_.workspace("pairs of H", h.rows, grams_.cols);
    if (weighted_) pair_products(h.columns(used_), pairs_of_h);
    fill(products_, 0);
    fill(grams_, 0);
    if (weighted_) tally_.clear();
    const Momentum momentum = iterations_ < 2 || options_.hold_h ? Momentum::none
                              : weighted_                        ? Momentum::after_a_fall
                                                                 : Momentum::always;
    const auto visit = [&](const Slab& slab) {
      const Out w = w_.x.slice(slab.rows);
      const Out dispersions = dispersions_.slice(slab.rows);
      const Out products = slab_products_.workspace("products of the rows", w.rows, w.cols);
      const Out grams = slab_grams_.workspace("Gram matrices of the rows", w.rows, grams_.cols);
      const Index height = weighted_ ? slab.values.rows : 0;
      const Out fits = fits_.workspace("fits", height, slab.values.cols);
      const Out weights = weights_.workspace("weights", height, slab.values.cols);
      const In targets = weighted_ ? fits : slab.values;
      if (weighted_) {
        slab.sample(w, h, fits);
        weigh_entries(slab.values, rule_, dispersions, fits, weights);
        slab.times(weights, pairs_of_h, grams);
      }
      slab.times(targets, h, products);
      solve_rows(w_, slab.rows, products, grams, momentum, w.columns(used_));
      if (weighted_) {
        slab.sample(w, h, fits);
        if (dispersions.cols > 0 && iterations_ % iterations_between_searches == 0)
          improve_dispersions(slab.values, fits, rule_, dispersions);
        tally_.add(slab.values, fits, rule_, dispersions, weights);
        weigh_entries(slab.values, rule_, dispersions, fits, weights);
        pair_products(w.columns(used_), grams);
        slab.add_transposed(weights, grams, grams_.slice({0, h.rows}));
      }
      slab.add_transposed(targets, w, products_.slice({0, h.rows}));
    };
    // With weights, each side also samples the fit and multiplies by the pairs.
    run_pass(a_.work_of_products(2, weighted_ ? 2 * h.cols + grams_.cols : h.cols),
             [&] { a_.for_slabs(visit); });
  }

  void find_squared_misfit() const {
    local_dot(products_.slice(columns_.mine()).columns(used_), own_h(), tally_.sums.slice({0, 1}));
    comm_.device().all_reduce(tally_.sums.data, 1);
    misfit_from_overlap(a_.facts.squares, w_.moments, h_.moments, tally_.sums);
  }

  /// Restoring must not communicate.
  void expose(Archive& archive, bool saving) {
    if (saving) catch_up();
    archive.tall("/W", w_.x);
    archive.tall("/W_solved", w_.solved);
    if (dispersions_.cols > 0) archive.tall("/dispersions", dispersions_);
    const auto whole = [&](const char* name, Out own) {
      const std::vector<float> all =
          saving ? comm_.join(download(clone(own))) : std::vector<float>();
      std::vector<double> values(all.begin(), all.end());
      archive.numbers(name, values);
      return upload_rounded(name, values, own.cols);
    };
    copy(whole("/H_solved", h_.solved).slice(columns_.mine()), h_.solved);
    copy(whole("/H", own_h()), whole_h().columns(used_));
    archive.numbers("/history", history_);
    archive.scalars("/state", seen_.momentum, seen_.ceiling, seen_.calm);
    std::vector<double> fell{seen_.fell ? 1.0 : 0.0};
    archive.numbers("/fell", fell);
    seen_.fell = fell == std::vector{1.0};
    std::vector<double> steps = download(h_steps_);
    archive.numbers("/steps", steps);
    steps.resize(options_.k);
    h_steps_ = upload("squared steps of H", steps);
    iterations_ = std::ssize(history_);
    seen_.objective = history_.empty() ? 0 : history_.back();
    course_ = upload("course", std::vector{seen_});
  }

  /// H is taken as it was solved for this W, before its momentum.
  NmfFit finish() {
    copy(h_.solved, own_h());
    comm_.device().all_gather(h_.x.data, columns_.block() * h_.x.cols);
    look_at(h_, own_h());
    look_at(w_, w_.x);
    NmfFit fit{clone(w_.x.columns(used_)), clone(whole_h().columns(used_))};
    fit.dispersions = std::move(dispersions_);
    const bool known = !weighted_ && h_.penalty.pull.cols == 0;
    if (known) {
      find_squared_misfit();
      fit.misfit = tally_.fetch();
    }
    // That difference of large sums would lose a small error.
    if (!a_.factored && fit.misfit.squares < 1e-4 * a_.facts.squares)
      fit.misfit = misfit_of(a_, fit, options_);
    fit.objective = fit.misfit.loss + download(w_.penalty.value)[0] + download(h_.penalty.value)[0];
    fit.history = std::move(history_);
    fit.converged = has_converged();
    return fit;
  }

  const Rectangle& a_;
  const Comm& comm_;
  const NmfOptions& options_;
  LossRule rule_;
  Range used_;  ///< of the padded columns
  Partition columns_;
  bool weighted_;
  Side w_;
  Side h_;
  Array<float> products_;
  Array<float> grams_;
  Array<float> dispersions_;
  Array<float> w_before_, dispersions_before_;
  Array<float> pairs_, slab_products_, slab_grams_, fits_, weights_, step_;
  Array<double> h_steps_{"squared steps of H", options_.k};  ///< the last, by factor
  double typical_ = 0;  ///< the size of an entry of the smaller factor
  LossTally tally_;
  Array<Course> course_ = upload("course", std::vector<Course>(1));
  Array<double> recent_{"objectives since the last look", 256};
  Index iterations_ = 0;
  Course seen_;  ///< at the last look
  std::vector<double> history_;
};

}  // namespace

double loss_width(Loss loss, const EntryFacts& facts) {
  if (is_robust(loss)) return facts.geometric_mean() / (loss == Loss::huber ? 4 : 100);
  if (!is_tweedie(loss)) return 1e-9 * facts.sum / facts.observed;
  return 1e-9 * facts.geometric_mean();
}

NmfFit fit_nmf(const Rectangle& a, const NmfOptions& options) {
  return Alternation(a, options).run();
}

double tweedie_dispersion(const Rectangle& a, const NmfFit& fit, const NmfOptions& options) {
  const Array<double> of_slab("Pearson's statistic of a slab", 1);
  const Array<double> total("Pearson's statistic", 1);
  for_fitted_slabs(a, fit, [&](const Slab& slab, In fits) {
    sum_pearson(slab.values, fits, rule_of(a, options), of_slab);
    add_sums(of_slab, total);
  });
  const double rows = a.comm.sum(static_cast<double>(a.local));
  const double fitted = static_cast<double>(options.k) *
                        (rows + static_cast<double>(options.hold_h ? 0 : a.cols - options.k));
  const double statistic = a.comm.sum(download(total)[0]);
  return a.facts.observed > fitted ? statistic / (a.facts.observed - fitted) : NAN;
}

Misfit misfit_of(const Rectangle& a, const NmfFit& fit, const NmfOptions& options) {
  const In w = fit.w;
  const In h = fit.h;
  Array<float> space;
  const LossTally tally;
  for_fitted_slabs(a, fit, [&](const Slab& slab, In fits) {
    tally.add(slab.values, fits, rule_of(a, options), fit.dispersions.slice(slab.rows),
              space.workspace("losses", fits.rows, fits.cols));
  });
  const Array<double> of_w("moments", w.cols + 1, w.cols);
  const Array<double> of_h("moments", w.cols + 1, w.cols);
  take_moments(a.comm, w, of_w);
  take_moments(a.comm, h.slice(a.comm.partition(a.cols).mine()), of_h);
  tally.finish(a, of_w, of_h, options.loss);
  return tally.fetch();
}

}  // namespace symnmf
