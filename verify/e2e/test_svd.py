"""`svd`, against LAPACK."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from rectangles import counts, rank_four, stored
from support import Result, on_1_and_3_ranks, save


@pytest.mark.parametrize(
    ("sparse", "ranks", "options"),
    [(False, 1, []), (True, 3, ["--center"]), (True, 2, ["--storage", "stream"])],
)
def test_singular_triplets_match_lapack(sparse, ranks, options):
    a = counts(210, 130, 4)
    a[5, 5] = -3e5
    fit = Result("svd", stored(a, sparse), "--k", 8, *options, ranks=ranks)
    a -= a.mean(0) * ("--center" in options)
    values = np.linalg.svd(a, compute_uv=False)
    np.testing.assert_allclose(fit["singular_values"], values[:8], rtol=1e-5)
    np.testing.assert_allclose(fit["U"].T @ fit["U"], np.eye(8), atol=1e-4)
    np.testing.assert_allclose(fit["U"].T @ a @ fit["V"] / values[:8, None], np.eye(8), atol=2e-3)


def test_a_randomized_svd_takes_its_passes_and_a_low_rank_is_named():
    a = counts(90, 60, 3)
    fit = Result("svd", stored(a, True), "--k", 3, "--method", "randomized", "--max-passes", 4)
    np.testing.assert_allclose(fit["singular_values"], np.linalg.svd(a)[1][:3], rtol=1e-4)
    assert fit["iterations"] <= 4
    flat = Result("svd", stored(a[:, :2] @ a[:2], False), "--k", 4)
    assert "rank 2" in flat.stderr and flat["singular_values"][2:] == [0, 0]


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
