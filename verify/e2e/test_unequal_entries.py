"""`nmf` and `svd` on matrices whose entries differ in size."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from rectangles import NOISE, rank_four
from support import Result, on_1_and_3_ranks, save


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


def test_an_overfitted_rank_does_not_win_cross_validation_by_luck():
    rng = np.random.default_rng(0)
    planted = rng.gamma(0.5, 1, (200, 5)) @ rng.gamma(0.5, 1, (5, 80))
    a = np.maximum(planted + rng.normal(0, 0.05, planted.shape), 0)
    a[3, 4] = 100
    assert Result("nmf", save("a.h5", A=a), "--k", "cv")["k"] in (5, 6)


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
