"""Scores `monitor` on the planted stream, in which 30% of instruments change sector at observation
6,000, and sectors 0-3 crash together from 9,000. A pair is the first and the last window with an alarm."""

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from harness import STREAM, Lab, Record, Rows

BREAK = 6000


def span(signals: pd.DataFrame, kind: str) -> list[int]:
    ends = signals.window_end[signals.alarm.fillna("").str.contains(kind)]
    return [int(ends.min()), int(ends.max())] if len(ends) else []


def stressed_pairs(lab: Lab, sectors: np.ndarray) -> Record:
    """Of the six leading pairs at the peak of the strongest co-crash, those that were planted."""
    episodes = lab.table("episodes").query("kind == 'co-crash'")
    if episodes.empty:
        return {"stressed_pairs": 0, "largest_correlation": None}
    episode = episodes.loc[episodes.value.idxmax()]
    window = list(lab.dataset("window_end").astype(int)).index(episode.peak)
    labels = lab.dataset("tpdm/labels")[window]
    stressed = [np.bincount(labels[sectors == sector]).argmax() for sector in range(4)]
    pairs = lab.table("co_crashes").query(f"episode == {episode.episode}").head(6)
    pairs = pairs[pairs.cluster_a.isin(stressed) & pairs.cluster_b.isin(stressed)]
    return {"stressed_pairs": len(pairs), "largest_correlation": pairs.correlation.max()}


def score(lab: Lab, n: int, seed: int) -> Record:
    common = ["monitor", f"planted:{n}", *STREAM, "--seed", seed]
    lab.run(*common, "--solver", "kmeans", "--measure", "pearson")
    by_kmeans = lab.dataset("pearson/labels")
    lab.call("generate", "-n", n, "-T", 11960, "--seed", seed, "-o", lab.work / "stream.h5")
    found: Record = {"seed": seed, "seconds": lab.run(*common)["seconds"]["total"]}
    signals = lab.table("signals")
    for measure, rows in signals.groupby("measure"):
        found[f"calm stability, {measure}"] = rows.stability[rows.window_end <= BREAK].mean()
        found[f"membership, {measure}"] = span(rows, "membership")
    found["co-crash"] = span(signals, "co-crash")
    found["ARI against k-means"] = np.mean(
        list(map(adjusted_rand_score, lab.dataset("pearson/labels"), by_kmeans))
    )
    return found | stressed_pairs(lab, lab.dataset("labels", lab.work / "stream.h5"))


def study(lab: Lab, n: int = 1200, seeds: int = 3) -> Rows:
    return (score(lab, n, seed) for seed in range(seeds))
