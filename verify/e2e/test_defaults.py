"""Inputs on which a plain method goes wrong, with no option given."""

import numpy as np
import pandas as pd
import pytest

from support import Result, ari, csv, market, prices_of, refusal

on_1_and_3_ranks = pytest.mark.parametrize("ranks", [1, 3])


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


@on_1_and_3_ranks
@pytest.mark.parametrize("sizes", [[150, 30], [40, 40], [300, 20, 20], [120]])
def test_outsiders_are_flagged_and_not_confident(sizes, ranks):
    returns, groups = market([*sizes, 60], [0.2] * len(sizes) + [0])
    members = Result("cluster", csv(returns), "--resamples", 6, ranks=ranks).table("members.csv")
    outside, flagged = groups == len(sizes), members["flags"].str.contains("outsider")
    assert flagged[outside].mean() >= 0.8 and flagged[~outside].mean() <= 0.05
    assert (members.confidence[flagged] == 0).all()


def world(closes, days=1000):
    """Six industries in markets that close at these thirds of a day."""
    thirds, industry = market([10 * len(closes)] * 6, days=3 * days + 2)
    close = np.resize(closes, len(industry))
    columns = [
        thirds.to_numpy()[c:, i][: 3 * days].reshape(-1, 3).sum(1) for i, c in enumerate(close)
    ]
    frame = pd.DataFrame(np.transpose(columns) / 3**0.5, thirds.index[:days], thirds.columns)
    return frame, industry


@on_1_and_3_ranks
@pytest.mark.parametrize("closes", [[0, 1, 2], [0, 2], [0, 0, 0]])
def test_markets_hours_apart_cluster_by_industry(closes, ranks):
    returns, industry = world(closes)
    result = Result("cluster", csv(returns), ranks=ranks)
    assert ari(industry, result["labels"]) == 1 and result["warnings"] == []
    assert result["summed_days"] == (6 if any(closes) else 1)


def test_a_monitor_and_assign_know_of_time_zones():
    returns, industry = world([0, 1, 2])
    line = ["monitor", csv(returns), "--window", 500, "--stride", 250, "--measure", "spearman"]
    assert min(ari(industry, labels) for labels in Result(*line)["spearman/labels"]) > 0.95
    Result("cluster", csv(returns.iloc[:, 1::2]), out="fit")
    placed = Result("assign", csv(returns.iloc[:, ::2]), "--to", "fit")
    assert ari(industry[::2], placed["labels"]) == 1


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


@on_1_and_3_ranks
def test_percent_against_fractions_is_asked_about(ranks):
    factors = market([3])[0]
    fund = (factors @ [1, 0.5, -0.5]).to_frame("FUND")
    for series, given, option in [
        (100 * fund, factors, "--values"),
        (fund, 100 * factors, "--factor-values"),
    ]:
        line = ["regress", csv(series), "--factors", csv(given, "factors.csv")]
        assert f"give {option} percent" in refusal(*line, ranks=ranks)
        exposures = Result(*line, option, "percent", ranks=ranks)["exposures"]
        np.testing.assert_allclose(exposures, [[1, 0.5, -0.5]], atol=1e-4)
    alike = Result("regress", csv(100 * fund), "--factors", "factors.csv")
    np.testing.assert_allclose(alike["exposures"], [[1, 0.5, -0.5]], atol=1e-4)
    assert "--values percent" in refusal("risk", "factors.csv", ranks=ranks)


@on_1_and_3_ranks
def test_the_kind_of_a_matrix_is_told_from_all_of_it(ranks):
    returns, groups = market([40] * 4, days=500)
    affinity = np.exp(2 * returns.corr() - 2) - np.eye(160)
    assert ari(groups, Result("factor", csv(affinity), "--k", 4, ranks=ranks)["labels"]) == 1
    returns = returns / returns.std() * np.repeat([2, 20], [120, 40])
    assert "--matrix covariance" in refusal("factor", csv(returns.cov()), ranks=ranks)


def test_calm_returns_in_percent_are_asked_about():
    assert "--values percent" in refusal("risk", csv(7 * market([10] * 3)[0]))


@on_1_and_3_ranks
def test_assign_after_a_cluster_is_delisted(ranks):
    returns, groups = market([20] * 5, days=800)
    prices, new = prices_of(returns), (np.arange(100) % 4 == 0) & (groups > 0)
    prices.iloc[300:, groups == 0] = np.nan
    Result("cluster", csv(prices.loc[:, ~new].iloc[:600]), "--k", 5, out="fit")
    placed = Result("assign", csv(prices.loc[:, new].iloc[400:]), "--to", "fit", ranks=ranks)
    assert ari(groups[new], placed["labels"]) == 1
    later = Result("assign", csv(prices.loc[:, groups > 0].iloc[620:]), "--to", "fit", ranks=ranks)
    assert later["cluster_returns"] == "input" and ari(groups[groups > 0], later["labels"]) == 1


@on_1_and_3_ranks
@pytest.mark.parametrize(
    "recipe", ["--transform absolute --market keep", "--measure tpdm", "--horizon 5"]
)
def test_assign_follows_the_recipe_of_the_run(recipe, ranks):
    returns, groups = market([24] * 4, 0 if "tpdm" in recipe else 0.3, 1500)
    if "absolute" in recipe:
        returns *= np.resize([1, 1, -1, -1], 96)
    if "tpdm" in recipe:  # groups that show only in their crashes
        returns -= 0.08 * (np.random.default_rng(1).random((1500, 4)) < 0.01)[:, groups]
    fit = Result("cluster", csv(returns.iloc[:, ::2]), "--k", 4, *recipe.split(), out="fit")
    for given, labels in [
        (returns.iloc[:, 1::2], fit["labels"]),
        (returns, fit["labels"].repeat(2)),
    ]:
        placed = Result("assign", csv(given), "--to", "fit", ranks=ranks)
        assert (placed["labels"] == labels).all() and ari(groups[::2], fit["labels"]) == 1
