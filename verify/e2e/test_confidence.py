"""The confidence of labels, and outsiders."""

import numpy as np
import pytest

import hard_markets
from support import (
    NEIGHBOURS,
    Result,
    clean_prices,
    csv,
    market,
    members_of,
    on_1_and_3_ranks,
    refusal,
)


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
    hard_markets.market(np.random.default_rng(1), [150], 0, days=400)[0].to_csv("noise.csv")
    result = Result("cluster", "noise.csv", *options, "--resamples", 24)
    assert result["confident"] <= 1 and max(result["stability"]) < 0.4
    assert not result["structure"]


def test_resamples_need_enough_days():
    clean_prices()[:50].to_csv("short.csv")
    assert "at least 60 returns" in refusal("cluster", "short.csv", "--resamples", 3)


@on_1_and_3_ranks
@pytest.mark.parametrize("sizes", [[150, 30], [40, 40], [300, 20, 20], [120]])
def test_outsiders_are_flagged_and_not_confident(sizes, ranks):
    returns, groups = market([*sizes, 60], [0.2] * len(sizes) + [0])
    members = Result("cluster", csv(returns), "--resamples", 6, ranks=ranks).table("members.csv")
    outside, flagged = groups == len(sizes), members["flags"].str.contains("outsider")
    assert flagged[outside].mean() >= 0.8 and flagged[~outside].mean() <= 0.05
    assert (members.confidence[flagged] == 0).all()
