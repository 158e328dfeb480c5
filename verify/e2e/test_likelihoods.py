"""The losses of `nmf` that are likelihoods, and its restarts."""

import numpy as np
import pytest
import scipy.sparse as sp

from counts import csr_datasets
from distributions import DISPERSIONS, POWERS, draw, matched_cosines, reference_loss
from support import Result, refusal, run, save


def fitted(fit):
    return fit["W"].astype(float) * fit["d"] @ fit["H"]


def loss_of(fit, loss, a, scale=1.0, dispersion_scale=1.0):
    by_row = None if loss in POWERS else fit.arrays["dispersion"] * dispersion_scale
    return reference_loss(loss, a, fitted(fit) * scale, by_row)


def assert_never_rises(fit):
    history = fit["history/objective"]
    assert np.diff(history).max() <= 1e-7 * history[-1]
    assert fit["objective"] <= history[-1] * (1 + 1e-7)


@pytest.mark.parametrize("loss", DISPERSIONS)
@pytest.mark.parametrize(("sparse", "ranks"), [(False, 1), (True, 3)])
def test_each_likelihood_is_the_reference_and_is_minimised(loss, sparse, ranks):
    a = draw(loss, (40, 60), 2).a
    a[np.random.default_rng(1).random(a.shape) < 0.1] = np.nan
    path = save("A.h5", **(csr_datasets(sp.csr_matrix(a)) if sparse else {"A": a}))
    fit = Result("nmf", path, "--k", 2, "--loss", loss, "--tol", 1e-9, ranks=ranks)
    least = loss_of(fit, loss, a)
    assert fit["objective"] == pytest.approx(least, rel=1e-5)
    assert_never_rises(fit)
    for scale in (0.98, 1.02):
        by_row, by_column = np.ones((40, 1)), np.ones(60)
        by_row[7] = by_column[11] = scale
        assert min(loss_of(fit, loss, a, nudge) for nudge in (by_row, by_column)) > least
        assert loss_of(fit, loss, a, dispersion_scale=scale) >= least


@pytest.mark.parametrize("loss", DISPERSIONS)
def test_its_own_loss_finds_the_factors_the_dispersion_and_the_rank(loss):
    planted = draw(loss, (200, 300), 3)
    path = save("A.h5", A=planted.a)
    own = Result("nmf", path, "--k", "cv", "--loss", loss, ranks=2)
    assert own["k"] == 3
    assert own["dispersion"] == pytest.approx(DISPERSIONS[loss], rel=0.2)
    others = [Result("nmf", path, "--k", 3, "--loss", other) for other in ("mse", "kl")]
    cosines = [matched_cosines(planted, fit["W"], fit["H"])[1].mean() for fit in (own, *others)]
    assert cosines[0] > max(cosines[1:])


@pytest.mark.parametrize("loss", ["kl", "huber", "tweedie", "nb", "gp"])
def test_penalties_and_masked_zeros_keep_the_objective_falling(loss):
    a = draw("nb", (40, 60), 3).a
    path = save("A.h5", **csr_datasets(sp.csr_matrix(a)))
    fit = Result(
        "nmf", path, "--k", 5, "--loss", loss, "--l1", 0.3, "--l2", 0.1, "--mask", "zeros", ranks=2
    )
    penalty = sum(0.3 * x.sum() + 0.05 * (x**2).sum() for x in (fit["W"], fit["H"]))
    assert fit["missing"] == (a == 0).sum()
    assert fit["objective"] - fit["loss"] == pytest.approx(penalty, rel=1e-4)
    assert_never_rises(fit)


@pytest.mark.parametrize("loss", ["gamma", "tweedie", "inverse-gaussian"])
def test_rows_of_very_unequal_size_are_all_fitted(loss):
    planted = draw("gamma", (60, 80), 2)
    a = planted.w @ planted.h * np.logspace(-3, 3, 60)[:, None]
    fit = Result("nmf", save("A.h5", A=a), "--k", 2, "--loss", loss)
    assert np.median(np.abs(fitted(fit) / a - 1), axis=1).max() < 0.05


@pytest.mark.parametrize(("loss", "seed"), [("nb", 5), ("gp", 2)])
def test_momentum_does_not_drift_on_sparse_counts(loss, seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.gamma(0.7, 1, (150, 3)) @ rng.gamma(0.7, 1 / 3, (3, 300)) / 5)
    assert_never_rises(Result("nmf", save("A.h5", A=counts), "--k", 3, "--loss", loss))


@pytest.mark.parametrize("loss", ["tweedie", "nb", "gp"])
def test_counts_with_nothing_to_find_have_rank_one(loss):
    counts = np.random.default_rng(0).poisson(0.1, (100, 120))
    assert Result("nmf", save("A.h5", A=counts), "--k", "cv", "--loss", loss)["k"] == 1


def test_tweedie_meets_its_limits_and_leaves_an_empty_row_at_zero():
    a = draw("gamma", (30, 40), 2).a
    line = ["nmf", save("A.h5", A=a), "--k", 2, "--tol", 1e-8, "--loss"]
    for power, loss in ((1, "kl"), (1.0001, "kl"), (1.9999, "gamma"), (3, "inverse-gaussian")):
        near = Result(*line, "tweedie", "--tweedie-power", power)["objective"]
        assert near == pytest.approx(Result(*line, loss)["objective"], rel=1e-3)
    a[4] = 0
    save("A.h5", A=a)
    assert Result(*line, "tweedie")["W"][4].max() < 1e-9


def test_data_that_a_loss_cannot_take_are_refused():
    counts = draw("nb", (20, 30), 2).a
    line = ["nmf", save("A.h5", A=counts), "--k", 2, "--loss"]
    for loss in (["gamma"], ["inverse-gaussian"], ["tweedie", "--tweedie-power", 2.5]):
        assert f"{(counts == 0).sum()} zeros" in refusal(*line, *loss, ranks=2)
        assert Result(*line, *loss, "--mask", "zeros")["converged"]
    assert "needs --loss tweedie" in refusal(*line, "kl", "--tweedie-power", 1.5)
    save("A.h5", A=counts + 0.5)
    assert all("not whole numbers" in refusal(*line, loss) for loss in ("nb", "gp"))
    save("A.h5", A=1e11 * (counts + 1))
    assert "another unit" in refusal(*line, "inverse-gaussian")


def test_restarts_keep_the_best_fit_and_tell_planted_factors_from_surplus_ones():
    planted = draw("nb", (150, 200), 3)
    mean = planted.w @ planted.h
    a = np.abs(mean + np.random.default_rng(1).normal(0, 0.1 * mean.mean(), mean.shape))
    line = ["nmf", save("A.h5", A=a), "--k", 6]
    single, fit = Result(*line), Result(*line, "--restarts", 10, ranks=2)
    assert fit["objective"] <= min(single["objective"] * (1 + 1e-4), *fit["other_objectives"])
    partners = matched_cosines(planted, fit["W"], fit["H"])[0]
    assert np.take(fit["stability"], partners).min() > 0.95
    assert np.median(np.delete(fit["stability"], partners)) < 0.8
    run("report", "out")
    assert "Stability" in (fit.folder / "report.html").read_text()
    assert "fix the start" in refusal(
        *line, "--restarts", 2, "--init", "out/result.h5", "-o", "next"
    )
