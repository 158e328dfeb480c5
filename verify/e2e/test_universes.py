"""Markets with the traits of real ones: unequal groups, short histories, stale prices and noise."""

import functools

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import hard_markets
from support import PEARSON, Result, ari, load, on_1_and_3_ranks, run, save


def returns_of(prices):
    return prices.pct_change(fill_method=None).to_numpy()[1:].T


@functools.cache
def hard_market(name):
    values, groups = hard_markets.MARKETS[name](np.random.default_rng(7))
    return (values.to_numpy().T if name == "power_law" else returns_of(values)), groups.to_numpy()


def small_market(seed, sizes=(90, 50, 30, 20, 10), days=600):
    prices, groups = hard_markets.market(np.random.default_rng(seed), sizes, 0.3, days)
    return prices, groups.to_numpy()


def flagged(result, flag):
    return result.table("members.csv")["flags"].str.contains(flag).to_numpy()


@pytest.mark.parametrize("automatic, ranks", [(False, 1), (True, 3)])
@pytest.mark.parametrize("name", hard_markets.MARKETS)
def test_hard_markets(name, automatic, ranks):
    returns, groups = hard_market(name)
    k = groups.max() + 1
    result = Result(
        "cluster", save("r.h5", returns=returns), "--k", "auto" if automatic else k, ranks=ranks
    )
    score = hard_markets.scores(groups, result.table("members.csv"))
    assert result["k"] == k and result["structure"] and result["converged"]
    assert score["ari"] >= 0.97 and score["least_f1"] >= 0.9
    assert score["members_flagged"] <= 0.02 and score["outsiders_flagged"] >= 0.9
    assert result["balanced_market"] == (name in ("unequal", "dominant", "power_law"))
    inside = groups >= 0  # column c of H is cluster c
    assert np.mean((result["H"].argmax(1) == result["labels"])[inside]) > 0.9


def test_a_stored_matrix_of_unequal_groups():
    returns, groups = hard_market("unequal")
    run("matrix", save("r.h5", returns=returns), "-o", "S.h5", ranks=2)
    assert ari(groups, Result("factor", "S.h5", "--k", 10, ranks=3)["labels"]) > 0.99


@functools.cache
def uneven_market():
    """A third of the names list late, and a sixth are stale."""
    prices, groups = small_market(0, [60] * 5, 1500)
    prices.iloc[:1200, :100] = np.nan
    idle = (np.random.default_rng(1).random(prices.shape) < 0.75) & (np.arange(300) >= 250)
    idle[0] = False
    return prices.mask(idle).ffill(), groups


@pytest.mark.parametrize(
    "flags, ranks",
    [
        *[(["--storage", storage], 3) for storage in ("rows", "packed", "recompute", "stream")],
        (["--transform", "signed", "--storage", "gram"], 3),
        (["--measure", "tpdm", "--storage", "gram"], 3),
        (["--measure", "tpdm"], 1),
        (["--measure", "pearson"], 1),
        (["--hierarchy"], 1),
        (["--solver", "kmeans"], 1),
        (PEARSON, 1),
    ],
)
def test_late_and_stale_names_are_placed_and_named(flags, ranks):
    prices, groups = uneven_market()
    result = Result(
        "cluster", save("r.h5", returns=returns_of(prices)), "--k", 5, *flags, ranks=ranks
    )
    assert ari(groups, result["labels"]) > 0.95
    assert list(np.flatnonzero(flagged(result, "short-history"))) == list(range(100))
    assert list(np.flatnonzero(flagged(result, "stale"))) == list(range(250, 300))
    moves = np.sum(np.nan_to_num(returns_of(prices)) != 0, axis=1)
    assert list(result.table("members.csv").observations) == list(moves)
    assert "50 instrument(s) have stale prices" in result.stderr


