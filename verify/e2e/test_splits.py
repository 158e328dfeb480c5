"""Splits are divided out, bad prints are dropped, and real moves stay."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import (
    DATA,
    Result,
    csv,
    market,
    needs_data,
    on_1_and_3_ranks,
    prices_of,
    refusal,
)

SPLITS = [(0, 40, 2), (0, 300, 0.1), (5, 120, 1.5), (9, 499, 3), (13, 3, 7), (20, 250, 1 / 8)]


def variances(frame, *options, ranks=1):
    result = Result("pca", csv(frame), "--k", 2, "--covariance", *options, ranks=ranks)
    return result["covariance"].diagonal(), result


def with_splits(returns):
    prices = prices_of(returns)
    for column, day, ratio in SPLITS:
        prices.iloc[day + 1 :, column] /= ratio
    return prices


@on_1_and_3_ranks
@pytest.mark.parametrize("form", ["prices", "returns", "percent", "logarithms"])
def test_splits_are_divided_out(form, ranks):
    returns = market([8] * 3, days=500)[0]
    prices = with_splits(returns)
    given, right = {
        "prices": (prices, returns),
        "returns": (prices.pct_change().iloc[1:], returns),
        "percent": (100 * prices.pct_change().iloc[1:], 100 * returns),
        "logarithms": (np.log(prices).diff().iloc[1:], np.log1p(returns)),
    }[form]
    found, result = variances(given, ranks=ranks)
    np.testing.assert_allclose(found, right.var(), rtol=1e-4)
    listed = result.table("splits.csv")
    assert list(listed.instrument) == [f"S{column}" for column, _, _ in SPLITS]
    assert list(pd.to_datetime(listed.date)) == [returns.index[day] for _, day, _ in SPLITS]
    np.testing.assert_allclose(listed.split, [ratio for _, _, ratio in SPLITS])
    assert result["warnings"] == []


def test_a_split_is_repaired_within_a_horizon_and_across_a_holiday():
    returns = market([8] * 3, days=500)[0]
    clean, split = prices_of(returns), with_splits(returns)
    clean.iloc[40, 0] = split.iloc[40, 0] = np.nan
    found, right = (variances(prices, "--horizon", 5)[0] for prices in (split, clean))
    np.testing.assert_allclose(found, right, rtol=1e-4)


def test_splits_can_be_masked_or_left():
    prices = with_splits(market([8] * 3, days=500)[0])
    masked = Result("cluster", csv(prices), "--splits", "mask")
    members = masked.table("members.csv")
    assert members.observations[0] == 498 and np.abs(masked["factor_returns"]).max() < 0.1
    assert list(members.index[members["flags"].str.contains("split")]) == [0, 5, 9, 13, 20]
    left = Result("cluster", csv(prices), "--splits", "warn")
    assert left["factor_returns"].max() > 0.8 and "S0 on 2018-02-27" in left["warnings"][0]
    assert left["changes"][0]["count"] == 6


@on_1_and_3_ranks
@pytest.mark.parametrize("factor", [4.5, 0.01, 2])
def test_a_bad_print_is_as_good_as_a_blank(factor, ranks):
    blank = prices_of(market([8] * 3, days=250)[0])
    spoiled = blank.copy()
    blank.iloc[100, 3] = np.nan
    spoiled.iloc[100, 3] *= factor
    right = variances(blank)[0]
    for given in (spoiled, spoiled.pct_change().iloc[1:]):
        found, result = variances(given, ranks=ranks)
        np.testing.assert_allclose(found, right, rtol=1e-4)
        assert list(result.table("bad_prints.csv").instrument) == ["S3"]
        assert result.table("splits.csv").empty


@pytest.mark.parametrize(
    "stocks, move, later_scale, day",
    [
        (20, -0.335, 3, 240),
        (20, -0.5, 1, 249),
        (20, -0.335, 1, 100),
        (1, -0.5, 6, 100),
        (1, 1.0, 0.1, 100),
        (1, -0.42, 1, 100),
    ],
    ids=[
        "a sector",
        "a sector on the last day",
        "a sector, then calm",
        "a failure",
        "a bid",
        "no usual ratio",
    ],
)
def test_a_real_move_stays(stocks, move, later_scale, day):
    returns = market([20] * 5, days=250)[0]
    returns.iloc[day, :stocks] = move + returns.iloc[day, :stocks] / 4
    returns.iloc[day + 1 :, :stocks] *= later_scale
    found, result = variances(prices_of(returns))
    np.testing.assert_allclose(found, returns.var(), rtol=1e-4)
    assert result.table("splits.csv").empty


def test_a_sector_that_falls_and_rebounds_is_no_bad_print():
    returns = market([10] * 4, days=500)[0]
    returns.iloc[200:202, :10] += np.array([[-0.3], [0.38]])
    np.testing.assert_allclose(variances(prices_of(returns))[0], returns.var(), rtol=1e-4)


@pytest.mark.parametrize("days, blank", [([200, 201, 202], None), ([200], 201)])
def test_a_bad_print_need_not_end_on_the_next_day(days, blank):
    returns = market([10] * 4, days=500)[0]
    prices = prices_of(returns)
    prices.iloc[days, 0] *= 4.5
    if blank:
        prices.iloc[blank, 0] = np.nan
    found, result = variances(prices)
    assert found[0] == pytest.approx(returns.S0.var(), rel=0.05)
    assert result.table("splits.csv").empty and len(result.table("bad_prints.csv")) == 1


@pytest.mark.parametrize(
    "ratio, told", [(50, []), (1 / 35, ["--return-type", "log"]), (1 / 200, [])]
)
def test_a_lone_split_beyond_any_real_move_is_found_in_prices_and_in_logarithms(ratio, told):
    """Untold, the logarithm of 35 is a rise of 356%, which has happened."""
    prices = prices_of(market([10] * 4, days=500)[0])
    prices.iloc[200:, 0] /= ratio
    for given in ([prices], [np.log(prices).diff().iloc[1:], *told]):
        assert list(variances(*given)[1].table("splits.csv").split) == pytest.approx(
            [ratio], rel=1e-3
        )


@pytest.mark.parametrize("day, factor", [(200, 0.5), (200, 0.1), (500, 4.5)])
def test_one_doubtful_move_stops_only_what_it_would_change(day, factor):
    returns = market([10] * 4, days=500)[0]
    prices = prices_of(returns)
    prices.iloc[day:, 0] *= factor
    assert Result("cluster", csv(prices))["changes"] == []
    assert [each["name"] for each in Result("risk", csv(prices))["excluded"]] == ["S0"]
    message = refusal("pca", csv(prices), "--k", 2)
    assert all(word in message for word in ("S0", str(prices.index[day].date()), "--splits repair"))
    found = variances(prices, "--splits", "repair")[0]
    assert found[0] == pytest.approx(returns.S0.var(), rel=0.05)


@needs_data
@pytest.mark.parametrize("ticker, day", [("AIG", "2008-09-15"), ("XL", "2008-10-09")])
def test_a_crash_stays_on_its_own_day(ticker, day):
    prices = pd.read_csv(DATA / "markets/loggle_2007_2016_prices.csv", index_col=0).loc[:day]
    assert ticker not in set(Result("pca", csv(prices), "--k", 1).table("splits.csv").instrument)


@needs_data
@pytest.mark.parametrize("name", ["loggle_2007_2016", "india_nifty750_2019_2025"])
def test_splits_planted_in_real_prices_are_found(name):
    prices = pd.read_csv(DATA / "markets" / f"{name}_prices.csv", index_col=0)
    rng, planted = np.random.default_rng(0), set()
    for ticker in prices.columns[::5]:
        day = rng.choice(prices.index[prices[ticker].pct_change(fill_method=None).notna()])
        ratio = rng.choice([2, 2, 2, 3, 1.5, 4, 5, 10, 0.1, 0.2])
        prices.loc[day:, ticker] /= ratio
        planted.add((ticker, day, ratio))
    listed = Result("pca", csv(prices), "--k", 1, ranks=2).table("splits.csv")
    found = set(zip(listed.instrument, listed.date, listed.split, strict=True))
    assert len(found & planted) >= 0.95 * len(planted)
    crashes = {ticker for ticker, day, _ in found - planted if "2008-09" < day < "2009-04"}
    assert not crashes & {"AIG", "C", "GGP", "HIG", "KEY", "LNC", "MS", "RF", "STT", "XL"}


def test_risk_stops_at_a_held_position_s_last_move_that_could_be_a_split():
    returns = market([8] * 3, days=400)[0]
    returns.iloc[-1, 0] = -0.9
    Path("book.csv").write_text("S0,1")
    line = ["risk", csv(prices_of(returns)), "--portfolio", "book.csv"]
    assert "S0 by -90%" in refusal(*line, ranks=2)
    kept, left = (Result(*line, "--splits", how)["portfolio"] for how in ("warn", "mask"))
    assert kept["volatility"] > 3 * left["volatility"]
