"""Solves on flat spectra, and their start."""

import numpy as np
import pytest

from support import DATA, Result, ari, load, market, needs_data, run, save


def weak_market():
    return save("r.h5", returns=market([10] * 40, 0.04, 200)[0].to_numpy().T)


@pytest.mark.parametrize(
    "storage, ranks", [("rows", 1), ("packed", 3), ("recompute", 2), ("stream", 1)]
)
def test_a_flat_spectrum_converges_in_few_passes(storage, ranks):
    line = ["cluster", weak_market(), "--k", 40, "--storage", storage]
    result = Result(*line, ranks=ranks)
    run("matrix", "r.h5", "-o", "S.h5")
    s, h = load("S.h5", "S").astype(float), result["H"].astype(float)
    assert result["converged"] and result["passes"] < 300
    assert result["relative_error"] == pytest.approx(
        ((s - h @ h.T) ** 2).sum() / (s**2).sum(), rel=2e-3
    )
    np.save("H.npy", h)
    tight = Result("factor", "S.h5", "--init", "H.npy", "--tol", 1e-7, out="tight")
    assert (
        0.99 * result["relative_error"] < tight["relative_error"] < 1.001 * result["relative_error"]
    )


@pytest.mark.parametrize(
    "options", [["--skip-diagonal"], ["--l1", 0.02], ["--l2", 0.3, "--upper-bound", 0.4]]
)
def test_direct_steps_reach_what_the_model_does(options):
    run("matrix", weak_market(), "-o", "S.h5")
    line = ["factor", "S.h5", "--k", 40, *options]
    direct, model = Result(*line), Result(*line, "--max-passes", 60, out="model")
    assert direct["converged"]
    assert direct["relative_error"] == pytest.approx(model["relative_error"], rel=0.02)


@needs_data
def test_labels_of_real_prices_do_not_depend_on_the_seed():
    line = ["cluster", DATA / "markets/india_nifty750_2019_2025_prices.csv", "--k", 22]
    first, second = (Result(*line, "--seed", seed)["labels"] for seed in (1, 2))
    assert ari(first, second) > 0.97


@needs_data
@pytest.mark.parametrize("options, most", [("--measure tpdm", 0.2), ("--storage sampled", 0.7)])
def test_many_clusters_of_real_prices_converge(options, most):
    prices = DATA / "markets/india_nifty750_2019_2025_prices.csv"
    result = Result("cluster", prices, "--k", 40, *options.split())
    assert result["converged"] and result["relative_error"] < most
