"""`nmf` and `svd` on matrices whose entries differ in size."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from support import Result, save

on_1_and_3_ranks = pytest.mark.parametrize("ranks", [1, 3])
NOISE = 0.04


def rank_four():
    rng = np.random.default_rng(0)
    return rng.gamma(0.6, 1, (150, 4)) @ rng.gamma(0.6, 1, (4, 60)) + np.abs(
        rng.normal(0, NOISE, (150, 60))
    )


def spiked(size):
    a = rank_four()
    a[20, 7] = size
    return a


def fit_of(result):
    return (result["W"].astype(float) * result["d"]) @ result["H"].astype(float)


@on_1_and_3_ranks
@pytest.mark.parametrize("a", [rank_four() + 500, spiked(1e4)], ids=["a level", "a spike"])
def test_a_large_part_does_not_end_the_fit(a, ranks):
    fit = fit_of(Result("nmf", save("a.h5", A=a), "--k", 5, ranks=ranks))
    assert np.std(a - fit) < NOISE


@pytest.mark.parametrize("loss", ["mse", "kl", "huber", "mae"])
def test_no_loss_depends_on_the_scale(loss):
    small, large = (
        Result("nmf", save("a.h5", A=scale * rank_four()), "--k", 4, "--loss", loss)[
            "relative_error"
        ]
        for scale in (1e-9, 1e6)
    )
    assert small == pytest.approx(large, rel=0.05)


@on_1_and_3_ranks
def test_cross_validation_is_right_for_unequal_sizes_and_an_outlier(ranks):
    rng = np.random.default_rng(1)
    a = spiked(300) * rng.lognormal(0, 2, (150, 1)) * rng.lognormal(0, 2, 60)
    assert Result("nmf", save("a.h5", A=a), "--k", "cv", ranks=ranks)["k"] in (4, 5)


@pytest.mark.parametrize("start", ["fit/result.h5", "fit/result.h5:/H"])
def test_a_result_is_a_start(start):
    first = Result("nmf", save("a.h5", A=rank_four()), "--k", 4, out="fit")
    new = Result("nmf", save("b.h5", A=rank_four()[:30]), "--init", start, "--hold-h", ranks=2)
    np.testing.assert_allclose(fit_of(new), fit_of(first)[:30], atol=NOISE)


def test_a_robust_loss_does_not_hold_a_sparse_matrix_as_dense():
    a = rank_four() * (rank_four() > 2)
    scipy.io.mmwrite("a.mtx", sp.coo_matrix(a))
    sparse = Result("nmf", "a.mtx", "--k", 4, "--loss", "huber", out="sparse")
    dense = Result("nmf", save("a.h5", A=a), "--k", 4, "--loss", "huber")
    assert sparse["storage"] == "stream" and sparse["loss"] == pytest.approx(
        dense["loss"], rel=1e-3
    )


@on_1_and_3_ranks
@pytest.mark.parametrize(
    "scale, level, centre",
    [(1e10, 0, False), (1e5, 1e4, True), (0, 3e7, True)],
    ids=["a huge column", "a level", "a constant"],
)
@pytest.mark.parametrize("turned", [False, True])
def test_svd_is_lapack_s_in_any_units(scale, level, centre, turned, ranks):
    a = rank_four() + (level if scale else 0)
    a[:, 3] = scale * a[:, 3] if scale else level
    a = (a.T if turned and not centre else a).astype(np.float32)
    given = save("a.h5", A=a)
    if turned and centre:
        scipy.io.mmwrite(given := "a.mtx", sp.coo_matrix(a.astype(float)))
    result = Result("svd", given, "--k", 4, *["--center"] * centre, ranks=ranks)
    exact = np.linalg.svd(a - centre * a.mean(0, dtype=float), compute_uv=False)
    np.testing.assert_allclose(result["singular_values"], exact[:4], rtol=1e-3)
    np.testing.assert_allclose(result["V"].T @ result["V"], np.eye(4), atol=1e-5)


def test_svd_stops_at_once_past_the_rank():
    rng = np.random.default_rng(0)
    a = rng.standard_normal((300, 3)) @ rng.standard_normal((3, 200))
    result = Result("svd", save("a.h5", A=a), "--k", 12)
    assert result["converged"] and result["iterations"] <= 6
    assert np.count_nonzero(result["singular_values"]) == 3


@pytest.mark.parametrize("options", [["--loss", "huber"], ["--loss", "kl"], ["--l2", 1e-9], []])
def test_a_level_is_fitted_under_any_loss_and_with_gaps(options):
    a = rank_four() + 500
    a[::9, ::7] = np.nan
    assert np.nanstd(a - fit_of(Result("nmf", save("a.h5", A=a), "--k", 5, *options))) < 3 * NOISE


@pytest.mark.parametrize("height", [10, 200])
def test_blocks_are_no_outliers(height):
    rng = np.random.default_rng(0)
    blocks = np.arange(160)[:, None] % 7 == np.arange(70) % 7
    a = height * blocks * rng.lognormal(0, 0.2, blocks.shape) + rng.random(blocks.shape)
    assert Result("nmf", save("a.h5", A=a), "--k", "cv")["k"] == 7


@on_1_and_3_ranks
@pytest.mark.parametrize("line", ["svd --k 8", "svd --k 8 --center", "nmf --k 8"])
@pytest.mark.parametrize("empty_rows", [0, 4])
def test_k_may_use_up_the_rows(line, empty_rows, ranks):
    a = rank_four()[:8]
    a[:empty_rows] = 0
    command, *options = line.split()
    assert Result(command, save("a.h5", A=a), *options, ranks=ranks)["relative_error"] < 1e-4
