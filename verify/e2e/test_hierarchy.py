"""`--hierarchy`."""

from pathlib import Path

import numpy as np
import pytest

from support import (
    Result,
    ari,
    grouped_matrix,
    load,
    run,
    save,
)


@pytest.mark.parametrize(
    "seed, flags", [(0, []), (1, ["--market", "keep"]), (2, ["--measure", "pearson"])]
)
def test_the_hierarchy_recovers_sectors_and_industries(seed, flags):
    rng = np.random.default_rng(seed)
    industry = rng.permutation(np.arange(240) % 12)
    draw = rng.standard_normal
    returns = (
        0.5 * draw(800)
        + 0.8 * draw((4, 800))[industry // 3]
        + 0.6 * draw((12, 800))[industry]
        + draw((240, 800))
    )
    result = Result("cluster", save("returns.h5", returns=returns), "--hierarchy", *flags, ranks=2)
    assert result["k"] == 12 and ari(industry, result["labels"]) == 1
    run("matrix", "returns.h5", *flags, "-o", "S.h5")
    s, h = load("S.h5", "S").astype(float), result["H"].astype(float)
    assert result["relative_error"] == pytest.approx(
        np.sum((s - h @ h.T) ** 2) / np.sum(s**2), abs=1e-5
    )
    leaf = result["labels"] == 0
    block = s[np.ix_(leaf, leaf)]
    assert h[leaf, 0] == pytest.approx(block.sum(1) / np.sqrt(block.sum()), rel=1e-3)
    tree = result.table("tree.csv")
    under = {
        node.node: set(industry[result["labels"] == node.cluster]) for node in tree.itertuples()
    }
    for node in list(tree.itertuples())[:0:-1]:
        under[node.parent] |= under[node.node]
    assert all(
        {3 * sector, 3 * sector + 1, 3 * sector + 2} in under.values() for sector in range(4)
    )
    run("report", "out")
    assert Path("out/figures/tree.pdf").exists()


def test_a_hierarchy_that_is_cut_short_says_so():
    path = save("S.h5", S=grouped_matrix(120, 6, noise=3)[0])
    assert Result("factor", path, "--hierarchy")["converged"]
    cut = Result("factor", path, "--hierarchy", "--solver", "adagrad", "--max-iter", 5)
    assert not cut["converged"] and "not converged" in cut.stderr


def test_a_hierarchy_of_noise_is_called_noise():
    noise = save("r.h5", returns=np.random.default_rng(0).standard_normal((150, 400)))
    assert not Result("cluster", noise, "--hierarchy")["structure"]
