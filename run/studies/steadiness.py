"""How much labels change on the markets in a folder, in the monitor and in monthly refits, and how well
they tell who will move together in the next year. Also `losses` against the TPDM. It needs the package."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import symnmf
from harness import Lab, Record, Rows
from labelled_markets import FILES, YEAR, Market, markets, residuals

MONTH = 21

TAIL_MEASURES: tuple[Literal["tpdm"], Literal["losses"]] = ("tpdm", "losses")


def changed(labels: np.ndarray) -> float:
    """The percentage of labels that differ from one row to the next."""
    both = (labels[1:] >= 0) & (labels[:-1] >= 0)
    return float(100 * (labels[1:] != labels[:-1])[both].mean())


def co_movement(market: Market, labels: np.ndarray, ends: Sequence[int]) -> float:
    """The mean residual correlation within clusters, over the year after each row's end."""
    means = []
    for own, end in zip(labels, ends, strict=True):
        ahead = market.returns.iloc[end : end + YEAR]
        kept = (own >= 0) & (ahead.count() > 0.95 * YEAR).to_numpy() & (ahead.std() > 0).to_numpy()
        if not kept.any():
            continue
        members = pd.get_dummies(own[kept]).to_numpy(float)
        sums, sizes = members.T @ residuals(ahead.loc[:, kept]), members.sum(0)
        within = ((sums**2).sum(1) - sizes) / np.maximum(sizes - 1, 1)
        means.append(within.sum() / sizes.sum())
    return float(np.mean(means))


def watched(lab: Lab, market: Market, path: Path) -> Record:
    run = lab.run("monitor", path)
    row: Record = {"k": run["k"], "seconds": run["seconds"]["total"]}
    for title, measure in zip(("Spearman", "tails"), run["measures"], strict=True):
        labels = lab.dataset(f"{measure}/labels")
        ends = run["window"] + run["stride"] * np.arange(len(labels))
        row[f"{title}: % a week, co-movement"] = [
            changed(labels),
            co_movement(market, labels[::10], ends[::10]),
        ]
    return row


def refitted(market: Market) -> Record:
    ends = range(YEAR, len(market.returns), MONTH)
    row: Record = {"monthly refits": market.name}
    for title, inertia in (("--init", None), ("--init --inertia 0", 0), ("afresh", None)):
        fit: symnmf.Clusters | None = None
        labels = []
        for end in ends:
            start = None if title == "afresh" else fit
            past = market.returns.iloc[end - YEAR : end]
            fit = symnmf.cluster(past, market.k, init=start, inertia=inertia, values="returns")
            labels.append(fit.labels.to_numpy())
        row[title] = [np.nan if title == "afresh" else changed(np.array(labels))]
        row[title].append(co_movement(market, np.array(labels), ends))
    return row


def tail_measures(market: Market) -> Record:
    years = [market.window(end, 0)[0] for end in range(YEAR, len(market.returns), YEAR // 2)]
    wholes = {"a year": years, "all days": [market.returns]}
    return {"sector ARI: TPDM, losses": market.name} | {
        title: [
            np.mean(
                [
                    adjusted_rand_score(
                        market.sectors[past.columns],
                        symnmf.cluster(past, market.k, measure=measure, values="returns").labels,
                    )
                    for past in pasts
                ]
            )
            for measure in TAIL_MEASURES
        ]
        for title, pasts in wholes.items()
    }


def study(lab: Lab, folder: Path) -> Rows:
    lab.ranks = 1
    real = markets(folder)
    yield from map(tail_measures, real)
    yield from map(refitted, real)
    for market in real:
        path = folder / f"{FILES[market.name]}_prices.csv"
        yield {"monitor": market.name} | watched(lab, market, path)
