"""Matrices drawn from each of the distributions that `nmf --loss` takes, around planted factors."""

from typing import NamedTuple

import numpy as np
import scipy.special
import scipy.stats
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import mean_tweedie_deviance

POWERS = {"tweedie": 1.5, "gamma": 2, "inverse-gaussian": 3}
# φ, r or θ. Each leaves a noise about as large as the mean.
DISPERSIONS = {"tweedie": 1.5, "gamma": 0.5, "inverse-gaussian": 0.1, "nb": 2.0, "gp": 1.5}


class Planted(NamedTuple):
    a: np.ndarray
    w: np.ndarray
    h: np.ndarray


def generalised_poisson(rng: np.random.Generator, mean: np.ndarray, theta: float) -> np.ndarray:
    """It is the total of a branching process whose generations are Poisson."""
    generation = rng.poisson(mean / (1 + theta))
    total = generation.copy()
    while generation.any():
        generation = rng.poisson(generation * theta / (1 + theta))
        total += generation
    return total


def draw(loss: str, shape: tuple[int, int] = (300, 400), k: int = 4, seed: int = 0) -> Planted:
    rng = np.random.default_rng(seed)
    w, h = rng.gamma(0.7, 1, (shape[0], k)), rng.gamma(0.7, 10 / k, (k, shape[1]))
    mean, dispersion = w @ h, DISPERSIONS[loss]
    samplers = {
        "gamma": lambda: rng.gamma(1 / dispersion, dispersion * mean),
        "inverse-gaussian": lambda: rng.wald(mean, 1 / dispersion),
        # At a power of 1.5, it is a Poisson sum of exponential amounts.
        "tweedie": lambda: rng.gamma(
            rng.poisson(2 * mean**0.5 / dispersion), dispersion * mean**0.5 / 2
        ),
        "nb": lambda: rng.negative_binomial(dispersion, dispersion / (dispersion + mean)),
        "gp": lambda: generalised_poisson(rng, mean, dispersion),
    }
    return Planted(samplers[loss]().astype(float), w, h)


def reference_loss(
    loss: str, a: np.ndarray, fit: np.ndarray, dispersion: np.ndarray | None
) -> float:
    """By scikit-learn's or SciPy's formula, over the entries that are not NaN. SciPy has no
    generalised Poisson, so that is Consul's form."""
    known, fit = ~np.isnan(a), np.maximum(fit, 1e-30)
    if dispersion is None:
        return float(
            mean_tweedie_deviance(a[known], fit[known], power=POWERS[loss]) * known.sum() / 2
        )
    by_row = dispersion.astype(float)[:, None]
    if loss == "nb":
        return -float(scipy.stats.nbinom.logpmf(a, by_row, by_row / (by_row + fit))[known].sum())
    first, later = fit / (1 + by_row), by_row / (1 + by_row)
    rate = first + later * a
    terms = np.log(first) + (a - 1) * np.log(rate) - rate - scipy.special.gammaln(a + 1)
    return -float(terms[known].sum())


def matched_cosines(
    planted: Planted, w: np.ndarray, h: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each planted factor's partner among those found, and their cosine as matrices w·hᵀ."""

    def cosines(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return x.T @ y / np.outer(np.linalg.norm(x, axis=0), np.linalg.norm(y, axis=0) + 1e-30)

    both = cosines(planted.w, w) * cosines(planted.h.T, h.T)
    rows, partners = linear_sum_assignment(-both)
    return partners, both[rows, partners]
