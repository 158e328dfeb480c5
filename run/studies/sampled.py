"""Checks sampled storage against exact solves, and times it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import hard_markets
from harness import PEARSON, STREAM, Lab, Rows, verdict

SAMPLED = ["--storage", "sampled"]
Check = tuple[str, float, float, float]  # what, its value, and the least and most allowed


def saved(lab: Lab, market: hard_markets.Market) -> Path:
    return lab.save(returns=market[0].pct_change().to_numpy(np.float32)[1:].T)


def million(lab: Lab) -> Iterator[Check]:
    exact = lab.run("cluster", "planted:1000000", "--measure", "tpdm")
    tpdm = exact["seconds"]["total"]
    yield "A million by TPDM, exact: s", tpdm, 0, np.inf
    yield "ARI", exact["ari_vs_truth"], 0.95, 1
    yield "GB", exact["peak_memory_bytes"] / 1e9, 0, 3
    for name, deck in (("default", []), ("|Pearson|", PEARSON)):
        tenth, run = (lab.run("cluster", f"planted:{n}", *SAMPLED, *deck) for n in (10**5, 10**6))
        seconds = run["seconds"]["total"]
        yield f"A million, {name}: k", run["k"], 24, 24
        yield "ARI", run["ari_vs_truth"], 0.97, 1
        yield "GB", run["peak_memory_bytes"] / 1e9, 0, 3
        yield "s", seconds, 0, np.inf
        yield "over the exact TPDM", seconds / tpdm, 0, 2
        yield "over a tenth of the instruments", seconds / tenth["seconds"]["total"], 0, 11


def accuracy(lab: Lab) -> Iterator[Check]:
    path = lab.work / "planted.h5"
    lab.call("generate", "-n", 50_000, "-o", path)
    exact = lab.run("cluster", path, *PEARSON, "--storage", "packed")["relative_error"]
    labels, runs, loadings, agreement = lab.dataset("labels"), [], [], []
    for seed in range(20):
        runs.append(lab.run("cluster", path, *PEARSON, *SAMPLED, "--seed", seed))
        loadings.append(lab.dataset("H"))
        agreement.append(adjusted_rand_score(labels, lab.dataset("labels")))
    errors = true_errors(lab.dataset("returns", path), loadings)
    low, high = np.transpose([run["sampling"]["error_interval"] for run in runs])
    yield "n = 50,000, 20 seeds: least ARI against the exact labels", min(agreement), 0.99, 1
    yield "largest true error over the exact one", errors.max() / exact, 0.9, 1.1
    yield "widest interval, ±", ((high - low) / (high + low)).max(), 0, 0.1
    yield "intervals that cover the true error", sum((low <= errors) & (errors <= high)), 18, 20


def small_groups(lab: Lab) -> Iterator[Check]:
    for make in (hard_markets.unequal, hard_markets.many_small):
        market = make(np.random.default_rng(0), 10)
        path, found = saved(lab, market), []
        for storage in ("auto", "sampled"):
            lab.run("cluster", path, "--storage", storage)
            shared = pd.crosstab(market[1].to_numpy(), lab.dataset("labels")).to_numpy()
            found.append((2 * shared / (shared.sum(1)[:, None] + shared.sum(0))).max(1) >= 0.9)
        yield f"{make.__name__} × 10: groups that the exact solve finds", sum(found[0]), 1, 100
        yield "of those, missed by sampling", sum(found[0] & ~found[1]), 0, 0


def monitor(lab: Lab) -> Iterator[Check]:
    line = ("monitor", "planted:50000", *STREAM)
    exact = lab.run(*line, "-T", 2160)["seconds"]["total"] / 5
    seconds = lab.run(*line, *SAMPLED)["seconds"]["total"]
    signals = lab.table("signals").fillna({"alarm": ""})
    yield "The paper's monitor: s an exact window, from five", exact, 0, np.inf
    yield "s for 250 windows, sampled", seconds, 0, np.inf
    yield "speed-up a window", 250 * exact / seconds, 12, np.inf
    for kind, planted in (("membership", 6000), ("co-crash", 9000)):
        ends = signals.window_end[signals.alarm.str.contains(kind)]
        yield f"first {kind} alarm", ends.min(), planted, planted + 2000


def true_errors(z: np.ndarray, loadings: list[np.ndarray]) -> np.ndarray:
    """‖S − HHᵀ‖² / ‖S‖² of each H, from all of |Pearson|, with FP64 sums."""
    z -= z.mean(1, keepdims=True)
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    stacked = np.hstack(loadings).astype(float)
    squares, overlaps = 0.0, np.zeros(stacked.shape[1])
    for first in range(0, len(z), 1000):
        strip = np.abs(z[first : first + 1000] @ z[first:].T).astype(float)
        squares += 2 * np.vdot(strip, strip) - (strip[:, :1000] ** 2).sum()
        strip[:, 1000:] *= 2
        overlaps += (strip @ stacked[first:] * stacked[first : first + 1000]).sum(0)
    starts = np.cumsum([0, *(h.shape[1] for h in loadings[:-1])])
    models = np.array([((h.T @ h.astype(float)) ** 2).sum() for h in loadings])
    return 1 + (models - 2 * np.add.reduceat(overlaps, starts)) / squares


PARTS = {part.__name__: part for part in (million, accuracy, small_groups, monitor)}


def study(lab: Lab, parts: Sequence[str] = tuple(PARTS)) -> Rows:
    for part in parts:
        for what, value, least, most in PARTS[part](lab):
            yield {
                part: what,
                "value": value,
                "verdict": verdict(least <= value <= most),
            }
