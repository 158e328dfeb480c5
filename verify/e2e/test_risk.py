"""`risk`: its files, and its portfolio."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hard_markets import market
from support import Result, refusal, run


@pytest.fixture
def prices():
    prices = market(np.random.default_rng(0), [40, 30, 20], 0.3, days=400)[0]
    prices.to_csv("prices.csv")
    return prices


def covariance_of(result):
    b = result["exposures"].astype(float)
    return b @ result["factor_covariance"] @ b.T + np.diag(result["specific_variance"])


@pytest.mark.parametrize("ranks", [1, 3])
def test_exposures_are_a_regression_on_the_market_and_the_clusters(prices, ranks):
    result = Result("risk", "prices.csv", "--k", 3, "--half-life", 0, ranks=ranks)
    x = prices.pct_change()[1:].to_numpy(copy=True)
    x -= x.mean(0)
    market = x.mean(1, keepdims=True)
    clusters = x @ result["H"] / result["H"].sum(0)
    factors = np.c_[market, clusters - market * (market.T @ clusters) / (market.T @ market)]
    fitted = factors[:, :3] @ np.linalg.lstsq(factors[:, :3], x, rcond=None)[0]
    assert np.std(factors @ result["exposures"][:, :4].T - fitted) < 0.05 * fitted.std()
    assert result["exposures"].mean(0) == pytest.approx(np.eye(8)[0], abs=1e-3)
    columns = list(result.table("exposures.csv"))
    assert columns[4:7] == ["cluster_2", "specific_variance", "low_beta"]


def test_returns_are_the_fitted_ones_plus_the_residuals(prices):
    prices["TWIN"] = prices.S0000 * np.exp(np.random.default_rng(0).normal(0, 1e-3, len(prices)))
    prices.iloc[:250, 3] = np.nan
    prices.to_csv("prices.csv")
    result, alone = Result("risk", "prices.csv", ranks=3), Result("risk", "prices.csv", out="one")
    whole = result["exposures"] @ result["model_returns"].T + result["residuals"]
    assert result["links"] == 1
    assert np.allclose(whole, (prices / prices.shift() - 1)[1:].T, atol=1e-6, equal_nan=True)
    assert (
        np.abs(covariance_of(result) - covariance_of(alone)).max()
        < 1e-3 * covariance_of(alone).max()
    )


@pytest.mark.parametrize("ranks", [1, 3])
def test_contributions_add_up_to_the_volatility(prices, ranks):
    weights = pd.Series(np.random.default_rng(1).normal(0.01, 0.03, 90), prices.columns)
    weights[::4] = 0
    weights[::-1].to_csv("book.csv")
    result = Result("risk", "prices.csv", "--portfolio", "book.csv", ranks=ranks)
    parts = weights * (covariance_of(result) @ weights)
    volatility = np.sqrt(parts.sum())
    assert result["portfolio"]["volatility"] == pytest.approx(volatility, rel=1e-4)
    positions = result.table("risk_by_position.csv")
    assert np.allclose(positions.contribution, parts[weights != 0] / volatility, atol=1e-7)
    clusters = parts.groupby(result["labels"]).sum() / parts.sum()
    assert np.allclose(result.table("risk_by_cluster.csv").share, clusters, atol=1e-4)
    losses = -(prices.pct_change()[1:] * weights).T.groupby(result["labels"]).sum().T
    worst = result.table("worst_days.csv").set_index("date")
    assert np.allclose(worst.loss, losses.sum(axis=1).nlargest(20), atol=1e-6)
    assert np.allclose(worst.iloc[:, 1:], losses.loc[worst.index], atol=1e-6)
    run("report", "out")
    assert f"{result['portfolio']['value_at_risk']:.2%}" in Path("out/report.html").read_text()
    a_year = 399 * 365.25 / (prices.index[-1] - prices.index[1]).days
    assert f"{volatility * np.sqrt(a_year):.1%}" in Path("out/report.html").read_text()


def test_too_few_days_are_named(prices):
    prices[:61].to_csv("short.csv")
    Path("book.csv").write_text("S0001,1\n")
    line = ["risk", "short.csv", "--portfolio", "book.csv"]
    assert "needs at least 100 returns" in refusal(*line, "--level", 0.99)
    assert "needs at least 273 returns" in refusal(*line, "--backtest", ranks=2)
    assert "--half-life" in refusal(*line, "--half-life", 2)
    assert Result(*line)["portfolio"]["value_at_risk"] is None
    run("report", "out")
    assert Result(*line, "--level", 0.95)["portfolio"]["value_at_risk"] > 0


def test_bets_count_independent_risks(prices):
    def bets(weights):
        weights.to_csv("book.csv")
        return Result("risk", "prices.csv", "--portfolio", "book.csv")["portfolio"][
            "effective_bets"
        ]

    assert bets(pd.Series(1, prices.columns)) < 1.3
    labels = Result("risk", "prices.csv")["labels"]
    pairs = prices.columns[labels == 0][:20]
    assert 8 < bets(pd.Series([1, -1] * 10, pairs)) < 24


def test_splits_and_short_histories_do_not_distort_risk(prices):
    clean = np.diag(covariance_of(Result("risk", "prices.csv", "--k", 3)))
    prices.iloc[200:, 0] /= 4
    prices.iloc[:-60, 1:20] = np.nan
    prices.iloc[:-4, 20] = np.nan
    prices.assign(CASH=1.0).to_csv("rough.csv")
    rough = np.diag(
        covariance_of(Result("risk", "rough.csv", "--k", 3, "--splits", "repair", ranks=2))
    )
    ratios = rough[:90] / clean
    assert (
        ratios[0] == pytest.approx(1, abs=0.05)
        and 0.55 < ratios[1:20].min() < ratios[1:20].max() < 1.8
    )
    assert np.isnan(rough[20]) and rough[90] == 0
    Path("book.csv").write_text("S0020,1\n")
    Path("split.csv").write_text("S0000,1\n")
    assert "S0000 by -75%" in refusal("risk", "rough.csv", "--portfolio", "split.csv")
    assert "too few returns" in refusal("risk", "rough.csv", "--portfolio", "book.csv", ranks=3)


@pytest.mark.parametrize(
    "text",
    [
        "S0001,0.5\nS0002,-0.25",
        "\ufeffTicker;Weight\r\nS0001;0,5\r\nS0002;-0,25\r\n;\r\n",
        "weight\tname\tticker\n0.25\tA\tS0001\n-0.25\tB\tS0002\n0.25\tA\tS0001\n",
        "Holdings\nAs of,2024-01-02\n\nticker,weight\nS0001,50%\nS0002,-25%\n",
    ],
)
def test_a_portfolio_is_read_as_people_save_it(prices, text):
    Path("book.csv").write_text(text)
    result = Result("risk", "prices.csv", "--portfolio", "book.csv")
    assert list(result.table("risk_by_position.csv").weight) == [0.5, -0.25]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("S0001,1\nIBM,1", "the series lacks: IBM"),
        ("S0001,1\nS0002,", "line 2"),
        ("S0001,n/a\nS0002,1", "line 1"),
        ("ticker,weight", "no position"),
    ],
)
def test_a_bad_portfolio_is_refused(prices, text, cause):
    Path("book.csv").write_text(text)
    assert cause in refusal("risk", "prices.csv", "--portfolio", "book.csv", ranks=2)
