"""`pca`, against LAPACK."""

import numpy as np
import pandas as pd
import pytest

from support import (
    CLEAN_RETURNS,
    FORMS,
    Result,
    csv,
    market,
    on_1_and_3_ranks,
    refusal,
    save,
)


@pytest.mark.parametrize("flags", [[], ["--correlation"], ["--passes", 6]])
def test_pca(flags):
    x = CLEAN_RETURNS - CLEAN_RETURNS.mean()
    x = (x / x.std() if "--correlation" in flags else x).to_numpy()
    values, vectors = np.linalg.eigh(np.cov(x.T))
    leading = vectors[:, ::-1][:, :4]
    leading *= np.sign(leading[np.abs(leading).argmax(0), range(4)])
    result = Result("pca", FORMS / "clean.csv", "--k", 4, *flags, ranks=3)
    np.testing.assert_allclose(result["components"], leading, atol=1e-4)
    np.testing.assert_allclose(result["eigenvalues"], values[::-1][:4], rtol=1e-5)
    np.testing.assert_allclose(
        result["explained_variance_ratio"], values[::-1][:4] / values.sum(), rtol=1e-5
    )
    np.testing.assert_allclose(result["scores"], x @ leading, atol=1e-4 * np.abs(x).max())


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("misprint", [1e2, 1e4, 1e7])
def test_a_bad_print_hides_no_component(misprint, ranks):
    returns = CLEAN_RETURNS.to_numpy(np.float32).T.copy()
    returns[5, 70] = misprint
    centred = returns - returns.mean(1, keepdims=True, dtype=np.float64)
    vectors, sizes, _ = np.linalg.svd(centred, full_matrices=False)
    result = Result(
        "pca", save("returns.h5", returns=returns), "--k", 5, "--splits", "warn", ranks=ranks
    )
    np.testing.assert_allclose(
        result["eigenvalues"], sizes[:5] ** 2 / (len(CLEAN_RETURNS) - 1), rtol=1e-4
    )
    np.testing.assert_allclose(np.abs(result["components"]), np.abs(vectors[:, :5]), atol=1e-3)
    assert result["converged"]


def test_pca_refuses_more_components_than_there_are():
    returns = np.tile(CLEAN_RETURNS.to_numpy().T[:3], (4, 1))
    assert "the 3 components" in refusal("pca", save("returns.h5", returns=returns), "--k", 5)


@on_1_and_3_ranks
@pytest.mark.parametrize("late", [[0], [0, 1, 2, 7, 13], range(0, 24, 2)])
def test_pca_is_not_biased_by_late_listings(late, ranks):
    returns = market([6] * 4, days=1500)[0]
    whole = returns.cov().to_numpy()
    returns.iloc[:1000, list(late)] = np.nan
    result = Result("pca", csv(returns), "--k", 2, "--covariance", ranks=ranks)
    np.testing.assert_allclose(result["covariance"].diagonal(), returns.var(), rtol=1e-4)
    assert result["covariance"][late].sum() == pytest.approx(whole[late].sum(), rel=0.12)
    np.testing.assert_allclose(result["eigenvalues"], np.linalg.eigvalsh(whole)[:-3:-1], rtol=0.1)


def test_pca_gives_singular_values_and_the_covariance():
    returns = pd.read_csv(FORMS / "returns.csv", index_col=0)
    fit = Result("pca", FORMS / "returns.csv", "--k", 3, "--covariance", ranks=2)
    np.testing.assert_allclose(fit["covariance"], returns.cov(), atol=1e-9)
    expected = np.linalg.svd(returns - returns.mean())[1][:3]
    np.testing.assert_allclose(fit["singular_values"], expected, rtol=1e-5)
