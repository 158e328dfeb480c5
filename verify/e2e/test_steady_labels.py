"""Labels that go on from earlier ones, and a monitor that knows only the past."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from studies.alarms import shock
from support import DATA, Result, ari, csv, market, needs_data, prices_of, refusal, run


def with_a_mover():
    """Weak groups, of which S0 leaves the first for the last on day 300."""
    returns, groups = market([25] * 5, 0.06, days=700)
    returns.iloc[300:, 0] = returns.iloc[300:, 100:].mean(axis=1) + returns.iloc[300:, 0] / 3
    return returns, groups


@pytest.mark.parametrize("storage", ["rows", "sampled"])
def test_a_monitors_labels_are_steady_and_follow_a_real_move(storage):
    line = ["monitor", csv(prices_of(with_a_mover()[0])), "--k", 5, "--stride", 15]
    line += ["--measure", "spearman", "--storage", storage]
    steady, free = (Result(*line, *more)["spearman/labels"] for more in ([], ["--inertia", 0]))
    assert 3 * (steady[1:] != steady[:-1]).mean() < (free[1:] != free[:-1]).mean()
    assert steady[-1, 0] == np.bincount(steady[-1, 100:]).argmax() != steady[0, 0]


def test_neither_the_rank_count_nor_a_resume_nor_later_days_change_a_window():
    returns = market([15] * 6, days=900)[0]
    returns.iloc[:350, 60:] = np.nan
    line = ["monitor", "in.csv", "--window", 120, "--stride", 20]
    csv(prices_of(returns[:333]))
    early = Result(*line)
    csv(prices_of(returns.fillna(0)).mask(prices_of(returns).isna()))
    resumed, whole = Result(*line, "--resume", ranks=3), Result(*line, out="whole", ranks=2)
    assert (early["k"], whole["k"]) == (4, 6)
    assert early["latest"]["window_end"] == f"{returns.index[332]:%Y-%m-%d}"
    for name in ("spearman/labels", "losses/labels"):
        np.testing.assert_array_equal(resumed[name], whole[name])
        np.testing.assert_array_equal(early[name], whole[name][: early["windows"]])
    assert ari(whole["spearman/latest_labels"], np.arange(90) // 15) == 1
    run("report", "whole")


def test_a_crash_after_the_last_window_of_the_grid_is_judged():
    returns = market([15] * 4, days=308)[0]
    returns.iloc[-6:] += np.resize([[0.05], [-0.05]], (6, 1))
    result = Result("monitor", csv(prices_of(returns)), "--k", 4, "--stride", 25)
    assert result["latest"]["alarms"] == ["level"] and result["windows"] == 3
    assert len(list(Path("out/windows").iterdir())) == 3
    run("report", "out")
    assert f"{returns.index[-1]:%Y-%m-%d}: alarm (level" in Path("out/report.html").read_text()


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_refit_keeps_its_labels_by_name(ranks):
    returns = with_a_mover()[0]
    first = Result("cluster", csv(prices_of(returns[:250])), "--k", 5, out="first")
    before = first.table("labels.csv").set_index("instrument").cluster

    def changes(days, *options):
        later = csv(prices_of(returns[days - 250 : days].iloc[:, ::-1].drop(columns="S7")))
        refit = Result("cluster", later, "--init", "first/result.h5", *options, ranks=ranks)
        after = refit.table("labels.csv").set_index("instrument").cluster
        return set(after.index[after != before[after.index]])

    assert 3 * len(changes(310)) < len(changes(310, "--inertia", 0))
    assert "S0" in changes(700)
    assert "--init" in refusal("cluster", "in.csv", "--inertia", 0.1)


def test_a_refit_ties_its_loadings_to_its_labels_and_fills_an_empty_cluster():
    returns, groups = market([15] * 6)
    run("cluster", csv(prices_of(returns.iloc[:, :75])), "--k", 5, "-o", "five")
    wider = Result("cluster", csv(prices_of(returns)), "--init", "five/result.h5")
    own = wider["H"][np.arange(75), wider["labels"][:75]]
    assert own.min() > 0.2
    run("cluster", "in.csv", "--k", 6, "-o", "six")
    run("cluster", csv(prices_of(returns.iloc[:, 15:])), "--init", "six/result.h5", "-o", "six")
    assert (
        ari(Result("cluster", csv(prices_of(returns)), "--init", "six/result.h5")["labels"], groups)
        == 1
    )
    renamed = csv(prices_of(returns).add_suffix(".US"))
    assert "names no instrument" in refusal("cluster", renamed, "--init", "six/result.h5")


def test_a_new_group_takes_a_new_number():
    prices = prices_of(market([10] * 6, days=900)[0])
    prices.iloc[:300, 50:] = np.nan
    labels = Result("monitor", csv(prices), "--stride", 25)["spearman/labels"]
    assert (labels[-1, :50] == labels[0, :50]).all() and (labels[-1, 50:] == 5).all()


@pytest.mark.parametrize("kind", ["prices", "returns"])
def test_periods_keep_their_phase_when_the_oldest_days_are_lost(kind):
    returns = market([12] * 4, days=700)[0]
    data = prices_of(returns) if kind == "prices" else returns
    line = ["monitor", "in.csv", "--k", 4, "--window", 60, "--stride", 10, "--horizon", 3]
    csv(data[:600])
    Result(*line)
    csv(data)
    whole = Result(*line, out="whole").table("signals.csv")
    csv(data[1:])
    assert Result(*line, "--resume").table("signals.csv").window_end.equals(whole.window_end)
    run("cluster", csv(data), "--k", 4, "--horizon", 5, "-o", "fit")
    new = csv(data.iloc[102:, :5].add_prefix("N"))
    assert Result("assign", new, "--to", "fit", out="placed")["assigned"] == 5


@pytest.mark.parametrize("storage, ranks", [("rows", 1), ("recompute", 3), ("sampled", 2)])
def test_losses_find_groups_that_exist_only_in_crashes(storage, ranks):
    rng, groups = np.random.default_rng(0), np.arange(120) % 6
    returns = market([120], 0, days=1000)[0]
    crashes = (rng.random((1000, 6)) < 0.02)[:, groups]
    returns -= crashes * rng.uniform(0.03, 0.06, returns.shape)
    line = ["cluster", csv(returns), "--measure", "losses", "--storage", storage]
    assert ari(Result(*line, ranks=ranks)["labels"], groups) == 1


def test_an_event_names_its_sectors_and_its_days():
    returns = market([15] * 7, days=575)[0]
    shocked = shock(returns, returns.columns[:45], 510, 0).set_axis(returns.index)
    sectors = np.repeat(["Banks", "Oil <b>", "Steel", *"DEFG"], 15)
    pd.Series(sectors, returns.columns).to_csv("truth.csv", header=False)
    line = ["monitor", csv(prices_of(shocked)), "--k", 7, "--stride", 25, "--truth", "truth.csv"]
    result = Result(*line, ranks=2)
    event = result.table("events.csv").query("kind == 'co-crash'").iloc[0]
    assert all(name in event.detail for name in sectors[:45]) and event.detail.count("(") == 4
    planted = returns.index[(shocked != returns).any(axis=1)].strftime("%Y-%m-%d")
    assert set(event.fall_days.split(";")) <= set(planted)
    assert {cell.split()[0] for cell in event.instruments.split(";")} == set(returns.columns[:45])
    run("report", "out")
    assert "(Oil &lt;b&gt;)" in Path("out/report.html").read_text()


@needs_data
@pytest.mark.parametrize(
    "name",
    ["loggle_2007_2016", "qrm_ftse100_2000_2015"],
)
def test_the_instruments_of_a_real_co_crash_fell_behind_the_market(name):
    """At a high rate of alarms, so that there are events to check. The other markets have none."""
    path = DATA / f"markets/{name}_prices.csv"
    result = Result(
        "monitor", path, "--measure", "losses", "--stride", 20, "--k", 11, "--false-alarm-rate", 0.2
    )
    prices = pd.read_csv(path, index_col=0).select_dtypes("number")
    returns = prices / prices.shift() - 1
    events = result.table("events.csv").query("kind == 'co-crash'")
    assert len(events) > 0
    for event in events.itertuples():
        days = returns.loc[str(event.fall_days).split(";")]
        named = days[[cell.rsplit(" ", 1)[0] for cell in event.instruments.split(";")]]
        assert (named.sub(days.mean(axis=1), axis=0).sum() < 0).all() and (named.sum() < 0).all()
