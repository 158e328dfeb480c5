"""The finest level, for series and for stored matrices."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from support import Result, ari, csv, market, refusal, save

SECTORS, INDUSTRIES = market([40] * 4, 0.4, 500), market([8] * 20, 0.4, 500, seed=1)
NESTED = SECTORS[0] + INDUSTRIES[0]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    "line",
    [
        "cluster",
        "cluster --storage recompute",
        "cluster --storage sampled",
        "cluster --measure pearson --market keep",
        "factor",
    ],
)
def test_the_finest_level_is_the_industries(line, ranks):
    command, *options = line.split()
    given = csv(NESTED.corr() if command == "factor" else NESTED)
    result = Result(command, given, "--k", "finest", *options, ranks=ranks)
    assert result["k"] == result["rank"]["levels"][-1] == 20 and result["structure"]
    assert ari(INDUSTRIES[1], result["labels"]) == 1
    assert np.mean(result["H"].argmax(1) == result["labels"]) > 0.9


@pytest.mark.parametrize("command", ["cluster", "factor"])
def test_noise_has_no_finer_level(command):
    returns = market([150], 0, 400)[0]
    result = Result(
        command, csv(returns.corr() if command == "factor" else returns), "--k", "finest"
    )
    assert result["k"] == 1 and not result["structure"]


def test_risk_finds_the_pairs_that_cluster_finds():
    returns, groups = market([2] * 60, 0.4, 500)
    for command in ("cluster", "risk"):
        assert ari(groups, Result(command, csv(returns), out=command)["labels"]) == 1


def test_a_start_fixes_the_rank():
    Result("cluster", csv(NESTED), out="first")
    assert "--init" in refusal("cluster", "in.csv", "--k", "finest", "--init", "first/result.h5")


def test_a_stored_correlation_without_a_gap_gets_its_sectors():
    returns, groups = market([20] * 10, np.linspace(0.3, 0.06, 10), 750)
    returns += market([5] * 40, np.linspace(0.02, 0.3, 40), 750, seed=1)[0] / 2
    result = Result("factor", save("S.h5", S=returns.corr().to_numpy()))
    assert ari(groups, result["labels"]) > 0.8


@pytest.mark.parametrize("inside", [0, 0.6])
def test_a_graph_is_judged_against_the_noise_of_graphs(inside):
    rng = np.random.default_rng(0)
    source = np.repeat(np.arange(2400), 10)
    near = rng.integers(0, 200, len(source)) * 12 + source % 12
    target = np.where(rng.random(len(source)) < inside, near, rng.integers(0, 2400, len(source)))
    links = scipy.sparse.coo_matrix((np.ones(len(source)), (source, target)), (2400, 2400))
    scipy.io.mmwrite("S.mtx", (links + links.T > 0).astype(float))
    assert Result("factor", "S.mtx", "--k", 12)["structure"] == (inside > 0)
