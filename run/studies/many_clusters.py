"""Sets the default beside spectral and Ward clustering at k = 11, 30 and 100, on one core, on the markets
in a folder and on a wide one made from them. A pair is seconds and the ARI against sectors. Ours are
those of the solve with its labels and refining, and theirs start from the same residual correlations.
It needs the package."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import AgglomerativeClustering, SpectralClustering
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from harness import Lab, Record, Rows, timed
from labelled_markets import FILES, Market, markets, residuals

DAYS = 300


def side_by_side(real: list[Market]) -> tuple[pd.DataFrame, np.ndarray]:
    """The last three periods of two markets as one, each with sectors of its own and one market."""
    parts, sectors = [], []
    for market, period in itertools.product((real[0], real[2]), range(3)):
        end = len(market.returns) - period * DAYS
        days = market.returns.iloc[end - DAYS : end]
        days = days.loc[:, (days.count() > 0.98 * DAYS) & (days.std() > 0)].fillna(0)
        mean = days.mean(axis=1).to_numpy()
        parts.append(days.to_numpy() - np.outer(mean, mean @ days / (mean @ mean)))
        sectors += [f"{market.name} {period} {name}" for name in market.sectors[days.columns]]
    common = np.random.default_rng(0).normal(0, 0.01, (DAYS, 1))
    return pd.DataFrame(np.hstack(parts) + common), np.array(sectors)


def compared(lab: Lab, path: Path, rows: np.ndarray, sectors: np.ndarray, k: int) -> Record:
    def fits(seeds: int) -> list[Record]:
        return [
            lab.run("cluster", path, "--k", k, "--seed", seed, ranks=1)
            | {"labels": lab.dataset("labels")}
            for seed in range(seeds)
        ]

    def median(runs: list[Record], *keys: str) -> float:
        return float(np.median(pd.json_normalize(runs)[".".join(keys)]))

    def agreement(runs: list[Record]) -> float:
        pairs = itertools.combinations([run["labels"] for run in runs], 2)
        return float(np.mean([adjusted_rand_score(*pair) for pair in pairs]))

    def sector_ari(runs: list[Record]) -> float:
        return float(np.median([adjusted_rand_score(sectors, run["labels"]) for run in runs]))

    ours = fits(5)
    row: Record = {
        "k": k,
        "symnmf": [median(ours, "seconds", "solve"), sector_ari(ours)],
        "converged": all(run["converged"] for run in ours),
        "seeds agree": agreement(ours),
    }
    spectral = SpectralClustering(k, affinity="precomputed", random_state=0)
    for name, model, given in (
        ("spectral", spectral, np.maximum(rows @ rows.T, 0)),
        ("Ward", AgglomerativeClustering(k), rows),
    ):
        seconds, labels = timed(model.fit_predict, given)
        row[name] = [seconds, adjusted_rand_score(sectors, labels)]
    return row


def study(lab: Lab, folder: Path) -> Rows:
    lab.threads = 1
    real = markets(folder)
    wide, its_sectors = side_by_side(real)
    cases = [
        (m.name, folder / f"{FILES[m.name]}_prices.csv", m.returns, m.sectors.to_numpy())
        for m in real
    ]
    cases.append((f"{wide.shape[1]} stocks", lab.save(returns=wide.T), wide, its_sectors))
    with threadpool_limits(1):
        for (name, path, returns, sectors), k in itertools.product(cases, (11, 30, 100)):
            yield {"market": name} | compared(lab, path, residuals(returns), sectors, k)
