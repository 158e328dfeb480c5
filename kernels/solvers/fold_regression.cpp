#include "kernels/solvers/fold_regression.hpp"

#include "kernels/dense/elementwise.hpp"
#include "kernels/dense/products.hpp"
#include "kernels/runtime/loops.hpp"
#include "kernels/runtime/workspace.hpp"
#include "kernels/series/rows.hpp"

namespace symnmf {

/// One thread a row, in FP64. With p coefficients, a row without gaps costs p² for each fit, and
/// one with gaps p³/3.
struct FoldRow {
  In y;
  In products;  ///< Σ w·y·x over each block in turn
  View<const int> labels;
  View<const Index> edges;
  View<const double> design, weights, grams, inverses;
  FoldFits fits;
  View<double> scratch;

  /// Weighted sums over the days that a row has.
  struct Sums {
    double days = 0, weight = 0, values = 0, squares = 0;
  };
  /// A normal distribution of a coefficient, in units of the row's volatility.
  struct Prior {
    double mean, variance;
  };
  /// Where the prior's mean is `unit` times Prior::mean, and its weight strength / Prior::variance.
  struct Shrinkage {
    int label = -1;
    double unit = 0, strength = 0;
  };

  static Index scratch_size(Index p, Index blocks) { return 3 * p * p + 3 * p + 4 * blocks; }
  SYMNMF_PORTABLE Index p() const { return design.cols; }
  SYMNMF_PORTABLE Index blocks() const { return grams.rows; }

  /// Typical of stocks: the market explains a fifth of the variance, and their cluster a tenth.
  SYMNMF_PORTABLE Prior prior(Index j, int label) const {
    if (j + 1 == p()) return {0, 1e6};
    if (j == 0) return {0.45, 0.05};
    return j == label + 1 ? Prior{0.3, 0.04} : Prior{0, 0.1 / static_cast<double>(p() + 8)};
  }

  SYMNMF_PORTABLE Sums sum_block(Index i, Index b) const {
    Sums sums;
    for (Index t = edges[b]; t < edges[b + 1]; ++t) {
      if (missing(y(i, t))) continue;
      sums.days += 1;
      sums.weight += weights[t];
      sums.values += weights[t] * y(i, t);
      sums.squares += weights[t] * square(y(i, t));
    }
    return sums;
  }

  /// g += sign·XᵀWX over the days of block b that row i has, by way of the fewer of those and the
  /// rest.
  SYMNMF_PORTABLE void add_gram(Index i, Index b, double days, double sign, double* g) const {
    const bool by_gaps = 2 * days > static_cast<double>(edges[b + 1] - edges[b]);
    for (Index at = 0; by_gaps && at < grams.cols; ++at) g[at] += sign * grams(b, at);
    for (Index t = edges[b]; t < edges[b + 1]; ++t) {
      if (missing(y(i, t)) != by_gaps) continue;
      for (Index a = 0; a < p(); ++a) {
        const double first = (by_gaps ? -sign : sign) * weights[t] * design(t, a);
        for (Index c = 0; c < p(); ++c) g[a * p() + c] += first * design(t, c);
      }
    }
  }

  /// Solves (g + Λ)x = rhs + Λ·mean by Cholesky's method, and returns about how many coefficients
  /// the data settled.
  SYMNMF_PORTABLE double solve(const double* g, const double* rhs, Shrinkage shrinkage,
                               double* lower, double* x) const {
    double settled = 0;
    for (Index a = 0; a < p(); ++a) {
      const Prior belief = prior(a, shrinkage.label);
      const double ridge = shrinkage.strength / belief.variance + 1e-9 * g[p() * p() - 1];
      double* const line = lower + a * p();
      x[a] = rhs[a] + ridge * shrinkage.unit * belief.mean;
      for (Index c = 0; c <= a; ++c) {
        double rest = g[a * p() + c];
        for (Index j = 0; j < c; ++j) rest -= line[j] * lower[c * p() + j];
        line[c] = c < a ? rest / lower[c * p() + c] : sqrt(larger(rest, 0.0) + ridge);
        x[a] = c < a ? x[a] - line[c] * x[c] : x[a] / line[c];
      }
      settled += g[a * p() + a] / (g[a * p() + a] + ridge);
    }
    for (Index a = p() - 1; a >= 0; --a) {
      x[a] /= lower[a * p() + a];
      for (Index c = 0; c < a; ++c) x[c] -= lower[a * p() + c] * x[a];
    }
    return settled;
  }

