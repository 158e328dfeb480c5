"""Forecasts of `risk`, where the right ones are known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import DATA, Result, csv, market, needs_data, prices_of, run

NOISE = np.random.default_rng(7).standard_normal(750)


def portfolio(prices, weights, *options, ranks=1):
    pd.Series(weights).to_csv("book.csv")
    return Result("risk", csv(prices), "--portfolio", "book.csv", *options, ranks=ranks)[
        "portfolio"
    ]


def listed_late(returns, new, days):
    prices = prices_of(returns.assign(NEW=new))
    prices.iloc[: -days - 1, -1] = np.nan
    return prices


def test_optimised_portfolios_have_the_risk_that_is_predicted():
    ratios = []
    for seed in range(4):
        returns = market([30] * 8, days=3000, seed=seed)[0] * np.geomspace(0.5, 2, 240)
        past, future = returns[:252], returns[252:].to_numpy()
        result = Result("risk", csv(prices_of(past)))
        b = result["exposures"].astype(float)
        covariance = b @ result["factor_covariance"] @ b.T + np.diag(result["specific_variance"])
        aims = np.c_[np.ones(240), past.sum() - past.sum().mean()]
        w = np.c_[np.linalg.solve(covariance, aims), np.ones(240), NOISE[:240]]
        ratios.append((future @ w).std(0) / np.sqrt((w * (covariance @ w)).sum(0)))
    assert np.mean(ratios, axis=0) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("days", [30, 375])
def test_a_short_history_keeps_its_own_volatility(days):
    returns = market([30] * 6)[0]
    for new in (1e-4 + 1e-4 * NOISE, 5 * returns.S0 + 0.04 * NOISE):
        found = portfolio(listed_late(returns, new, days), {"NEW": 1})["volatility"]
        assert found == pytest.approx(np.std(new[-days:]), rel=0.3)


@pytest.mark.parametrize("members, days", [(180, 60), (180, 25), (30, 750)])
def test_an_inverse_fund_hedges(members, days):
    returns = market([30] * 6)[0]
    held = returns.iloc[:, :members]
    prices = listed_late(returns, 1e-4 * NOISE - held.mean(axis=1), days)
    weights = dict.fromkeys(held, 1 / members) | {"NEW": 1}
    assert portfolio(prices, weights, ranks=2)["volatility"] < 0.3 * held.mean(axis=1).std()


@pytest.mark.parametrize(
    "sizes, slope, spread, days",
    [
        ([30] * 6, 1, 1e-3, 750),
        ([30] * 6, 1, 1e-3, 100),
        ([30] * 6, 1, 6e-3, 750),
        ([30] * 6, -2, 1e-3, 750),
        ([5, 5], 1, 1e-3, 750),
        ([300] * 8, 1, 1e-3, 750),
    ],
)
def test_a_spread_between_close_instruments_has_its_risk(sizes, slope, spread, days):
    returns = market(sizes)[0]
    prices = listed_late(returns, slope * returns.S0 + spread * NOISE, days)
    found = portfolio(prices, {"S0": -slope, "NEW": 1}, ranks=2)["volatility"]
    assert found == pytest.approx(spread, rel=0.25)


def test_ten_instruments_have_their_risk():
    apart = market([10])[0] * 0 + np.random.default_rng(0).normal(0, 0.01, (750, 10))
    found = portfolio(prices_of(apart), dict.fromkeys(apart, 0.1))["volatility"]
    assert found == pytest.approx(0.01 / 10**0.5, rel=0.12)
    pairs = market([2] * 5, 0.65)[0]
    found = portfolio(prices_of(pairs), {"S0": 1, "S1": -1})["volatility"]
    assert found == pytest.approx((pairs.S0 - pairs.S1).std(), rel=0.15)


def test_a_cluster_that_lists_late_has_its_risk():
    returns = market([30] * 6)[0]
    prices = prices_of(returns)
    prices.iloc[:-130, :30] = np.nan
    weights = pd.Series(np.repeat([1, -1], 30) / 30, returns.columns[:60])
    found = portfolio(prices, weights)["volatility"]
    assert found == pytest.approx((returns.iloc[-130:, :60] @ weights).std(), rel=0.15)


def test_a_storm_shows_unless_all_days_weigh_alike():
    returns = market([30] * 6)[0]
    calm, weights = returns.mean(axis=1).std(), dict.fromkeys(returns, 1 / 180)
    steady = portfolio(prices_of(returns), weights)
    assert steady["value_at_risk"] == pytest.approx(2.33 * calm, rel=0.2)
    assert steady["expected_shortfall"] == pytest.approx(2.67 * calm, rel=0.2)
    returns.iloc[-40:] *= 3
    assert portfolio(prices_of(returns), weights)["volatility"] == pytest.approx(3 * calm, rel=0.25)
    alike = portfolio(prices_of(returns), weights, "--half-life", 0)["volatility"]
    assert alike == pytest.approx(returns.mean(axis=1).std(), rel=0.05)


def with_bonds(returns, count):
    rng = np.random.default_rng(3)
    bonds = rng.normal(0, 0.003, (750, 1)) + rng.normal(0, 0.001, (750, count))
    return returns.join(pd.DataFrame(bonds, returns.index).add_prefix("B"))


@pytest.mark.parametrize("days, factor", [(40, 3), (120, 1 / 3)])
def test_bonds_keep_their_own_regime(days, factor):
    stocks = market([20] * 5)[0]
    stocks.iloc[-days:] *= factor
    found = portfolio(prices_of(with_bonds(stocks, 10)), {f"B{j}": 0.1 for j in range(10)})
    assert found["volatility"] == pytest.approx(0.003, rel=0.2)


def test_a_spread_of_two_bonds_beside_one_stock():
    found = portfolio(prices_of(with_bonds(market([1])[0], 2)), {"B0": 1, "B1": -1})
    assert found["volatility"] == pytest.approx(0.001 * 2**0.5, rel=0.25)


@pytest.mark.parametrize("trouble", ["the only quote", "one wild day"])
def test_one_instrument_does_not_set_the_risk_of_others(trouble):
    returns = market([10] * 3)[0]
    weights = dict.fromkeys(returns.columns[1:10], 1)
    usual = portfolio(prices_of(returns), weights)["volatility"]
    returns.iloc[-3:, 0] = [0.05, -0.06, 0.05] if trouble == "the only quote" else [0.9, 0, 0]
    prices = prices_of(returns)
    if trouble == "the only quote":
        prices.iloc[-3:, 1:] = np.nan
    found = portfolio(prices, weights, "--splits", "warn")["volatility"]
    assert found == pytest.approx(usual, rel=0.15)


def test_a_backtest_scores_what_mostly_trades_and_not_a_bills_interest():
    prices = prices_of(market([20] * 3)[0].assign(BILL=2e-4 + 2e-5 * NOISE))
    prices.iloc[:570, 0] = np.nan
    Path("book.csv").write_text("fund,ticker,weight\nA,S0,0.9\nA,S1,0.1\nB,S0,0.1\nB,S1,0.9\n")
    found = Result("risk", csv(prices), "--portfolio", "book.csv", "--backtest")["backtest"]
    assert found["portfolios"]["A"]["days"] < 170 and found["portfolios"]["B"]["days"] == 498
    assert found["portfolios"]["minimum_variance"]["bias"] == pytest.approx(1, abs=0.15)


def test_a_backtest_never_looks_ahead():
    returns = market([20] * 4, days=800)[0]
    Path("book.csv").write_text("S0,1\nS1,-1\n")
    line = ["--backtest", "--portfolio", "book.csv"]
    whole = Result("risk", csv(prices_of(returns)), *line, ranks=2)
    for total in whole["backtest"]["portfolios"].values():
        assert total["days"] == 548 and total["bias"] == pytest.approx(1, abs=0.12)
        assert 1 <= total["breaches"] <= 12
    run("report", "out")
    assert Path("out/figures/backtest.png").exists() and not whole["warnings"]
    returns.loc["2020":] *= 3
    other = Result("risk", csv(prices_of(returns)), *line, ranks=2, out="other")
    before, after = (result.table("backtest.csv").set_index("year") for result in (whole, other))
    assert before.loc[:2019].equals(after.loc[:2019]) and not before.equals(after)


@needs_data
def test_forecasts_hold_through_2008():
    prices = pd.read_csv(DATA / "markets/loggle_2007_2016_prices.csv", index_col=0)
    years = Result("risk", csv(prices[:756]), "--backtest").table("backtest.csv")
    assert years[(years.portfolio == "equal") & (years.days > 100)].bias.between(0.8, 1.25).all()
    assert years[years.portfolio == "equal"].breaches.sum() <= 8
