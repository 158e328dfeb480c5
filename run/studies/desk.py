"""Fits `risk` on up to three years, every 21 days, and asks `portfolio` about the kinds of holdings
that a desk has. Each figure is realised over forecast volatility, as the root mean square of the
ratios over the next ten days: of daily returns, and of their sum. It also times those questions
beside the fit, on 3,000 instruments. It needs the package."""

import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

import hard_markets
import symnmf
from harness import Lab, Record, Rows, timed
from labelled_markets import YEAR, Market, markets

STRIDE, AHEAD, BASKET = 21, 10, 15


def sector_funds(market: Market) -> pd.DataFrame:
    """The weights of a fund for each large sector, which fall with a random rank as sizes do."""
    rng = np.random.default_rng(0)
    funds = {
        f"fund {sector}": pd.Series(1 / rng.permutation(np.arange(3, 3 + len(names))), names)
        for sector, names in market.sectors.groupby(market.sectors).groups.items()
        if len(names) >= 2 * BASKET
    }
    return pd.DataFrame(funds).reindex(market.returns.columns).fillna(0)


def holdings(
    past: pd.DataFrame, market: Market, funds: pd.DataFrame, model: symnmf.Risk
) -> pd.DataFrame:
    rng = np.random.default_rng(len(past.columns) + past.index[-1])
    stocks = past.columns.difference(funds.columns)

    def equal(names: pd.Index) -> pd.Series:
        return pd.Series(1 / len(names), names).reindex(past.columns).fillna(0)

    books = {}
    for draw in range(5):
        books[f"random active/{draw}"] = equal(stocks[rng.permutation(len(stocks))[:50]]) - equal(
            stocks
        )
    for fund in funds:
        members = funds[fund][stocks].sort_values().loc[lambda weights: weights > 0].index
        books[f"sector tilt/{fund}"] = equal(members) - equal(stocks)
        books[f"basket against its fund/{fund}"] = equal(members[-BASKET:]) - equal(
            pd.Index([fund])
        )
    ranked = (1 + past[stocks].iloc[-YEAR:-STRIDE]).prod().sort_values().index
    books["momentum/"] = equal(ranked[-len(ranked) // 5 :]) - equal(ranked[: len(ranked) // 5])
    least = np.linalg.solve(model.covariance().loc[stocks, stocks], np.ones(len(stocks)))
    books["minimum variance/"] = pd.Series(least / least.sum(), stocks)
    return pd.DataFrame(books).reindex(past.columns).fillna(0)


def speed() -> Record:
    rng = np.random.default_rng(0)
    prices = hard_markets.market(rng, [60] * 50, 0.12, 1260)[0]
    funds = pd.DataFrame(rng.dirichlet(np.ones(3000), 100).T, prices.columns).add_prefix("fund ")
    model = symnmf.risk(prices)
    rounds = [
        (
            timed(symnmf.risk, prices),
            timed(model.portfolio, funds["fund 0"]),
            timed(model.portfolio, funds),
        )
        for _ in range(5)
    ]
    fit, one, hundred = np.median([[seconds for seconds, _ in runs] for runs in rounds], 0)
    return {"fit, s": fit, "one portfolio over that": one / fit, "100 funds": hundred / fit}


def study(lab: Lab, folder: Path) -> Rows:
    warnings.simplefilter("ignore", symnmf.SymnmfWarning)
    yield speed()
    for market in markets(folder):
        returns = market.returns.where((market.returns > -0.5) & (market.returns < 0.95))
        funds = sector_funds(market)
        returns = returns.join(returns.fillna(0) @ funds / (returns.notna() @ funds))
        squares = defaultdict(list)
        for end in range(YEAR, len(returns) - AHEAD, STRIDE):
            year = returns.iloc[end - YEAR : end]
            moved = year.abs() > 0
            listed = year.columns[(moved.sum() >= 0.9 * YEAR) & moved.iloc[-AHEAD:].any()]
            past = returns.iloc[max(end - 3 * YEAR, 0) : end][listed]
            model = symnmf.risk(past, splits="warn")
            books = holdings(past, market, funds[funds.columns.intersection(listed)], model)
            earned = returns.iloc[end : end + AHEAD][listed].fillna(0) @ books
            daily, whole = (
                model.portfolio(books, forecast_days=n).funds.volatility for n in (1, AHEAD)
            )
            for name in books:
                ratios = (
                    (earned[name] ** 2).mean() / daily[name] ** 2,
                    earned[name].sum() ** 2 / whole[name] ** 2,
                )
                squares[name.split("/")[0]].append(ratios)
        yield {"market": market.name} | {
            kind: list(np.sqrt(np.mean(pairs, axis=0))) for kind, pairs in squares.items()
        }