  SYMNMF_PORTABLE void store(Index i, Index fit, const double* x, double variance) const {
    for (Index a = 0; a < p(); ++a) fits.coefficients(i, fit * p() + a) = static_cast<float>(x[a]);
    fits.variances(i, fit) = static_cast<float>(variance);
  }

  SYMNMF_PORTABLE void leave_out(Index i, Index b, const double* whole, double* rhs) const {
    for (Index a = 0; a < p(); ++a)
      rhs[a] = whole[a] - (b < blocks() ? products(i, b * p() + a) : 0);
  }

  SYMNMF_PORTABLE void fit_whole_row(Index i, const Sums* parts, Sums all, double* whole) const {
    double* const rhs = whole + p();
    double* const x = rhs + p();
    for (Index b = 0; b <= blocks(); ++b) {
      const Sums out = b < blocks() ? parts[b] : Sums();
      leave_out(i, b, whole, rhs);
      double unexplained = all.squares - out.squares;
      for (Index a = 0; a < p(); ++a) x[a] = 0;
      for (Index a = 0; a < p(); ++a) {
        for (Index c = 0; c < p(); ++c) x[c] += inverses(b, a * p() + c) * rhs[a];
      }
      for (Index a = 0; a < p(); ++a) unexplained -= x[a] * rhs[a];
      store(i, b, x, larger(unexplained, 0.0) / (all.weight - out.weight));
    }
  }

  /// The residual variance of the coefficients x on the days that `sums`, g and rhs cover, allowing
  /// for the coefficients that those days `settled`.
  SYMNMF_PORTABLE double residual_variance(Sums sums, const double* g, const double* rhs,
                                           const double* x, double settled) const {
    double unexplained = sums.squares;
    for (Index a = 0; a < p(); ++a) {
      unexplained -= 2 * x[a] * rhs[a];
      for (Index c = 0; c < p(); ++c) unexplained += x[a] * g[a * p() + c] * x[c];
    }
    return larger(unexplained, 0.0) / sums.weight / larger(1 - settled / sums.days, 0.3);
  }

  /// The residual variance starts from that of the market alone, so that a fund which tracks the
  /// market is not shrunk however few its days.
  SYMNMF_PORTABLE void fit_row_with_gaps(Index i, const Sums* parts, Sums all, const double* g,
                                         double* whole) const {
    double* const rhs = whole + p();
    double* const x = rhs + p();
    double* const fewer = x + p();
    double* const lower = fewer + p() * p();
    const double lacking = 1 - all.days / static_cast<double>(y.cols);
    const double unit_squared =
        fits.facts(i, variance_fact) * all.weight / (g[0] + 1e-9 * all.weight);
    Shrinkage shrinkage{labels[i], sqrt(unit_squared)};
    double variance = fits.facts(i, rest_fact);
    for (int round = 0; round < 3; ++round) {
      shrinkage.strength = lacking * variance / unit_squared * all.weight / all.days;
      variance = residual_variance(all, g, whole, x, solve(g, whole, shrinkage, lower, x));
    }
    for (Index b = 0; b <= blocks(); ++b) store(i, b, x, variance);
    for (Index b = 0; b < blocks(); ++b) {
      // Without most of its days, a row would have little but the prior.
      if (parts[b].days == 0 || 2 * parts[b].days > all.days) continue;
      for (Index at = 0; at < p() * p(); ++at) fewer[at] = g[at];
      add_gram(i, b, parts[b].days, -1, fewer);
      leave_out(i, b, whole, rhs);
      const double settled = solve(fewer, rhs, shrinkage, lower, x);
      const Sums kept{all.days - parts[b].days, all.weight - parts[b].weight,
                      all.values - parts[b].values, all.squares - parts[b].squares};
      store(i, b, x, residual_variance(kept, fewer, rhs, x, settled));
    }
  }

