"""The neighbour graph."""

import numpy as np
import pytest

from support import (
    NEIGHBOURS,
    Result,
    ari,
    load,
    on_1_and_3_ranks,
    refusal,
    run,
)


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
