"""Scores the default clustering of files of prices against their known sectors."""

import argparse
import statistics
import tempfile
from pathlib import Path

from harness import Record, summary_of, table, write_record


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
            f"{statistics.median(m['ari']):.3f} ({min(m['ari']):.3f}–{max(m['ari']):.3f})",
            max(m["passes"]),
            m["automatic_k"],
        ]
        for m in markets
    ]
    print(table(["Prices", "n", "Sectors", "ARI, 5 seeds", "Most passes", "`--k auto`"], rows))
    if arguments.record:
        write_record(arguments.record, {"markets": markets})


if __name__ == "__main__":
    main()
