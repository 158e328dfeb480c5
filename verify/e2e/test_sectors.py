"""Clusters against known groups."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import (
    FORMS,
    Result,
    flagged,
    on_1_and_3_ranks,
    run,
)
from text_forms import FORMATS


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


def test_truth_is_matched_by_name():
    pd.read_csv(FORMS / "expected_groups.csv", dtype=str, keep_default_na=False)[::-1].to_csv(
        "truth.csv", index=False, sep=";"
    )
    assert (
        Result("cluster", FORMS / "clean.csv", "--k", 4, "--truth", "truth.csv", ranks=2)[
            "ari_vs_truth"
        ]
        == 1
    )


@on_1_and_3_ranks
@pytest.mark.parametrize(
    ("matrix", "truth"), [("S.h5", "tickers.h5"), ("S.h5", "nan.npy"), ("spacepad.h5", "truth.csv")]
)
def test_truth_in_other_formats(matrix, truth, ranks):
    result = Result("factor", FORMATS / matrix, "--k", 3, "--truth", FORMATS / truth, ranks=ranks)
    assert result["ari_vs_truth"] == 1 and (truth == "nan.npy") == bool(result["warnings"])
