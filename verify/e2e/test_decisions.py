"""Confidence, sectors, the neighbour graph, `assign`, and the report that shows them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hard_markets import market
from support import FORMS, ROOT, Result, ari, clean_prices, load, refusal, run

NEIGHBOURS = ["--config", ROOT / "inputs" / "neighbours.toml"]
on_1_and_3_ranks = pytest.mark.parametrize("ranks", [1, 3])


@pytest.fixture
def groups():
    """prices.csv has four groups, and ten instruments, S0000 to S0009, that follow none."""
    rng = np.random.default_rng(0)
    prices, groups = market(rng, [60, 40, 30, 20], 0.3, days=500)
    prices.iloc[:, :10] = 100 * np.exp(np.cumsum(0.01 * rng.standard_normal((501, 10)), 0))
    prices.to_csv("prices.csv")
    return groups


def members_of(result):
    return result.table("members.csv").set_index("instrument")


def flagged(result, flag):
    members = members_of(result)
    return list(members.index[members["flags"].str.contains(flag)])


def test_members_are_confident_and_outsiders_are_not_on_any_rank_count(groups):
    one, three = (
        Result("cluster", "prices.csv", "--k", 4, "--resamples", 24, ranks=r) for r in (1, 3)
    )
    assert one["confidence"][10:].min() >= 0.9 and np.median(one["confidence"][:10]) < 0.7
    assert np.abs(one["confidence"] - three["confidence"]).max() < 0.1
    assert np.allclose(members_of(three).confidence, three["confidence"], atol=1e-4)
    assert min(one["stability"]) > 0.8 and one["confident"] == (one["confidence"] >= 0.9).sum()


@pytest.mark.parametrize("options", [["--k", 4], [], ["--k", 4, *NEIGHBOURS]])
def test_noise_is_not_confident(options):
    market(np.random.default_rng(1), [150], 0, days=400)[0].to_csv("noise.csv")
    result = Result("cluster", "noise.csv", *options, "--resamples", 24)
    assert result["confident"] <= 1 and max(result["stability"]) < 0.4
    assert not result["structure"]


def test_resamples_need_enough_days():
    clean_prices()[:50].to_csv("short.csv")
    assert "at least 60 returns" in refusal("cluster", "short.csv", "--resamples", 3)


@pytest.mark.parametrize("ranks, refits", [(1, []), (3, ["--resamples", 12])])
def test_clusters_are_named_and_exceptions_flagged(groups, ranks, refits):
    sectors = groups.map(dict(enumerate(["Banks", "=Oil", "Tech, hard", "<b>Food"])))
    moved = list(groups[10:].index[groups[10:] == 0][:3])
    sectors[moved] = "=Oil"
    sectors.rename_axis("ticker").rename("sector").to_csv("sectors.csv")
    result = Result(
        "cluster", "prices.csv", "--k", 4, "--truth", "sectors.csv", *refits, ranks=ranks
    )
    assert list(result.table("cluster_profiles.csv").name) == [
        "Banks",
        "'=Oil",
        "Tech, hard",
        "<b>Food",
    ]
    assert flagged(result, "off-sector") == moved
    held_out = result["held_out"]
    assert held_out["observations"] == 125 and held_out["clusters"] > held_out["sectors"] > 0.15
    run("report", "out")
    page = Path("out/report.html").read_text()
    parts = [
        "from 2012-01-03",
        "Return a year",
        "against sectors",
        moved[0],
        "Search by",
        "Rank and fit",
    ]
    assert (
        sorted(parts, key=page.index) == parts
        and "<b>Food" not in page
        and "&#x27;=Oil" not in page
    )
    assert ("--resamples 24" in page) != bool(refits)


def test_the_held_out_score_is_that_of_its_formula(groups):
    groups.to_csv("sectors.csv")
    score = Result("cluster", "prices.csv", "--k", 4, "--truth", "sectors.csv", ranks=2)["held_out"]
    z = pd.read_csv("prices.csv", index_col=0).pct_change()[-125:].rank().to_numpy().T - 63
    z -= np.outer(z @ z.mean(0), z.mean(0)) / (z.mean(0) @ z.mean(0))
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    rest = pd.DataFrame(z).groupby(groups.to_numpy()).transform("sum").to_numpy() - z
    r = (z * rest).sum(1) / np.linalg.norm(rest, axis=1)
    assert score["sectors"] == pytest.approx(np.mean(r * abs(r)), abs=2e-3)


@pytest.mark.parametrize(
    "options, least",
    [([], 0.95), (["--measure", "tpdm"], 0.85), (["--solver", "kmeans", "--k", 4], 0.95)],
)
def test_neighbours_find_the_groups_on_any_rank_count(groups, options, least):
    one, three = (Result("cluster", "prices.csv", *NEIGHBOURS, *options, ranks=r) for r in (1, 3))
    assert one["storage"] == "sparse" and one["k"] == 4
    assert ari(groups[10:], one["labels"][10:]) > least
    assert ari(one["labels"][10:], three["labels"][10:]) == 1


@on_1_and_3_ranks
def test_the_graph_weighs_each_neighbour_by_its_place(ranks):
    run("generate", "-n", 1301, "-T", 200, "--groups", 5, "-o", "returns.h5")
    common = ["matrix", "returns.h5", "--measure", "pearson", "--market", "keep"]
    run(*common, "--transform", "neighbours", "--neighbours", 3, "-o", "S.h5", ranks=ranks)
    s = np.corrcoef(load("returns.h5", "returns"))
    np.fill_diagonal(s, -1)
    place = np.argsort(np.argsort(-s, axis=1), axis=1) + 1
    graph = np.where((place <= 12) & (s > 0), np.exp(-place / 3), 0)
    graph += graph.T
    graph /= np.sqrt(np.outer(graph.sum(0), graph.sum(0)))
    # FP32 swaps a few neighbours that are almost equally close.
    assert np.linalg.norm(load("S.h5", "S") - graph) < 0.05 * np.linalg.norm(graph)


def test_a_graph_takes_no_other_storage():
    assert "whose graph is sparse" in refusal(
        "cluster", "planted:200", *NEIGHBOURS, "--storage", "rows"
    )


def test_the_monitor_follows_a_graph(groups):
    result = Result("monitor", "prices.csv", *NEIGHBOURS, "--k", 4, "--stride", 50, ranks=2)
    assert ari(groups[10:], result["spearman/labels"][-1][10:]) > 0.95


@on_1_and_3_ranks
@pytest.mark.parametrize("days", [501, 121])
def test_new_instruments_join_their_groups(groups, ranks, days):
    prices = pd.read_csv("prices.csv", index_col=0)
    prices.iloc[:, 40:].to_csv("old.csv")
    prices.iloc[-days:, :40].assign(CASH=1.0).to_csv("new.csv")
    numbers = dict(
        zip(groups[40:], Result("cluster", "old.csv", "--k", 4, out="old")["labels"], strict=True)
    )
    placed = Result("assign", "new.csv", "--to", "old", ranks=ranks)
    assert list(placed.table("labels.csv").cluster[10:]) == [*groups[10:40].map(numbers), -1]
    outsiders = flagged(placed, "outsider")
    assert len(outsiders) >= 7 and set(outsiders) <= set(groups.index[:10])
    members = members_of(placed)[10:40]
    assert (members.runner_up != members.cluster).all() and members.runner_up.min() >= 0


def test_days_after_a_run_are_placed_by_its_members(groups):
    prices = pd.read_csv("prices.csv", index_col=0)
    prices.iloc[:250, 20:].to_csv("old.csv")
    prices[250:].to_csv("later.csv")
    prices.iloc[250:, :20].to_csv("alone.csv")
    old = Result("cluster", "old.csv", "--k", 4, out="old")
    placed = Result("assign", "later.csv", "--to", "old", ranks=2)
    assert (placed["labels"][20:] == old["labels"]).all() and ari(
        groups[10:], placed["labels"][10:]
    ) == 1
    assert "share only 0 dates" in refusal("assign", "alone.csv", "--to", "old", ranks=2)


def test_a_folder_of_format_1_takes_new_instruments():
    shutil.copytree(ROOT / "verify/data/released/format-1/cluster", "old")
    clean_prices().add_suffix(".B").to_csv("new.csv")
    assert (
        Result("assign", "new.csv", "--to", "old")["labels"] == load("old/result.h5", "labels")
    ).all()
    assert "input" in refusal("assign", "new.csv", "--to", "old", "-o", "old")
    assert "nowhere" in refusal("assign", FORMS / "clean.csv", "--to", "nowhere", ranks=2)
