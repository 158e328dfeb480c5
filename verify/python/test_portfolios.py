"""Questions to a fitted risk model, and the estimator's search over its parameters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

import symnmf
from support import market, prices_of

RETURNS, GROUPS = market([15] * 4, days=500)


@pytest.mark.parametrize("tickers", [RETURNS.columns, pd.Index(range(10001, 10061))])
def test_holdings_may_be_a_mapping_a_series_or_a_frame(tickers):
    prices = prices_of(RETURNS).set_axis(tickers, axis=1)
    model, held = symnmf.risk(prices), pd.Series([0.7, 0.3], tickers[[0, 20]])
    right = symnmf.risk(prices, portfolio=held).summary["portfolio"]["volatility"]
    model.save("model")
    for found in (
        model.portfolio(held),
        model.portfolio(held.to_dict()),
        symnmf.portfolio(held, "model"),
    ):
        assert found.summary["portfolio"]["volatility"] == pytest.approx(right, rel=1e-5)
    funds = model.portfolio(
        pd.DataFrame({"A": held, "B": 2 * held}),
        benchmark=pd.Series(1 / 60, tickers),
        group_by=dict(zip(tickers, GROUPS, strict=True)),
        scenario=[("2019-03-04", pd.Timestamp("2019-03-15")), "2019-06:2019-06"],
        shock={"market": -0.1},
    )
    assert list(funds.funds.volatility) == pytest.approx([right, 2 * right], rel=1e-5)
    assert funds.by_position.weight["A", tickers[0]] == 0.7 and len(funds.by_group) == 8
    assert list(funds.scenarios.loc["A"].index) == [
        "2019-03-04:2019-03-15",
        "2019-06:2019-06",
        "market=-0.1",
    ]
    funds.save("funds")
    assert symnmf.load("funds").by_factor.equals(funds.by_factor) and "<h2>B</h2>" in funds.report()


def test_a_search_finds_that_old_days_should_fade():
    returns = RETURNS.mul(np.linspace(3, 1, 500), axis=0)
    returns.iloc[:200, 0] = returns.iloc[-5:, 1] = np.nan
    search = GridSearchCV(symnmf.ClusterCovariance(), {"half_life": [0, 60]}, cv=TimeSeriesSplit(2))
    assert search.fit(returns).best_params_ == {"half_life": 60} and np.isfinite(search.best_score_)


def test_a_risk_model_accounts_for_every_return(prices):
    model = symnmf.risk(prices, 4, portfolio={"AKX": 1})
    returns = prices.pct_change()[1:]
    whole = model.model_returns @ model.exposures.T + model.residuals
    assert np.allclose(whole, returns, atol=1e-6) and whole.index.equals(returns.index)
    assert model.worst_days.index[0] == returns.AKX.idxmin()
