#pragma once

// The losses that are likelihoods, for an entry a and its fit p > 0.
//
// A step of the solver keeps at least half of p. Each loss f has a second derivative that first
// falls and is then negative, so a parabola that touches f at p and meets it at p/2 lies above it
// from there on. Its curvature is 8·(f(p/2) − f(p) + f′(p)·p/2)/p², or 0 if that is negative.

#include "kernels/runtime/portable.hpp"
#include "kernels/runtime/quick_math.hpp"

namespace symnmf {

struct Parabola {
  float slope = 0;
  float curvature = 0;
};

/// That curvature for −ln p, at p = 1: 8·(ln 2 − ½).
constexpr float bend_of_logarithm = 1.5451775F;

/// Half the deviance of the Tweedie distribution whose variance is φ·pᵖᵒʷᵉʳ, for a power over 1. It
/// is the β-divergence with β = 2 − power.
struct Tweedie {
  explicit Tweedie(double given)
      : power(given), bend_of_entry(bend(1 - given)), bend_of_fit(bend(2 - given)) {}

  SYMNMF_PORTABLE double loss(double a, double p, double /*dispersion*/) const {
    const double beta = 2 - power;
    const double of_entry = a > 0 ? quick_exp(beta * quick_log(a)) : 0;
    const double of_fit = quick_exp(beta * quick_log(p));
    return (of_entry + of_fit * (beta - 1 - beta * a / p)) * (1 / (beta * (beta - 1)));
  }

  SYMNMF_PORTABLE Parabola bound(float a, float p, float /*dispersion*/) const {
    const float inverse_variance = quick_exp(static_cast<float>(-power) * quick_log(p));
    return {(p - a) * inverse_variance,
            larger(bend_of_entry * a / p - bend_of_fit, 0.0F) * inverse_variance};
  }

  double power;
  float bend_of_entry;
  float bend_of_fit;

 private:
  /// The curvature for −pᵉ/e, at p = 1.
  static float bend(double e) {
    return e == 0 ? bend_of_logarithm
                  : static_cast<float>(-8 * std::expm1(-e * std::log(2.0)) / e - 4);
  }
};

/// The limit at a power of 2, which is the Itakura-Saito divergence.
struct Gamma : Tweedie {
  Gamma() : Tweedie(2) {}

  SYMNMF_PORTABLE static double loss(double a, double p, double /*dispersion*/) {
    const double ratio = a / p;
    return ratio - quick_log(ratio) - 1;
  }
};

/// The negative log-likelihood of a count whose variance is p + p²/r.
struct NegativeBinomial {
  SYMNMF_PORTABLE static double loss(double a, double p, double r) {
    const double choices = quick_log_gamma(a + r) - quick_log_gamma(r) - quick_log_gamma(a + 1);
    return r * quick_log(1 + p / r) + (a > 0 ? a * quick_log(1 + r / p) - choices : 0);
  }

  /// Two logarithms of the curvature are replaced by rational bounds.
  SYMNMF_PORTABLE static Parabola bound(float a, float p, float r) {
    const float u = r / (r + p);
    const float s = p / (r + p);
    return {(p - a) * u / p, larger(4 * a * u * (3 - u) / (3 + 2 * u) - r * s * s, 0.0F) / (p * p)};
  }
};

/// The negative log-likelihood of a count whose variance is p·(1 + θ)² (Consul and Jain 1973).
struct GeneralisedPoisson {
  SYMNMF_PORTABLE static double loss(double a, double p, double theta) {
    const double rate = (p + theta * a) / (1 + theta);
    return rate + (a > 0
                       ? quick_log_gamma(a + 1) - a * quick_log(rate) + quick_log(1 + theta * a / p)
                       : 0);
  }

  SYMNMF_PORTABLE static Parabola bound(float a, float p, float theta) {
    const float s = p / (p + theta * a);
    return {1 / (1 + theta) - (a > 0 ? (1 + (a - 1) * s) / p : 0),
            a > 0 ? bend_of_logarithm * (1 + (a - 1) * s * s) / (p * p) : 0};
  }
};

}  // namespace symnmf
