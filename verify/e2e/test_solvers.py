"""The published solvers, and restarts."""

import numpy as np
import pytest

from support import (
    PEARSON,
    ROOT,
    Result,
    grouped_matrix,
    save,
)


@pytest.mark.parametrize("deck", ["mixing-correlation", "mixing-tpdm"])
def test_mixing_models(deck):
    result = Result(
        "cluster",
        "planted:400",
        "--config",
        ROOT / "inputs" / f"{deck}.toml",
        "--groups",
        12,
        "--k",
        12,
    )
    assert result["ari_vs_truth"] >= 0.98


def test_restarts_keep_the_lowest_error():
    result = Result("factor", save("S.h5", S=grouped_matrix(noise=4)[0]), "--k", 7, "--restarts", 4)
    runs = result["restarts"]
    assert len(set(runs["errors"])) == 4 and result["relative_error"] == min(runs["errors"])
    assert runs["ari_vs_best"][np.argmin(runs["errors"])] == 1


def test_adaptgrow_seeds_and_grows_phi():
    path = save("S.h5", S=grouped_matrix(300, 6)[0])
    common = ["factor", path, "--solver", "adaptgrow", "--crossover", 0]
    assert Result(*common, "--k", 5)["history/phi"][0] == 1  # the gap lies just past k
    grown = Result(*common, "--k", 6, "--tol", 1e-9, "--max-iter", 900, ranks=2)
    assert list(dict.fromkeys(grown["history/phi"])) == [0.5, 1]
    assert "gamma" in grown.stderr and "phi grows to 1" in grown.stderr


@pytest.mark.parametrize("lr, seed, ranks", [(2, 0, 1), (2, 1, 1), (2, 2, 2), (20, 0, 1)])
def test_a_long_step_still_reaches_the_published_error(lr, seed, ranks):
    common = ["cluster", "planted:1000", *PEARSON, "--solver", "adaptgrow", "--lr", lr]
    result = Result(*common, "--seed", seed, ranks=ranks)
    assert result["converged"] and result["relative_error"] < 4e-4
    assert not Result(*common, "--seed", seed, "--max-iter", 60)["converged"]
