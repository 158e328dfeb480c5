"""Scores the default clustering of each NAME_prices.csv in a folder against NAME_sectors.csv. A triple
is the median, least and greatest of five seeds."""

from pathlib import Path

import numpy as np
import pandas as pd

from harness import Lab, Record, Rows


def spread(values: list[float]) -> list[float]:
    return list(np.quantile(values, [0.5, 0, 1]))


def late_listings(lab: Lab, prices: Path, measure: str, options: list[object]) -> Record:
    """With a random third of the instruments cut to their last 250 returns."""
    agreement, shares = [], []
    for seed in range(5):
        cut = pd.read_csv(prices)
        tickers = cut.select_dtypes("number").columns
        late = np.random.default_rng(seed).permutation(len(tickers)) < len(tickers) / 3
        cut.loc[: len(cut) - 252, tickers[late]] = np.nan
        cut.to_csv(lab.work / "cut.csv", index=False)
        agreement.append(
            lab.run("cluster", lab.work / "cut.csv", *options, "--measure", measure)["ari_vs_truth"]
        )
        labels = lab.table("labels").cluster
        shares.append(pd.Series(late)[labels >= 0].groupby(labels).mean().max())
    return {
        f"a third late, {measure}": spread(agreement),
        f"its fullest cluster, {measure}": max(shares),
    }


def study(lab: Lab, folder: Path) -> Rows:
    for sectors in sorted(folder.glob("*_sectors.csv")):
        prices = sectors.with_name(sectors.name.replace("_sectors", "_prices"))
        k = pd.read_csv(sectors).iloc[:, -1].nunique()
        given: list[object] = ["--truth", sectors, "--k", k]
        runs = [lab.run("cluster", prices, *given, "--seed", seed) for seed in range(5)]
        automatic = [
            lab.run("cluster", prices, "--truth", sectors, "--seed", seed) for seed in range(5)
        ]
        yield {
            "prices": prices.name,
            "sectors": k,
            "ARI": spread([run["ari_vs_truth"] for run in runs]),
            "most passes": max(run["passes"] for run in runs),
            "automatic k": [run["k"] for run in automatic],
            "its ARI": spread([run["ari_vs_truth"] for run in automatic]),
            "levels": automatic[0]["rank"]["levels"],
            **late_listings(lab, prices, "spearman", given),
            **late_listings(lab, prices, "tpdm", given),
        }
