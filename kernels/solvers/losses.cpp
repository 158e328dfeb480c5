#include "kernels/solvers/losses.hpp"

#include "kernels/runtime/loops.hpp"
#include "kernels/solvers/distributions.hpp"

namespace symnmf {

template <class Use>
void with_distribution(const LossRule& rule, const Use& use) {
  if (rule.loss == Loss::nb) return use(NegativeBinomial());
  if (rule.loss == Loss::gp) return use(GeneralisedPoisson());
  rule.power == 2 ? use(Gamma()) : use(Tweedie(rule.power));
}

/// A Tweedie loss has no dispersions, and so reads any number in their place.
SYMNMF_PORTABLE In or_any(In dispersions, In a) { return dispersions.cols > 0 ? dispersions : a; }

/// The work of an entry under a distribution, as share_work() counts it.
constexpr Index cost_of_a_likelihood = 8;

template <class Distribution>
void weigh_by(Distribution distribution, In a, float least, In dispersions, Out fits, Out weights) {
  for_many_entries(
      "weigh by likelihood", a.rows, a.cols,
      KOKKOS_LAMBDA(Index i, Index j) {
        const float value = a(i, j);
        const float p = fits(i, j);
        const Parabola bound = distribution.bound(value, larger(p, least), dispersions[i]);
        weights(i, j) = missing(value) ? 0 : bound.curvature;
        fits(i, j) = missing(value) ? 0 : bound.curvature * p - bound.slope;
      },
      cost_of_a_likelihood);
}

template <class Distribution>
SYMNMF_PORTABLE double loss_under(const Distribution& distribution, float a, float p, float least,
                                  double dispersion) {
  const double loss = distribution.loss(a, larger(p, least), dispersion);
  return missing(a) ? 0 : loss;
}

template <class Distribution>
void find_losses(Distribution distribution, In a, In fits, float least, In dispersions,
                 Out losses) {
  for_many_entries(
      "find losses", a.rows, a.cols,
      KOKKOS_LAMBDA(Index i, Index j) {
        losses(i, j) = static_cast<float>(
            loss_under(distribution, a(i, j), fits(i, j), least, dispersions[i]));
      },
      cost_of_a_likelihood);
}

// A row's loss is taken at three dispersions, evenly spaced in their logarithm, and then at the
// lowest point of the parabola through those. The dispersion moves there if its loss is lower.
template <class Distribution>
void search_dispersions(Distribution distribution, In a, In fits, float least, Out dispersions) {
  constexpr double spacing = 0.1;
  constexpr double longest_step = 2;
  constexpr double largest_logarithm = 12;  // beyond it, counts cannot be told from Poisson's
  for_rows(
      "search dispersions", a.rows, 4 * cost_of_a_likelihood * a.cols,
      KOKKOS_LAMBDA(const Team& team) {
        const Index i = team.league_rank();
        const double now = log(double{dispersions[i]});
        const auto loss_at = [&](double logarithm) {
          const double dispersion = static_cast<float>(exp(logarithm));
          return team_sum(team, a.cols, [&](Index j) {
            return loss_under(distribution, a(i, j), fits(i, j), least, dispersion);
          });
        };
        const double below = loss_at(now - spacing);
        const double here = loss_at(now);
        const double above = loss_at(now + spacing);
        const double fall = spacing * (below - above) / 2;
        const double step =
            fall / larger(below - 2 * here + above, fabs(fall) / longest_step + 1e-300);
        const double aim = smaller(larger(now + step, -largest_logarithm), +largest_logarithm);
        const double beside = now + (fall > 0 ? spacing : -spacing);
        const bool aim_gains = loss_at(aim) < here;
        const bool beside_gains = smaller(below, above) < here && fabs(beside) < largest_logarithm;
        team.team_barrier();
        if (team.team_rank() == 0 && (aim_gains || beside_gains))
          dispersions[i] = static_cast<float>(exp(aim_gains ? aim : beside));
      });
}

void improve_dispersions(In a, In fits, LossRule rule, Out dispersions) {
  rule.loss == Loss::nb
      ? search_dispersions(NegativeBinomial(), a, fits, rule.width, dispersions)
      : search_dispersions(GeneralisedPoisson(), a, fits, rule.width, dispersions);
}

void sum_pearson(In a, In fits, LossRule rule, View<double> sum) {
  sum_entries(
      "sum Pearson residuals", a.rows, a.cols, sum, KOKKOS_LAMBDA(Index i, Index j) {
        const double p = larger(fits(i, j), rule.width);
        return TwoSums{
            missing(a(i, j)) ? 0 : square(a(i, j) - p) * quick_exp(-rule.power * quick_log(p))};
      });
}

void weigh_entries(In a, LossRule rule, In dispersions, Out fits, Out weights) {
  if (is_tweedie(rule.loss) || has_row_dispersions(rule.loss)) {
    return with_distribution(rule, [&](auto distribution) {
      weigh_by(distribution, a, rule.width, or_any(dispersions, a), fits, weights);
    });
  }
  const float bend = bend_of_logarithm;
  const float implied = rule.zeros_implied ? 1 : 0;
  const float width = rule.width;
  if (rule.loss == Loss::kl) {
    return for_many_entries(
        "weigh by divergence", a.rows, a.cols, KOKKOS_LAMBDA(Index i, Index j) {
          const float value = a(i, j);
          const float reach = 1 / larger(fits(i, j), width);
          const float ratio = value * reach;
          weights(i, j) = missing(value) ? 0 : bend * ratio * reach;
          fits(i, j) = implied + (missing(value) ? 0 : (bend + 1) * ratio - 1);
        });
  }
  const float top = rule.loss == Loss::mae ? 1 : width;
  const bool squared = rule.loss == Loss::mse;
  for_many_entries(
      "weigh by residual", a.rows, a.cols, KOKKOS_LAMBDA(Index i, Index j) {
        const float value = a(i, j);
        const float robust = top / larger(fabsf(value - fits(i, j)), width);
        const float weight = squared ? 1 : robust;
        weights(i, j) = (missing(value) ? 0 : weight) - implied;
        fits(i, j) = missing(value) ? 0 : weight * value;
      });
}

SYMNMF_PORTABLE double loss_at(float a, float p, const LossRule& rule) {
  const double miss = fabs(static_cast<double>(a) - p);
  if (rule.loss == Loss::mse) return miss * miss / 2;
  if (rule.loss == Loss::kl) return (a > 0 ? a * (logf(a / larger(p, rule.width)) - 1.0) : 0) + p;
  const auto inner = smaller<double>(miss, rule.width);
  return inner * (miss - inner / 2) / (rule.loss == Loss::mae ? rule.width : 1);
}

void sum_losses(In a, In fits, LossRule rule, In dispersions, Out space, View<double> sums) {
  // A sum does not vectorise, so the costly losses are found by a loop of their own.
  const bool found = is_tweedie(rule.loss) || has_row_dispersions(rule.loss);
  if (found) {
    with_distribution(rule, [&](auto distribution) {
      find_losses(distribution, a, fits, rule.width, or_any(dispersions, a), space);
    });
  }
  sum_entries(
      "sum losses", a.rows, a.cols, sums, KOKKOS_LAMBDA(Index i, Index j) {
        const float p = fits(i, j);
        TwoSums terms;
        if (!missing(a(i, j)))
          terms = {found ? space(i, j) : loss_at(a(i, j), p, rule), square(double{a(i, j)} - p)};
        if (rule.zeros_implied) terms += {-loss_at(0, p, rule), -square(p)};
        return terms;
      });
}

void pair_products(In x, Out pairs) {
  for_entries(
      "pair products", x.rows, x.cols, KOKKOS_LAMBDA(Index i, Index a) {
        const Index end = a + 1 < x.cols ? packed_at(a + 1, 0) : pairs.cols;
        for (Index b = 0; b <= a; ++b) pairs(i, packed_at(a, 0) + b) = x(i, a) * x(i, b);
        for (Index at = packed_at(a + 1, 0); at < end; ++at) pairs(i, at) = 0;
      });
}

}  // namespace symnmf
