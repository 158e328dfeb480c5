"""Each alarm fires on what it is for, names who was in it, and is otherwise silent."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from studies.alarms import garch_market, shock, swap_names
from support import DATA, Result, csv, market, needs_data, prices_of, refusal, run

WATCH = ["monitor", "returns.csv", "--k", 6, "--stride", 25]


def sectors_of_returns(days=750):
    return garch_market(0, n=90, days=days, groups=6)


def watch(returns, *options, ranks=2):
    returns.to_csv("returns.csv", index=False)
    return Result(*WATCH, *options, ranks=ranks)


def named(event):
    return {cell.split()[0] for cell in event.instruments.split(";")}


def test_a_steady_market_raises_nothing():
    result = watch(sectors_of_returns().sample(frac=1, random_state=0))
    assert result["event_count"] == len(result.table("events.csv")) == 0
    assert result["latest"] == {"window_end": "750", "alarm": False, "alarms": []}
    run("report", "out")
    assert "750: no alarm" in Path("out/report.html").read_text()


def test_swapped_names_are_one_event_on_any_rank_count():
    returns, swapped = swap_names(sectors_of_returns(), 500, seed=1)
    result = watch(returns, ranks=3)
    (event,) = result.table("events.csv").query("kind == 'membership'").itertuples()
    assert 500 < event.start <= 750 and event.measures == "losses;spearman" and event.severity > 1
    assert len(named(event)) >= 8 and named(event) <= swapped
    assert result["latest"]["alarm"] and "membership" in result["latest"]["alarms"]
    run("report", "out")
    assert "750: alarm (membership" in Path("out/report.html").read_text()
    alarms = result.table("signals.csv").alarm
    assert list(watch(returns, ranks=1).table("signals.csv").alarm) == list(alarms)
    stricter = watch(returns, "--false-alarm-rate", 1e-8, "--resume")
    assert stricter["windows_computed"] == 0
    assert (stricter["spearman/moved"][10:, 1] > result["spearman/moved"][10:, 1]).all()


def test_a_joint_shock_names_its_clusters():
    returns = sectors_of_returns(575)
    members = returns.columns[np.arange(90) % 6 < 3]
    event = watch(shock(returns, members, 510, 0)).table("events.csv").query("kind == 'co-crash'")
    assert event.start.tolist() in ([525], [550], [575])
    assert len(named(event.iloc[0])) >= 35 and named(event.iloc[0]) <= set(members)


def test_level_does_not_wait_for_the_window_to_fill():
    returns = sectors_of_returns(510).sample(frac=1, random_state=0).reset_index(drop=True)
    returns.iloc[500:] += np.resize([[0.05], [-0.05]], (10, 1))
    returns.to_csv("returns.csv", index=False)
    result = Result("monitor", "returns.csv", "--k", 6, "--measure", "spearman", ranks=2)
    assert (result["events"][0]["kind"], result["events"][0]["start"]) == ("level", "505")


def test_limits_use_the_past_only():
    returns = swap_names(sectors_of_returns(), 500, seed=1)[0]
    early, whole = watch(returns.iloc[:650]), watch(returns)
    for name in ("moved", "recent_level", "joint_shocks"):
        np.testing.assert_array_equal(early[f"losses/{name}"], whole[f"losses/{name}"][:17])


def test_a_cluster_that_came_later_is_not_held_against_the_time_before_it():
    returns = garch_market(1, n=120, days=1400, groups=8).sample(frac=1, random_state=0)
    returns.iloc[:500, np.arange(120) % 8 >= 5] = np.nan
    returns.to_csv("returns.csv", index=False)
    result = Result("monitor", "returns.csv", "--measure", "losses", "--stride", 25)
    assert result["k"] >= 8 and np.nanmax(result["losses/co-crash"][:, 0]) < 2


def test_an_alarm_with_no_power_says_so():
    pd.DataFrame(np.random.default_rng(0).standard_normal((600, 40))).to_csv("x.csv", index=False)
    for k, reason in (("auto", "only one cluster"), (4, "clearly belong")):
        result = Result("monitor", "x.csv", "--k", k, "--stride", 25)
        assert {alarm["kind"] for alarm in result["silent_alarms"]} == {"membership", "co-crash"}
        assert reason in result.stderr and result["event_count"] == 0


@pytest.mark.parametrize("rate", [0, 1, -0.1, "nan"])
def test_a_rate_is_a_probability(rate):
    assert "false-alarm-rate" in refusal("monitor", "planted:50", f"--false-alarm-rate={rate}")


@needs_data
def test_late_listings_do_not_leave_the_monitor_blind():
    result = Result("monitor", DATA / "markets/pypfopt_late_listings.csv", "--stride", 50)
    latest = dict(zip(result["instruments"], result["spearman/labels"][-1], strict=True))
    assert result["k"] > 1 and latest[b"JPM"] == latest[b"BAC"] != latest[b"AAPL"]
    assert "level" in ";".join(result.table("signals.csv").alarm)


RETURNS = market([20] * 4, days=400)[0]
DAILY = ["--k", 4, "--stride", 25, "--measure", "spearman"]


def latest(prices, *options, ranks=1):
    return Result("monitor", csv(prices), *DAILY, *options, ranks=ranks)["latest"]["alarms"]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("move, alarms", [(-0.08, ["crash"]), (-0.02, []), (0.08, [])])
def test_a_crash_on_the_last_day_raises_an_alarm(move, alarms, ranks):
    returns = RETURNS.copy()
    returns.iloc[-1] += move
    assert latest(prices_of(returns), ranks=ranks) == alarms


@pytest.mark.parametrize(
    "instruments, days, fires", [(80, 10, 1), (30, 3, 1), (80, 1, 0), (5, 9, 0)]
)
def test_a_frozen_feed_raises_an_alarm(instruments, days, fires):
    returns = RETURNS.copy()
    returns.iloc[-days:, :instruments] = 0
    assert ("frozen" in latest(prices_of(returns))) == fires
    run("report", "out")


def test_holidays_that_were_filled_forward_are_no_frozen_feed():
    returns = RETURNS.copy()
    returns.iloc[np.r_[200:203, 397:400]] = 0
    assert latest(prices_of(returns)) == []


def test_the_log_keeps_every_alarm_that_was_shown():
    returns = RETURNS.copy()
    returns.iloc[380] -= 0.1
    prices = prices_of(returns)
    logs = []
    for days in (381, 382, 383, 383, 401):
        result = Result("monitor", csv(prices[:days]), *DAILY, "--resume", ranks=1 + days % 2)
        logs.append(result.table("alarms.csv"))
    assert [len(log) for log in logs] == [0, 1, 2, 2, 3]
    assert list(logs[-1].date) == [str(day.date()) for day in prices.index[[381, 382, 400]]]
    assert list(logs[-1]) == ["date", "measure", "kind", "detail"]
