"""How well confidence is calibrated, how `assign` places, and how clusters compare with other methods',
on the markets in a folder. It needs the package."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import AgglomerativeClustering, SpectralClustering
from sklearn.metrics import adjusted_rand_score

import symnmf
from harness import Lab, Record, Rows
from labelled_markets import YEAR, Market, markets, residuals

RESAMPLES = 24
BANDS = [0, 0.5, 0.7, 0.9, 1.01]


def in_numbers_of(reference: pd.Series, labels: pd.Series) -> dict[int, int]:
    """For each cluster of `labels`, its match in `reference`."""
    counts = pd.crosstab(labels[labels >= 0], reference[reference >= 0])
    rows, columns = linear_sum_assignment(-counts.to_numpy())
    return dict(zip(counts.index[rows], counts.columns[columns], strict=True))


def refitted(seen: pd.DataFrame, unseen: pd.DataFrame, k: int) -> pd.DataFrame:
    fit, other = symnmf.cluster(seen, k, resamples=RESAMPLES), symnmf.cluster(unseen, k).labels
    kept = other.map(in_numbers_of(fit.labels, other)) == fit.labels
    return pd.DataFrame({"confidence": fit.confidence, "kept": kept})


def calibration(market: Market) -> Record:
    """By band of confidence: the share of stocks, and of those the share that keep their label."""
    days, order, rng = market.returns, np.arange(len(market.returns)), np.random.default_rng(0)
    half = len(days) // 2
    whole = symnmf.cluster(market.prices, market.k, resamples=RESAMPLES)
    found: Record = {"confident on all days": (whole.confidence >= 0.9).mean()}
    splits = {
        "random halves": [rng.permutation(order) < half for _ in range(10)],
        "later half": [order < half],
    }
    for name, masks in splits.items():
        trials = [refitted(days[seen], days[~seen], market.k) for seen in masks]
        pooled = pd.concat(trials, ignore_index=True)
        bands = pooled.kept.groupby(pd.cut(pooled.confidence, BANDS, right=False), observed=False)
        found[name] = {
            "share": list(bands.size() / bands.size().sum()),
            "kept": list(bands.mean()),
            "confident kept, by split": [t.kept[t.confidence >= 0.9].mean() for t in trials],
        }
    noise = days.dropna(axis=1, thresh=half).apply(rng.permutation)
    found["confident on noise"] = (
        symnmf.cluster(noise, market.k, resamples=RESAMPLES).confidence >= 0.9
    ).mean()
    return found


def placing(market: Market) -> Record:
    prices = market.prices.set_axis(pd.bdate_range("2000", periods=len(market.prices)))
    whole = symnmf.cluster(prices, market.k, resamples=RESAMPLES)
    renamed = symnmf.assign(prices.add_suffix("'"), whole).labels.to_numpy()
    right: dict[str, list[bool]] = defaultdict(list)
    for draw in range(5):
        new = prices.sample(60, axis=1, random_state=draw)
        run = symnmf.cluster(prices.drop(columns=new.columns), market.k)
        numbers = in_numbers_of(whole.labels, run.labels)
        sure = new.columns[whole.confidence[new.columns] >= 0.9]
        for name, given in (("held out", new), ("held out, last 120 days", new.iloc[-121:])):
            right[name] += list(
                symnmf.assign(given, run).labels.map(numbers)[sure] == whole.labels[sure]
            )
    return {"own": np.mean(renamed == whole.labels)} | {
        name: np.mean(x) for name, x in right.items()
    }


def explained(rows: np.ndarray, labels: np.ndarray) -> float:
    """As `held_out` in a summary."""
    rest = pd.DataFrame(rows).groupby(labels).transform("sum").to_numpy() - rows
    closeness = (rows * rest).sum(1) / np.maximum(np.linalg.norm(rest, axis=1), 1e-6)
    return float(np.mean(closeness * abs(closeness)))


def groupings(
    data: pd.DataFrame, returns: pd.DataFrame, market: Market, seed: int
) -> dict[str, np.ndarray]:
    """The others get the same residual correlations as the default."""
    rows, k = residuals(returns), market.k
    spectral = SpectralClustering(k, affinity="precomputed", random_state=seed)
    return {
        "default": symnmf.cluster(data, k, seed=seed).labels.to_numpy(),
        "neighbours": symnmf.cluster(data, k, seed=seed, transform="neighbours").labels.to_numpy(),
        "Ward": AgglomerativeClustering(k).fit_predict(rows),
        "spectral": spectral.fit_predict(np.maximum(rows @ rows.T, 0)),
        "sectors": market.sectors[data.columns].to_numpy(),
    }


def comparison(market: Market) -> Record:
    agreement, next_year = defaultdict(list), defaultdict(list)
    for seed in range(5):
        for name, labels in groupings(market.prices, market.returns, market, seed).items():
            agreement[name].append(adjusted_rand_score(market.sectors, labels))
    for end in range(YEAR, len(market.returns) - YEAR // 2, YEAR):
        past, ahead = market.window(end, YEAR)
        alive = ahead.columns[ahead.std() > 0]
        for name, labels in groupings(past[alive], past[alive], market, 0).items():
            next_year[name].append(explained(residuals(ahead[alive]), labels))
    return {
        name: {"ARI": np.median(agreement[name]), "next year": np.mean(next_year[name])}
        for name in agreement
    }


def study(lab: Lab, folder: Path) -> Rows:
    lab.ranks = 1
    for part in (calibration, placing, comparison):
        for market in markets(folder):
            for name, figures in part(market).items():
                yield {part.__name__: market.name, "of": name} | (
                    figures if isinstance(figures, dict) else {"share": figures}
                )
