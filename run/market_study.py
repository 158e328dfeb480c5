"""Scores the default clustering of files of prices against their known sectors."""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from harness import Record, summary_of, table, write_record


def late_listings(prices: Path, common: list[object], ranks: int, out: Path) -> Record:
    """With a random third of the instruments cut to their last 250 returns, in five draws."""
    whole = pd.read_csv(prices)
    tickers = whole.select_dtypes("number").columns
    found: Record = {measure: {"ari": [], "late_share": []} for measure in ("spearman", "tpdm")}
    for seed in range(5):
        late = np.random.default_rng(seed).permutation(len(tickers)) < len(tickers) / 3
        cut = whole.copy()
        cut.loc[: len(cut) - 252, tickers[late]] = np.nan
        cut.to_csv(out / "cut.csv", index=False)
        for measure, figures in found.items():
            run = summary_of(
                ["cluster", out / "cut.csv", *common, "--measure", measure], out, ranks
            )
            labels = pd.read_csv(out / "labels.csv").cluster
            figures["ari"].append(run["ari_vs_truth"])
            figures["late_share"].append(pd.Series(late)[labels >= 0].groupby(labels).mean().max())
    return found


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.3f} ({min(values):.3f}–{max(values):.3f})"


def study(prices: Path, sectors: Path, ranks: int, out: Path) -> Record:
    k = len({line.rsplit(",", 1)[1] for line in sectors.read_text().splitlines()[1:]})
    common = ["cluster", prices, "--truth", sectors]
    runs = [summary_of([*common, "--k", k, "--seed", seed], out, ranks) for seed in range(5)]
    automatic = summary_of(common, out, ranks)
    return {
        "prices": prices.name,
        "n": automatic["n"],
        "sectors": k,
        "ari": [run["ari_vs_truth"] for run in runs],
        "passes": [run["passes"] for run in runs],
        "automatic_k": automatic["k"],
        "levels": automatic["rank"]["levels"],
        "late_listings": late_listings(prices, ["--truth", sectors, "--k", k], ranks, out),
        "commit": automatic["provenance"]["commit"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds NAME_prices.csv and NAME_sectors.csv")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--record", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        markets = [
            study(
                path.with_name(path.name.replace("_sectors", "_prices")),
                path,
                arguments.ranks,
                Path(out),
            )
            for path in sorted(arguments.folder.glob("*_sectors.csv"))
        ]
    rows = [
        [
            m["prices"],
            m["n"],
            m["sectors"],
            spread(m["ari"]),
            max(m["passes"]),
            f"{m['automatic_k']} of {m['levels']}",
            *(
                f"{spread(late['ari'])}; {max(late['late_share']):.0%}"
                for late in m["late_listings"].values()
            ),
        ]
        for m in markets
    ]
    headings = ["Prices", "n", "Sectors", "ARI, 5 seeds", "Most passes", "`--k auto`"]
    print(table([*headings, "A third late: ARI; fullest cluster", "The same by TPDM"], rows))
    if arguments.record:
        write_record(arguments.record, {"markets": markets})


if __name__ == "__main__":
    main()
