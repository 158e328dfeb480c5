"""Checks sampled storage against exact solves, and times it and many clusters beside a release.

Without --release, the checks that need one are reported as skipped.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import hard_markets
from harness import ROOT, Record, call, hardware, summary_of, table, write_record

SAMPLED = ["--storage", "sampled"]
PEARSON = ["--config", ROOT / "inputs" / "correlation.toml"]
STREAM: list[str | Path] = ["--config", ROOT / "inputs" / "stream.toml"]
Check = tuple[str, float | None, float, float]  # what, its value, and the least and most allowed


class Study:
    def __init__(self, arguments: argparse.Namespace, work: Path) -> None:
        self.arguments, self.work, self.out = arguments, work, work / "out"
        self.provenance: Record = {}

    def ours(self, *line: object) -> Record:
        run = summary_of(line, self.out, self.arguments.ranks)
        self.provenance = run["provenance"]
        return run

    def release(self, *line: object) -> Record | None:
        if not self.arguments.release:
            return None
        with patch.dict(os.environ, SYMNMF=self.arguments.release):
            return summary_of(line, self.work / "release", self.arguments.ranks)

    def found(self, name: str) -> np.ndarray:
        with h5py.File(self.out / "result.h5") as file:
            return file[name][:]

    def saved(self, market: hard_markets.Market) -> Path:
        with h5py.File(self.work / "market.h5", "w") as file:
            file["returns"] = market[0].pct_change().to_numpy(np.float32)[1:].T
        return self.work / "market.h5"

    def million(self) -> Iterator[Check]:
        theirs = self.release("cluster", "planted:1000000", "--measure", "tpdm")
        tpdm = theirs["seconds"]["total"] if theirs else None
        yield "The release's million by TPDM, s", tpdm, 0, np.inf
        for name, deck in (("default", []), ("|Pearson|", PEARSON)):
            tenth, run = (
                self.ours("cluster", f"planted:{n}", *SAMPLED, *deck) for n in (10**5, 10**6)
            )
            seconds = run["seconds"]["total"]
            yield f"A million, {name}: k", run["k"], 24, 24
            yield "ARI", run["ari_vs_truth"], 0.97, 1
            yield "GB", run["peak_memory_bytes"] / 1e9, 0, 3
            yield "s", seconds, 0, np.inf
            yield "over the release's TPDM", tpdm and seconds / tpdm, 0, 2
            yield "over a tenth of the instruments", seconds / tenth["seconds"]["total"], 0, 11

    def accuracy(self) -> Iterator[Check]:
        path = self.work / "planted.h5"
        call(["generate", "-n", 50_000, "-o", path], self.arguments.ranks)
        exact = self.ours("cluster", path, *PEARSON, "--storage", "packed")["relative_error"]
        labels, runs, loadings, agreement = self.found("labels"), [], [], []
        for seed in range(20):
            runs.append(self.ours("cluster", path, *PEARSON, *SAMPLED, "--seed", seed))
            loadings.append(self.found("H"))
            agreement.append(adjusted_rand_score(labels, self.found("labels")))
        errors = true_errors(path, loadings)
        low, high = np.transpose([run["sampling"]["error_interval"] for run in runs])
        yield "n = 50,000, 20 seeds: least ARI against the exact labels", min(agreement), 0.99, 1
        yield "largest true error over the exact one", errors.max() / exact, 0.9, 1.1
        yield "widest interval, ±", ((high - low) / (high + low)).max(), 0, 0.1
        yield "intervals that cover the true error", sum((low <= errors) & (errors <= high)), 18, 20

    def small_groups(self) -> Iterator[Check]:
        for make in (hard_markets.unequal, hard_markets.many_small):
            market = make(np.random.default_rng(0), 10)
            path, found = self.saved(market), []
            for storage in ("auto", "sampled"):
                self.ours("cluster", path, "--storage", storage)
                shared = pd.crosstab(market[1].to_numpy(), self.found("labels")).to_numpy()
                found.append((2 * shared / (shared.sum(1)[:, None] + shared.sum(0))).max(1) >= 0.9)
            yield f"{make.__name__} × 10: groups that the exact solve finds", sum(found[0]), 1, 100
            yield "of those, missed by sampling", sum(found[0] & ~found[1]), 0, 0

    def monitor(self) -> Iterator[Check]:
        line = ("monitor", "planted:50000", *STREAM)
        deck = self.work / "stream.toml"  # the release has that rule alone
        deck.write_text(Path(STREAM[1]).read_text().replace("membership-rule", "#"))
        five = self.release(*line[:2], "--config", deck, "-T", 2160)
        theirs = five["seconds"]["total"] / 5 if five else None
        seconds = self.ours(*line, *SAMPLED)["seconds"]["total"]
        signals = pd.read_csv(self.out / "signals.csv", keep_default_na=False)
        yield "The paper's monitor: s a window in the release, from five", theirs, 0, np.inf
        yield "s for 250 windows, sampled", seconds, 0, np.inf
        yield "speed-up a window", theirs and 250 * theirs / seconds, 12, np.inf
        for kind, planted in (("membership", 6000), ("co-crash", 9000)):
            ends = signals.window_end[signals.alarm.str.contains(kind)]
            yield f"first {kind} alarm", ends.min(), planted, planted + 2000

    def many_clusters(self) -> Iterator[Check]:
        weak = hard_markets.market(np.random.default_rng(0), [40] * 100, 0.03, 250)
        india = Path(
            os.environ.get("SYMNMF_DATA", ""), "markets/india_nifty750_2019_2025_prices.csv"
        )
        for name, path in (("a weak market of 4,000", self.saved(weak)), ("India", india)):
            theirs = self.release("cluster", path, "--k", 100) if path.exists() else None
            if theirs is None:
                yield f"k = 100, {name}", None, 0, 0
                continue
            run = self.ours("cluster", path, "--k", 100)
            yield f"k = 100, {name}: s to solve", run["seconds"]["solve"], 0, np.inf
            yield "speed-up", theirs["seconds"]["solve"] / run["seconds"]["solve"], 3, np.inf
            yield (
                "error over the release's",
                run["relative_error"] / theirs["relative_error"],
                0,
                1.01,
            )


def true_errors(returns: Path, loadings: list[np.ndarray]) -> np.ndarray:
    """‖S − HHᵀ‖² / ‖S‖² of each H, from all of |Pearson|, with FP64 sums."""
    with h5py.File(returns) as file:
        z = file["returns"][:]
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


def main() -> int:
    parts = ["million", "accuracy", "small_groups", "monitor", "many_clusters"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", help="the program of commit 1b0c6fe")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--record", type=Path, help="also write the figures here, part by part")
    arguments = parser.parse_args()
    record = (
        json.loads(arguments.record.read_text()) if os.path.exists(arguments.record or "") else {}
    )
    failed = False
    with tempfile.TemporaryDirectory() as work:
        study = Study(arguments, Path(work))
        for part in arguments.parts:
            rows = [
                [what, None, "skipped"]
                if value is None
                else [what, float(f"{value:.4g}"), "pass" if least <= value <= most else "FAIL"]
                for what, value, least, most in getattr(study, part)()
            ]
            failed = failed or any(row[2] == "FAIL" for row in rows)
            print(table([part, "Value", ""], rows), "\n", flush=True)
            if arguments.record and study.provenance:
                facts = {
                    "hardware": hardware(study.provenance),
                    "commit": study.provenance["commit"],
                }
                record[part] = facts | {"checks": rows}
                write_record(arguments.record, record)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