@on_1_and_3_ranks
def test_the_monitor_places_late_and_stale_names(ranks):
    prices, groups = uneven_market()
    path = save("r.h5", returns=returns_of(prices))
    result = Result("monitor", path, "--window", 1200, "--stride", 300, ranks=ranks)
    assert result["k"] == 5
    assert all(ari(groups, result[f"{m}/labels"][-1]) > 0.9 for m in ("spearman", "losses"))
    level = result.table("signals.csv").query("measure == 'spearman'").mean_dependence
    assert np.ptp(level) < 0.03


@on_1_and_3_ranks
def test_members_say_how_each_instrument_belongs(ranks):
    prices, groups = small_market(1, [30] * 4)
    prices["CASH"] = 1.0
    prices.to_csv("prices.csv")
    sectors = np.array(["Oil, gas", "=Banks", "C", "D"])[groups]
    pd.Series(sectors, prices.columns[:-1]).to_csv("sectors.csv")
    result = Result("cluster", "prices.csv", "--truth", "sectors.csv", ranks=ranks)
    members = result.table("members.csv")
    assert (
        ",".join(members)
        == "instrument,cluster,runner_up,strength,confidence,observations,sector,flags"
    )
    assert list(members.iloc[-1]) == ["CASH", -1, -1, "", "", 600, "", ""]
    members = members[:-1]
    assert list(members.sector) == [s.replace("=", "'=") for s in sectors]
    assert list(members.runner_up) == list(np.argsort(result["closeness"][:-1])[:, -2])

    def unit(x):
        return x / np.linalg.norm(x, axis=-1, keepdims=True)

    z = pd.DataFrame(returns_of(prices)[:-1]).rank(axis=1).to_numpy()
    z = unit(z - z.mean(1, keepdims=True))
    market = unit(z.sum(0))
    z = unit(z - np.outer(z @ market, market))
    strengths = np.sum(z * unit((groups[:, None] == groups) @ z - z), axis=1)
    np.testing.assert_allclose(members.strength.astype(float), strengths, atol=2e-4)
    stored = Result("factor", save("S.h5", S=(z @ z.T).clip(0)), ranks=ranks).table("members.csv")
    np.testing.assert_allclose(stored.strength, strengths, atol=0.03)


def plain_returns(sizes, days=500):
    rng = np.random.default_rng(0)
    groups, draw = np.repeat(np.arange(len(sizes)), sizes), rng.standard_normal
    own = 0.7 * draw((len(sizes), days))[groups]
    return 0.5 * draw(days) + own + 0.6 * draw((len(groups), days)), groups


@pytest.mark.parametrize("market", ["keep", "remove"])
@pytest.mark.parametrize("transform, ranks", [("absolute", 3), ("squared", 1)])
def test_opposite_moves_are_one_cluster_where_signs_are_ignored(transform, ranks, market):
    returns, groups = plain_returns([20] * 3)
    returns[1::2] *= -1
    flags = ["--market", market, "--transform", transform]
    result = Result("cluster", save("r.h5", returns=returns), *flags, ranks=ranks)
    assert ari(groups, result["labels"]) == 1 and not flagged(result, "outsider").any()


@pytest.mark.parametrize("flags", [["--k", 3], ["--market", "keep"]])
def test_a_group_is_not_the_market_when_the_others_cancel(flags):
    returns, groups = plain_returns([20] * 3)
    returns[20:40] = np.random.default_rng(1).normal(-returns[:20].mean(0), 0.6, (20, 500))
    assert ari(groups, Result("cluster", save("r.h5", returns=returns), *flags)["labels"]) == 1


@pytest.mark.parametrize("sizes", [[90, 10], [150, 15, 15, 15]])
def test_few_tail_days_keep_a_dominant_cluster(sizes):
    returns, groups = plain_returns(sizes)
    result = Result("cluster", save("r.h5", returns=returns), "--measure", "tpdm", ranks=3)
    assert result["k"] == len(sizes) and ari(groups, result["labels"]) > 0.9