  SYMNMF_PORTABLE void operator()(Index i) const {
    auto* const parts = reinterpret_cast<Sums*>(&scratch(i, 0));
    double* const g = &scratch(i, 4 * blocks());
    double* const whole = g + p() * p();
    for (Index at = 0; at < p() * p() + p(); ++at) g[at] = 0;
    Sums all;
    for (Index b = 0; b < blocks(); ++b) {
      const Sums part = parts[b] = sum_block(i, b);
      all = {all.days + part.days, all.weight + part.weight, all.values + part.values,
             all.squares + part.squares};
      fits.presence(i, b) =
          static_cast<float>(part.days / static_cast<double>(edges[b + 1] - edges[b]));
      add_gram(i, b, part.days, 1, g);
      for (Index a = 0; a < p(); ++a) whole[a] += products(i, b * p() + a);
    }
    for (Index j = 0; j < fold_facts; ++j) fits.facts(i, j) = 0;
    fits.facts(i, days_fact) = static_cast<float>(all.days);
    const double mean = all.values / larger(all.weight, 1e-300);
    const double spread = all.squares - mean * all.values;
    if (all.days < 3 || spread <= 1e-10 * all.squares) {
      for (Index a = 0; a < p(); ++a) whole[a] = 0;
      for (Index b = 0; b <= blocks(); ++b) store(i, b, whole, 0);
      return;
    }
    const double market_sum = g[p() - 1];
    const double along = whole[0] - mean * market_sum;
    const double beta = along / (g[0] - square(market_sum) / all.weight + 1e-9 * all.weight);
    fits.facts(i, variance_fact) = static_cast<float>(spread / all.weight);
    fits.facts(i, beta_fact) = static_cast<float>(beta);
    fits.facts(i, alpha_fact) = static_cast<float>(mean - beta * market_sum / all.weight);
    fits.facts(i, rest_fact) =
        static_cast<float>(larger(spread - beta * along, 1e-6 * spread) / all.weight);
    if (all.days == static_cast<double>(y.cols)) return fit_whole_row(i, parts, all, whole);
    fit_row_with_gaps(i, parts, all, g, whole);
  }
};

FoldRegression::FoldRegression(const Small& factors, const std::vector<double>& weights,
                               const std::vector<Index>& edges)
    : edges_(edges), device_edges_(upload("edges", edges)), weights_(upload("weights", weights)) {
  Small ones(factors.rows, 1);
  ones.values.assign(factors.rows, 1);
  const Small design = side_by_side(factors, ones);
  const Small weighted = transpose(scale_columns(transpose(design), weights));
  design_ = upload("factors", design.values, design.cols);
  weighted_design_ =
      upload("weighted factors", std::vector<float>(weighted.values.begin(), weighted.values.end()),
             design.cols);
  const Small whole = transpose(design) * weighted;
  std::vector<double> grams;
  std::vector<double> inverses;
  for (std::size_t b = 0; b < edges.size(); ++b) {
    const Range days = b + 1 < edges.size() ? Range{edges[b], edges[b + 1]} : Range();
    const Small part = transpose(design.slice(days)) * weighted.slice(days);
    const Small inverse = symmetric_power(whole - part, -1);
    if (!days.empty()) grams.insert(grams.end(), part.values.begin(), part.values.end());
    inverses.insert(inverses.end(), inverse.values.begin(), inverse.values.end());
  }
  grams_ = upload("Gram matrices of blocks", grams, design.cols * design.cols);
  inverses_ = upload("inverse Gram matrices", inverses, grams_.cols);
}

void FoldRegression::fit(In y, View<const int> labels, FoldFits fits) {
  const Index p = design_.cols;
  const Out filled = filled_.workspace("returns without gaps", y.rows, y.cols);
  const Out products = products_.workspace("products with factors", y.rows, grams_.rows * p);
  copy(y, filled);
  finish_rows(filled, false);
  for (Index b = 0; b < grams_.rows; ++b) {
    const Range days{edges_[b], edges_[b + 1]};
    multiply(filled.columns(days), weighted_design_.slice(days),
             products.columns({b * p, (b + 1) * p}), {.exact = true});
  }
  const Index each = FoldRow::scratch_size(p, grams_.rows);
  for_pieces({0, y.rows}, ceil_div(device_is_gpu ? 1 << 26 : Index{thread_count()} << 17, each),
             [&](Range r) {
               const FoldFits some{fits.coefficients.slice(r), fits.variances.slice(r),
                                   fits.presence.slice(r), fits.facts.slice(r)};
               for_tasks("regressions by fold", r.size(), grams_.size() + 4 * y.cols,
                         FoldRow{y.slice(r), products.slice(r), labels.slice(r), device_edges_,
                                 design_, weights_, grams_, inverses_, some,
                                 workspace().rows.workspace("regression", r.size(), each)});
             });
}

}  // namespace symnmf
