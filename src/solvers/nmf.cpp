// Alternating non-negative least squares with momentum (Ang and Gillis 2019). An iteration is one
// pass: a slab's rows of W are solved, and at once add their part to the problems of H.
//
// Under any other loss, or with entries missing, each entry is weighed so that least squares lies
// above the loss. Every row and column then has a Gram matrix of its own.

#include "src/solvers/nmf.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/least_squares.hpp"
#include "kernels/losses.hpp"
#include "src/matrix/tile_source.hpp"
#include "src/solvers/factor_penalty.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/kernels/elementwise.hpp"
#include "symnmf/solvers/tall.hpp"

namespace symnmf {
namespace {

/// XᵀX and the column sums of one factor.
struct Moments {
  Moments() = default;
  Moments(const Comm& comm, In own, Loss loss)
      : gram(symnmf::gram(comm, own, own)),
        sums(loss == Loss::kl ? comm.sum(column_sums(own)) : std::vector<double>()) {}

  Small gram;
  std::vector<double> sums;
};

LossRule rule_of(const Rectangle& a, const NmfOptions& options) {
  return {options.loss, static_cast<float>(options.width), a.zeros_implied};
}

/// Adds up slabs' losses on the device.
class LossTally {
 public:
  void add(In a, In fits, LossRule rule) {
    if (count_ % chunk == 0) sums_.emplace_back("losses of slabs", chunk, 2);
    sum_losses(a, fits, rule, sums_.back().slice(Range{0, 1}.shifted(count_++ % chunk)));
  }

  Misfit finish(const Rectangle& a, const Moments& w, const Moments& h, Loss loss) const {
    std::vector<double> totals(2);
    for (const Array<double>& sums : sums_) {
      const std::vector<double> parts = download(sums);
      for (std::size_t at = 0; at < parts.size(); ++at) totals[at % 2] += parts[at];
    }
    totals = a.comm.sum(totals);
    if (a.zeros_implied) {
      totals[0] += loss == Loss::kl
                       ? std::inner_product(w.sums.begin(), w.sums.end(), h.sums.begin(), 0.0)
                       : dot(w.gram, h.gram) / 2;
      totals[1] += dot(w.gram, h.gram);
    }
    return {std::max(totals[0], 0.0), std::max(totals[1], 0.0)};
  }

 private:
  static constexpr Index chunk = 256;
  std::vector<Array<double>> sums_;
  Index count_ = 0;
};

/// One factor, with padded columns.
struct Side {
  Side(const Comm& comm, Index rows, Index own_rows, int side, const NmfOptions& options)
      : x("factor", rows, padded(options.k)),
        solved("factor before momentum", own_rows, options.k),
        penalty(comm, options.penalties[side], options.graphs[side]) {}

  Array<float> x;
  Array<float> solved;
  PenaltyModel penalty;
  Moments moments;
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
               weighted_ ? padded(packed_at(options.k, 0)) : 0) {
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
    do {
      iterate();
      progress.update(
          fmt::format("iteration {}, objective {:.7g}", history_.size(), history_.back()));
      if (checkpoint != nullptr)
        checkpoint->save_if_asked([this](Archive& archive) { expose(archive, true); });
    } while (calm_ < 3 && std::ssize(history_) < options_.max_iterations);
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
    typical_ = std::min(level, mean / level / static_cast<double>(options_.k));
    copy(own_h(), h_.solved);
  }

  void iterate() {
    look_at(h_, own_h());
    const LossTally tally = solve_w();
    look_at(w_, w_.x);
    sum_own_rows<float>(comm_, columns_, products_);
    if (weighted_) sum_own_rows<float>(comm_, columns_, grams_);
    const Misfit misfit =
        weighted_ ? tally.finish(a_, w_.moments, h_.moments, options_.loss) : squared_misfit();
    const bool fell = judge(misfit.loss + w_.penalty.value + h_.penalty.value);
    if (options_.hold_h) return;
    share_problems(h_, w_);
    solve_rows(h_, {0, columns_.local()}, products_.slice(columns_.mine()),
               grams_.slice(columns_.mine()), fell ? momentum_ : 0, own_h());
    comm_.device().all_gather(h_.x.data, columns_.block() * h_.x.cols);
  }

  void look_at(Side& side, In own) {
    side.moments = Moments(comm_, own.columns(used_), options_.loss);
    side.penalty.look_at(own.columns(used_), side.moments.gram);
  }

  /// What the rows of `side` have in common: the penalty, and the entries that are counted as
  /// zeros.
  void share_problems(Side& side, const Side& other) const {
    const bool by_gram = options_.loss == Loss::mse && (a_.zeros_implied || !weighted_);
    const Small gram =
        by_gram ? side.penalty.curvature + other.moments.gram : side.penalty.curvature;
    side.gram = upload_rounded("shared Gram matrix", gram.values, gram.cols);
    const std::vector<double>& sums = other.moments.sums;
    if (a_.zeros_implied) side.shifts = upload_rounded("shifts", sums, std::ssize(sums));
  }

  void solve_rows(Side& side, Range rows, Out products, In grams, double momentum, Out x) const {
    const PenaltyModel& penalty = side.penalty;
    const float floor = options_.loss == Loss::kl ? divergence_floor : 0;
    products = products.columns(used_);
    if (penalty.pull.cols > 0) combine(1, products, 1, penalty.pull.slice(rows), products);
    nonnegative_rows({side.gram, products, side.shifts, grams, penalty.ridges.slice(rows), floor,
                      static_cast<float>(1e-7 * typical_)},
                     penalty.separable, 0, side.sweeps, x);
    extrapolate(static_cast<float>(momentum), floor,
                static_cast<float>(penalty.separable.upper_bound), x, side.solved.slice(rows));
  }

