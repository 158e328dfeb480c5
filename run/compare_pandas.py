"""Times the loading of a wide CSV of prices, beside pandas.read_csv, and at ten times the width."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from harness import summary_of, table, write_record

DAYS = 2500


def write_prices(path: Path, instruments: int) -> None:
    """500 random walks, repeated across the page."""
    walks = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, (DAYS, 500)).cumsum(0))
    with path.open("w") as out:
        out.write("date," + ",".join(f"S{i}" for i in range(instruments)) + "\n")
        for day, prices in zip(pd.bdate_range("2010-01-04", periods=DAYS), walks, strict=True):
            cells = "".join(f",{price:.4f}" for price in prices)
            out.write(f"{day:%Y-%m-%d}{cells * (instruments // 500)}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    seconds: dict[str, list[float]] = {"symnmf 5000": [], "pandas 5000": [], "symnmf 50000": []}
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for instruments in (5000, 50000):
            path = work / "prices.csv"
            write_prices(path, instruments)
            for _ in range(3):
                run = summary_of(["pca", path, "--k", 1, "--passes", 2], work / "out")
                seconds[f"symnmf {instruments}"].append(run["seconds"]["load"])
                if instruments == 5000:
                    began = time.perf_counter()
                    pd.read_csv(path, index_col=0)
                    seconds["pandas 5000"].append(time.perf_counter() - began)
    best = {name: min(times) for name, times in seconds.items()}
    rows = [
        [name, f"{value:.2f}", f"{value / best['symnmf 5000']:.2f}"] for name, value in best.items()
    ]
    print(table(["Reader, instruments", "Best of 3 (s)", "Ratio"], rows))
    if arguments.record:
        write_record(
            arguments.record,
            {"seconds": seconds, "pandas": pd.__version__, "cpu": run["provenance"]["cpu"]},
        )


if __name__ == "__main__":
    main()
