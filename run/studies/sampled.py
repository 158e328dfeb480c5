"""Checks sampled storage against exact solves, and times it and many clusters beside --release, the
program of commit 1b0c6fe. Without that, the checks that need it are skipped."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import hard_markets
from harness import DECKS, PEARSON, STREAM, Lab, Record, Rows, verdict

SAMPLED = ["--storage", "sampled"]
Check = tuple[str, float | None, float, float]  # what, its value, and the least and most allowed


def run_of(lab: Lab, release: str, *line: object) -> Record | None:
    return lab.run(*line, other=release) if release else None


def saved(lab: Lab, market: hard_markets.Market) -> Path:
    return lab.save(returns=market[0].pct_change().to_numpy(np.float32)[1:].T)


def million(lab: Lab, release: str) -> Iterator[Check]:
    theirs = run_of(lab, release, "cluster", "planted:1000000", "--measure", "tpdm")
    tpdm = theirs["seconds"]["total"] if theirs else None
    yield "The release's million by TPDM, s", tpdm, 0, np.inf
    for name, deck in (("default", []), ("|Pearson|", PEARSON)):
        tenth, run = (lab.run("cluster", f"planted:{n}", *SAMPLED, *deck) for n in (10**5, 10**6))
        seconds = run["seconds"]["total"]
        yield f"A million, {name}: k", run["k"], 24, 24
        yield "ARI", run["ari_vs_truth"], 0.97, 1
        yield "GB", run["peak_memory_bytes"] / 1e9, 0, 3
        yield "s", seconds, 0, np.inf
        yield "over the release's TPDM", tpdm and seconds / tpdm, 0, 2
        yield "over a tenth of the instruments", seconds / tenth["seconds"]["total"], 0, 11


def accuracy(lab: Lab, release: str) -> Iterator[Check]:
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


def small_groups(lab: Lab, release: str) -> Iterator[Check]:
    for make in (hard_markets.unequal, hard_markets.many_small):
        market = make(np.random.default_rng(0), 10)
        path, found = saved(lab, market), []
        for storage in ("auto", "sampled"):
            lab.run("cluster", path, "--storage", storage)
            shared = pd.crosstab(market[1].to_numpy(), lab.dataset("labels")).to_numpy()
            found.append((2 * shared / (shared.sum(1)[:, None] + shared.sum(0))).max(1) >= 0.9)
        yield f"{make.__name__} × 10: groups that the exact solve finds", sum(found[0]), 1, 100
        yield "of those, missed by sampling", sum(found[0] & ~found[1]), 0, 0


def monitor(lab: Lab, release: str) -> Iterator[Check]:
    line = ("monitor", "planted:50000", *STREAM)
    deck = lab.work / "stream.toml"  # the release has that rule alone
    deck.write_text((DECKS / "stream.toml").read_text().replace("membership-rule", "#"))
    five = run_of(lab, release, *line[:2], "--config", deck, "-T", 2160)
    theirs = five["seconds"]["total"] / 5 if five else None
    seconds = lab.run(*line, *SAMPLED)["seconds"]["total"]
    signals = lab.table("signals").fillna({"alarm": ""})
    yield "The paper's monitor: s a window in the release, from five", theirs, 0, np.inf
    yield "s for 250 windows, sampled", seconds, 0, np.inf
    yield "speed-up a window", theirs and 250 * theirs / seconds, 12, np.inf
    for kind, planted in (("membership", 6000), ("co-crash", 9000)):
        ends = signals.window_end[signals.alarm.str.contains(kind)]
        yield f"first {kind} alarm", ends.min(), planted, planted + 2000


def many_clusters(lab: Lab, release: str) -> Iterator[Check]:
    weak = hard_markets.market(np.random.default_rng(0), [40] * 100, 0.03, 250)
    india = Path(os.environ.get("SYMNMF_DATA", ""), "markets/india_nifty750_2019_2025_prices.csv")
    for name, path in (("a weak market of 4,000", saved(lab, weak)), ("India", india)):
        theirs = run_of(lab, release, "cluster", path, "--k", 100) if path.exists() else None
        if theirs is None:
            yield f"k = 100, {name}", None, 0, 0
            continue
        run = lab.run("cluster", path, "--k", 100)
        yield f"k = 100, {name}: s to solve", run["seconds"]["solve"], 0, np.inf
        yield "speed-up", theirs["seconds"]["solve"] / run["seconds"]["solve"], 3, np.inf
        yield (
            "error over the release's",
            run["relative_error"] / theirs["relative_error"],
            0,
            1.01,
        )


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


PARTS = {part.__name__: part for part in (million, accuracy, small_groups, monitor, many_clusters)}


def study(lab: Lab, release: str = "", parts: Sequence[str] = tuple(PARTS)) -> Rows:
    for part in parts:
        for what, value, least, most in PARTS[part](lab, release):
            yield {
                part: what,
                "value": value,
                "verdict": "skipped" if value is None else verdict(least <= value <= most),
            }
