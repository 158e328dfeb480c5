"""Minimum-variance and equal portfolios from a year of returns, held for 21 days, under several risk
models. A pair is the realised and the predicted volatility, in percent a year. It needs the package."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.covariance import LedoitWolf

import symnmf
from harness import Lab, Rows
from labelled_markets import YEAR, Market, markets

HELD = 21


def factor_model(returns: np.ndarray, factors: np.ndarray) -> np.ndarray:
    returns, factors = returns - returns.mean(0), factors - factors.mean(0)
    common = factors @ np.linalg.lstsq(factors, returns, rcond=1e-8)[0]
    specific = ((returns - common) ** 2).sum(0) / (len(returns) - factors.shape[1] - 1)
    return common.T @ common / (len(returns) - 1) + np.diag(specific)


def covariances(past: pd.DataFrame, market: Market) -> dict[str, np.ndarray]:
    x = past.to_numpy()

    def components(scaled: np.ndarray) -> np.ndarray:
        return np.linalg.svd(scaled - scaled.mean(0), full_matrices=False)[0][:, : market.k]

    return {
        "`risk`": symnmf.risk(past).covariance().to_numpy(),
        "`risk`, k of the sectors": symnmf.risk(past, market.k).covariance().to_numpy(),
        "Sector factors": factor_model(
            x, x @ pd.get_dummies(market.sectors[past.columns]).to_numpy(float)
        ),
        "PCA of the correlation": factor_model(x, components(x / x.std(0))),
        "PCA of the covariance": factor_model(x, components(x)),
        "Ledoit-Wolf": LedoitWolf().fit(x).covariance_,
    }


def backtest(market: Market) -> Rows:
    squares: dict[tuple[str, str], list[list[float]]] = defaultdict(list)
    for end in range(YEAR, len(market.returns) - HELD + 1, HELD):
        past, ahead = market.window(end, HELD)
        equal = np.ones(past.shape[1])
        for model, covariance in covariances(past, market).items():
            for kind, weights in (("least", np.linalg.solve(covariance, equal)), ("equal", equal)):
                shares = weights / weights.sum()
                squares[model, kind].append(
                    [((ahead @ shares) ** 2).mean(), shares @ covariance @ shares]
                )
    for (model, kind), pairs in squares.items():
        volatility = list(100 * np.sqrt(YEAR * np.mean(pairs, axis=0)))
        yield {"market": market.name, "model": model, "portfolio": kind, "volatility": volatility}


def study(lab: Lab, folder: Path) -> Rows:
    lab.ranks = 1
    for market in markets(folder):
        # Bad prints and spin-offs would swamp the realised risk of every model.
        market.returns = market.returns.where((market.returns > -0.5) & (market.returns < 0.95))
        yield from backtest(market)
