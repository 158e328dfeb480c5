"""The choice of k."""

from pathlib import Path

import numpy as np
import pytest

import hard_markets
from support import (
    Result,
    ari,
    csv,
    grouped_matrix,
    market,
    on_1_and_3_ranks,
    run,
    save,
)


@pytest.mark.parametrize("k", [5, 24])
def test_cross_validation_finds_ranks_that_no_wide_gap_shows(k):
    rng = np.random.default_rng(k)
    h = np.eye(k)[np.arange(480) % k] * np.geomspace(1, 0.33, k) * rng.uniform(0.8, 1.2, (480, 1))
    noise = np.triu(rng.normal(0, 0.12 / k**0.5, (480, 480)))
    path = save("S.h5", S=h @ h.T + noise + noise.T + np.diag(rng.uniform(0, 45 / k, 480)))
    assert Result("factor", path, "--matrix", "similarity")["k"] == k
    result = Result("factor", path, "--matrix", "similarity", "--k", "cv", ranks=2)
    assert result["k"] == k and len(result["rank"]["curve"]["k"]) > k
    run("report", "out")
    assert Path("out/figures/cross_validation.png").exists()


@on_1_and_3_ranks
@pytest.mark.parametrize(
    "sizes, days",
    [
        ([2] * 5, 3000),
        ([3, 3, 4], 500),
        ([5, 5], 250),
        ([4] * 3, 250),
        ([10] * 30, 250),
        ([3, 9] * 25, 250),
    ],
)
def test_k_is_found_for_small_groups(sizes, days, ranks):
    returns, groups = market(sizes, 0.3, days)
    result = Result("cluster", csv(returns), ranks=ranks)
    assert result["k"] == len(sizes)
    assert ari(groups, result["labels"]) > 0.99


def test_a_hundred_groups_are_found_in_a_year():
    returns, groups = market([10] * 100, 0.3, 250)
    assert ari(groups, Result("cluster", csv(returns))["labels"]) > 0.99


@pytest.mark.parametrize("n, days", [(10, 60), (10, 3000), (14, 250), (40, 1000), (600, 250)])
def test_a_market_and_noise_are_one_cluster(n, days):
    result = Result("cluster", csv(market([n], 0, days)[0]))
    assert result["k"] == 1 and not result["structure"]


@on_1_and_3_ranks
@pytest.mark.parametrize("command", ["cluster", "factor"])
def test_a_giant_beside_crumbs_is_split(command, ranks):
    returns, groups = market([12] * 20 + [25] * 3, [0.2] * 20 + [0.74] * 3, 250)
    given = csv(returns if command == "cluster" else returns.corr())
    assert ari(groups, Result(command, given, ranks=ranks)["labels"]) > 0.9


def test_a_true_giant_stays_whole():
    returns, groups = market([300] + [4] * 3, [0.2] + [0.7] * 3, 500)
    assert ari(groups, Result("cluster", csv(returns), "--k", 4)["labels"]) == 1
    returns, groups = market([300] + [20] * 3, 0.4, 500)
    returns += 0.004 * np.random.default_rng(0).standard_t(2, returns.shape)
    assert ari(groups, Result("factor", csv(returns.corr()))["labels"]) > 0.95


def test_nested_groups_offer_their_finer_level():
    sectors, industries = market([60] * 5, 0.4, 250)[0], market([6] * 50, 0.6, 250, seed=1)[0]
    levels = Result("cluster", csv(sectors + industries))["rank"]["levels"]
    assert levels[0] == 5 and 40 <= levels[-1] <= 60


@pytest.mark.parametrize("measure", ["spearman", "tpdm"])
@pytest.mark.parametrize("groups", [1, 3, 24, 70])
def test_automatic_rank(measure, groups):
    assert (
        Result("cluster", "planted:1400", "--groups", groups, "--measure", measure, ranks=2)["k"]
        == groups
    )


def test_automatic_rank_of_stored_matrices():
    for k in (1, 3):
        assert Result("factor", save("S.h5", S=grouped_matrix(200, k)[0]))["k"] == k
    smooth = np.exp(-np.abs(np.subtract.outer(np.arange(100), np.arange(100))) / 5)
    stretches = Result("factor", save("S.h5", S=smooth))
    assert np.count_nonzero(np.diff(stretches["labels"])) + 1 == stretches["k"] > 1


def test_the_number_of_observations_is_not_taken_for_a_rank():
    rng = np.random.default_rng(0)
    noise = save("noise.h5", S=np.corrcoef(rng.standard_normal((300, 50))))
    assert Result("factor", noise)["k"] == 1
    blocks = Result("factor", save("S.h5", S=np.kron(np.eye(50), np.ones((4, 4)))))
    assert blocks["k"] == 50 and blocks["structure"]


@on_1_and_3_ranks
def test_sectors_and_industries_are_both_reported(ranks):
    rng = np.random.default_rng(0)
    industry, draw = np.arange(240) % 12, rng.standard_normal
    sectors = 0.8 * draw((4, 800))[industry // 3]
    returns = 0.5 * draw(800) + sectors + 0.6 * draw((12, 800))[industry] + draw((240, 800))
    for arguments in (
        ["cluster", save("r.h5", returns=returns)],
        ["factor", save("S.h5", S=np.corrcoef(returns))],
    ):
        result = Result(*arguments, ranks=ranks)
        assert result["rank"]["levels"] == [4, 12] and ari(industry, result["labels"]) == 1
        assert "--k 4 gives a broader level" in result.stderr


@pytest.mark.parametrize("groups, ranks", [(3, 1), (6, 3)])
def test_cross_validation_does_not_count_differences_within_groups(groups, ranks):
    assert (
        Result("cluster", "planted:2000", "--groups", groups, "--k", "cv", ranks=ranks)["k"]
        == groups
    )


@on_1_and_3_ranks
def test_a_given_k_finds_a_tiny_group_instead_of_cutting_a_large_one(ranks):
    prices, groups = hard_markets.MARKETS["unequal"](np.random.default_rng(1))
    assert ari(Result("cluster", csv(prices), "--k", 10, ranks=ranks)["labels"], groups) == 1
