"""Portfolios are built on a year of returns and held for 21 days, under several risk models. For each,
it gives realised over predicted volatility as a ratio of root mean squares, and then as the root mean
square of the ratios. `risk --backtest` follows. It needs the package."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.covariance import LedoitWolf

import symnmf
from harness import Lab, Rows
from labelled_markets import FILES, YEAR, Market, markets

HELD = 21


def factor_model(returns: np.ndarray, factors: np.ndarray) -> np.ndarray:
    returns, factors = returns - returns.mean(0), factors - factors.mean(0)
    common = factors @ np.linalg.lstsq(factors, returns, rcond=1e-8)[0]
    specific = ((returns - common) ** 2).sum(0) / (len(returns) - factors.shape[1] - 1)
    return common.T @ common / (len(returns) - 1) + np.diag(specific)


def covariances(past: pd.DataFrame, market: Market) -> dict[str, np.ndarray]:
    x = past.to_numpy()
    components = np.linalg.svd((x - x.mean(0)) / x.std(0), full_matrices=False)[0][:, : market.k]
    return {
        "`risk`": symnmf.risk(past).covariance().to_numpy(),
        "Sector factors": factor_model(
            x, x @ pd.get_dummies(market.sectors[past.columns]).to_numpy(float)
        ),
        "PCA": factor_model(x, components),
        "Ledoit-Wolf": LedoitWolf().fit(x).covariance_,
    }


def portfolios(past: pd.DataFrame, covariance: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Columns of weights. Momentum is the return of the year but its last month."""
    equal = np.ones((past.shape[1], 1))
    momentum = ((1 + past.iloc[:-HELD]).prod().rank() - (len(equal) + 1) / 2).to_numpy()[:, None]
    least, tilted = (np.linalg.solve(covariance, aim) for aim in (equal, momentum))
    return {
        "minimum variance": least / least.sum(),
        "equal": equal / len(equal),
        "long-short": np.random.default_rng(seed).standard_normal((len(equal), 10)),
        "momentum": tilted / (tilted.T @ momentum),
    }


def held_for_a_month(market: Market) -> Rows:
    squares: dict[str, dict[str, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for end in range(YEAR, len(market.returns) - HELD + 1, HELD):
        past, ahead = market.window(end, HELD)
        models = covariances(past, market)
        for model, covariance in models.items():
            for kind, w in portfolios(past, covariance, end).items():
                realised = ((ahead.to_numpy() @ w) ** 2).mean(0)
                squares[model][kind].append(np.c_[realised, (w * (covariance @ w)).sum(0)])
    for model, kinds in squares.items():
        pairs = {kind: np.vstack(months).T for kind, months in kinds.items()}
        volatility = 100 * np.sqrt(YEAR * pairs["minimum variance"][0].mean())
        yield {"market": market.name, "model": model, "least volatility, %": volatility} | {
            kind: list(np.sqrt([realised.sum() / forecast.sum(), np.mean(realised / forecast)]))
            for kind, (realised, forecast) in pairs.items()
        }


def walked_forward(market: Market, folder: Path) -> Rows:
    years = symnmf.risk(folder / f"{FILES[market.name]}_prices.csv", backtest=True).backtest
    for name, rows in years.reset_index().groupby("portfolio"):
        yield {
            "backtest": market.name,
            "portfolio": name,
            "bias by year, least and most": [rows.bias.min(), rows.bias.max()],
            "breaches, %": 100 * rows.breaches.sum() / rows.days.sum(),
        }


def study(lab: Lab, folder: Path) -> Rows:
    found = markets(folder)
    for market in found:
        # Bad prints and spin-offs would swamp the realised risk of every model.
        market.returns = market.returns.where((market.returns > -0.5) & (market.returns < 0.95))
        yield from held_for_a_month(market)
    for market in found:
        yield from walked_forward(market, folder)
