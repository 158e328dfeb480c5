"""Alarms that only the sizes of returns can raise, and the log of what daily runs have shown."""

import numpy as np
import pytest

from support import Result, csv, market, prices_of, run

RETURNS = market([20] * 4, days=400)[0]
WATCH = ["--k", 4, "--stride", 25, "--measure", "spearman"]


def latest(prices, *options, ranks=1):
    return Result("monitor", csv(prices), *WATCH, *options, ranks=ranks)["latest"]["alarms"]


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
        result = Result("monitor", csv(prices[:days]), *WATCH, "--resume", ranks=1 + days % 2)
        logs.append(result.table("alarms.csv"))
    assert [len(log) for log in logs] == [0, 1, 2, 2, 3]
    assert list(logs[-1].date) == [str(day.date()) for day in prices.index[[381, 382, 400]]]
    assert list(logs[-1]) == ["date", "measure", "kind", "detail"]