  /// The pass. It leaves this rank's part of the problems of H.
  LossTally solve_w() {
    share_problems(w_, h_);
    const In h = whole_h();
    const Out pairs_of_h = pairs_.workspace("pairs of H", h.rows, grams_.cols);
    if (weighted_) pair_products(h.columns(used_), pairs_of_h);
    fill(products_, 0);
    fill(grams_, 0);
    LossTally tally;
    a_.for_slabs([&](const Slab& slab) {
      const Out w = w_.x.slice(slab.rows);
      const Out products = slab_products_.workspace("products of the rows", w.rows, w.cols);
      const Out grams = slab_grams_.workspace("Gram matrices of the rows", w.rows, grams_.cols);
      const Index height = weighted_ ? slab.values.rows : 0;
      const Out fits = fits_.workspace("fits", height, slab.values.cols);
      const Out weights = weights_.workspace("weights", height, slab.values.cols);
      const In targets = weighted_ ? fits : slab.values;
      if (weighted_) {
        slab.sample(w, h, fits);
        weigh_entries(slab.values, rule_, fits, weights);
        slab.times(weights, pairs_of_h, grams);
      }
      slab.times(targets, h, products);
      solve_rows(w_, slab.rows, products, grams,
                 history_.size() < 2 || options_.hold_h ? 0 : momentum_, w.columns(used_));
      if (weighted_) {
        slab.sample(w, h, fits);
        tally.add(slab.values, fits, rule_);
        weigh_entries(slab.values, rule_, fits, weights);
        pair_products(w.columns(used_), grams);
        slab.add_transposed(weights, grams, grams_.slice({0, h.rows}));
      }
      slab.add_transposed(targets, w, products_.slice({0, h.rows}));
    });
    return tally;
  }

  /// ‖A‖² − 2⟨AᵀW, H⟩ + ⟨WᵀW, HᵀH⟩
  Misfit squared_misfit() const {
    const double overlap = dot(comm_, products_.slice(columns_.mine()).columns(used_), own_h());
    const double squares =
        std::max(a_.facts.squares - 2 * overlap + dot(w_.moments.gram, h_.moments.gram), 0.0);
    return {squares / 2, squares};
  }

  /// Momentum grows while the objective falls. Returns whether it fell.
  bool judge(double objective) {
    if (!std::isfinite(objective))
      throw InputError("the solver overflowed; is a penalty far too large?");
    const double fall = history_.empty() ? 0 : history_.back() - objective;
    const double rounding =
        options_.loss == Loss::mse ? 1e-8 * a_.facts.squares : 1e-9 * a_.facts.sum;
    const bool still = !history_.empty() && options_.tolerance > 0 &&
                       std::abs(fall) <= options_.tolerance * objective + rounding;
    calm_ = still ? calm_ + 1 : 0;
    if (fall > 0) {
      momentum_ = std::min(1.05 * momentum_, ceiling_);
      ceiling_ = std::min(1.01 * ceiling_, 1.0);
    } else if (!history_.empty()) {
      ceiling_ = momentum_;
      momentum_ = std::max(momentum_ / 1.5, 0.01);
    }
    history_.push_back(objective);
    return fall > 0;
  }

  /// Restoring must not communicate.
  void expose(Archive& archive, bool saving) {
    archive.tall("/W", w_.x);
    archive.tall("/W_solved", w_.solved);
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
    archive.scalars("/state", momentum_, ceiling_, calm_);
  }

  /// H is taken as it was solved for this W, before its momentum.
  NmfFit finish() {
    copy(h_.solved, own_h());
    comm_.device().all_gather(h_.x.data, columns_.block() * h_.x.cols);
    look_at(h_, own_h());
    NmfFit fit{clone(w_.x.columns(used_)), clone(whole_h().columns(used_))};
    const bool known = !weighted_ && h_.penalty.pull.cols == 0;
    if (known) fit.misfit = squared_misfit();
    // That difference of large sums would lose a small error.
    if (fit.misfit.squares < 1e-4 * a_.facts.squares)
      fit.misfit = misfit_of(a_, fit.w, fit.h, options_);
    fit.objective = fit.misfit.loss + w_.penalty.value + h_.penalty.value;
    fit.history = std::move(history_);
    fit.converged = calm_ >= 3;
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
  Array<float> pairs_, slab_products_, slab_grams_, fits_, weights_;
  double typical_ = 0;  ///< the size of an entry of the smaller factor
  double momentum_ = 0.5;
  double ceiling_ = 1;
  int calm_ = 0;  ///< iterations in a row within the tolerance
  std::vector<double> history_;
};

}  // namespace

double loss_width(Loss loss, const EntryFacts& facts) {
  if (!is_robust(loss)) return 1e-9 * facts.sum / facts.observed;
  const double geometric_mean = std::exp(facts.log_sum / facts.nonzeros);
  return geometric_mean / (loss == Loss::huber ? 4 : 100);
}

NmfFit fit_nmf(const Rectangle& a, const NmfOptions& options) {
  return Alternation(a, options).run();
}

Misfit misfit_of(const Rectangle& a, In w, In h, const NmfOptions& options) {
  const Array<float> wide_w = padded_copy(w);
  const Array<float> wide_h = padded_copy(h);
  Array<float> space;
  LossTally tally;
  a.for_slabs([&](const Slab& slab) {
    const Out fits = space.workspace("fits", slab.values.rows, slab.values.cols);
    slab.sample(wide_w.slice(slab.rows), wide_h, fits);
    tally.add(slab.values, fits, rule_of(a, options));
  });
  const In own_h = h.slice(a.comm.partition(a.cols).mine());
  return tally.finish(a, {a.comm, w, options.loss}, {a.comm, own_h, options.loss}, options.loss);
}

}  // namespace symnmf