def test_few_tail_days_keep_a_group_that_listed_late():
    returns, groups = plain_returns([20] * 3, 250)
    returns[:20, 200:] = returns[40:, :150] = np.nan
    result = Result("cluster", save("r.h5", returns=returns), "--measure", "tpdm", "--k", 3)
    assert ari(groups, result["labels"]) > 0.85  # on 30 days


def test_a_start_from_a_rebalanced_run_fits_the_same_matrix():
    path = save("r.h5", returns=plain_returns([150, 15, 15, 15])[0])
    first = Result("cluster", path, out="first")
    again = Result("cluster", path, "--init", "first/result.h5:/H")
    assert again["balanced_market"] and (again["labels"] == first["labels"]).all()
    assert again["relative_error"] == pytest.approx(first["relative_error"], rel=0.01)


def test_loadings_that_a_penalty_wiped_out_give_no_labels():
    result = Result("cluster", save("r.h5", returns=plain_returns([20] * 3)[0]), "--l1", 1000)
    assert set(result["labels"]) == {-1} and "no loading" in result.stderr


@on_1_and_3_ranks
def test_signed_dependence_leaves_no_member_out(ranks):
    prices, groups = small_market(3)
    path = save("r.h5", returns=returns_of(prices))
    result = Result("cluster", path, "--transform", "signed", ranks=ranks)
    assert result["excluded"] == [] and ari(groups, result["labels"]) == 1


@pytest.mark.parametrize("k", ["auto", 2, 5])
@pytest.mark.parametrize(
    "n, days, market, ranks", [(30, 2500, 1, 1), (200, 1000, 0, 3), (600, 250, 1, 1)]
)
def test_noise_is_called_noise(n, days, market, ranks, k):
    rng = np.random.default_rng(n)
    returns = rng.standard_t(5, (n, days)) + market * rng.standard_normal(days)
    results = [Result("cluster", save("r.h5", returns=returns), "--k", k, ranks=ranks)]
    if n < days:
        results.append(
            Result("factor", save("S.h5", S=np.corrcoef(returns)), "--k", k, ranks=ranks)
        )
    for result in results:
        assert not result["structure"] and "no structure" in result.stderr
        assert result["k"] == (1 if k == "auto" else k)


def test_a_group_cut_in_two_is_pointed_out():
    result = Result(
        "cluster", save("r.h5", returns=returns_of(small_market(0, [60] * 3)[0])), "--k", 4
    )
    assert result["structure"] and "a smaller --k" in result.stderr


@pytest.mark.parametrize("seed, ranks", [(0, 1), (1, 3), (2, 1), (3, 2)])
def test_the_answer_is_steady_under_order_noise_and_format(seed, ranks):
    rng = np.random.default_rng(seed)
    prices, groups = small_market(seed, rng.integers(15, 90, rng.integers(3, 8)))
    n, k = len(groups), groups.max() + 1
    noise = np.exp(np.cumsum(0.01 * rng.standard_normal((len(prices), n // 3)), 0))
    noisy = prices.join(pd.DataFrame(noise, prices.index).add_prefix("N"))
    for table in (
        prices,
        prices.iloc[:, rng.permutation(n)],
        noisy.sample(frac=1, axis=1, random_state=seed),
    ):
        table.to_csv("prices.csv")
        result = Result("cluster", "prices.csv", ranks=ranks)
        members = result.table("members.csv").set_index("instrument")
        assert result["k"] == k and ari(groups, members.cluster[prices.columns]) == 1
    assert members["flags"].drop(prices.columns).eq("outsider").mean() >= 0.9

    run("matrix", save("r.h5", returns=returns_of(prices)), "-o", "S.h5")
    s = load("S.h5", "S")
    np.save("S.npy", s)
    scipy.io.mmwrite("S.mtx", scipy.sparse.coo_matrix(s), symmetry="general")
    for arguments in (
        ["cluster", "r.h5"],
        *(["factor", f"S.{end}"] for end in ("h5", "npy", "mtx")),
    ):
        result = Result(*arguments, ranks=ranks)
        assert result["k"] == k and ari(groups, result["labels"]) == 1, arguments
