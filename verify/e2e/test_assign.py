"""`assign`, which places new instruments in stored clusters."""

import shutil

import numpy as np
import pandas as pd
import pytest

from support import (
    FORMS,
    ROOT,
    Result,
    ari,
    clean_prices,
    csv,
    flagged,
    load,
    market,
    members_of,
    on_1_and_3_ranks,
    prices_of,
    refusal,
)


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
