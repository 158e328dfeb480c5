"""Times each kind of file on one core, at two sizes that are a factor of ten apart. The command does
little but read."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from harness import Lab, Rows, timed


def prices(instruments: int) -> pd.DataFrame:
    days = pd.bdate_range("2015-01-02", periods=1000, name="Date")
    walks = np.random.default_rng(0).normal(0, 0.01, (len(days), instruments)).cumsum(0)
    return pd.DataFrame(100 * np.exp(walks), days).round(4).add_prefix("S")


def long_table(instruments: int) -> pd.DataFrame:
    closes = prices(instruments).rename_axis(columns="ticker").stack()
    return pd.DataFrame({"Close": closes, "Adj Close": closes})


def write_folder(path: Path, instruments: int) -> None:
    path.mkdir()
    for name, closes in prices(instruments).items():
        closes.rename("Close").to_csv(path / f"{name}.csv")


def write_counts(path: Path, rows: int) -> None:
    counts = np.random.default_rng(0).poisson(0.7, (rows, 1000))
    scipy.io.mmwrite(path, scipy.sparse.coo_array(counts))


# A name, the smaller size, and what writes it.
FORMS: list[tuple[str, int, Callable[[Path, int], object]]] = [
    ("wide.csv", 500, lambda path, n: prices(n).to_csv(path)),
    (
        "wide.csv.gz",
        300,
        lambda path, n: prices(n).to_csv(path, compression={"method": "gzip", "compresslevel": 1}),
    ),
    ("long.csv", 200, lambda path, n: long_table(n).to_csv(path)),
    ("long.parquet", 200, lambda path, n: long_table(n).to_parquet(path)),
    ("wide.xlsx", 50, lambda path, n: prices(n).to_excel(path)),
    ("folder", 200, write_folder),
    ("counts.mtx", 1000, write_counts),
]


def study(lab: Lab, repeats: int = 3) -> Rows:
    lab.ranks = 1
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for name, size, write in FORMS:
        command = ["svd", "--max-passes"] if name.endswith(".mtx") else ["pca", "--passes"]
        seconds = []
        for n in (size, 10 * size):
            write(path := lab.work / f"{n}-{name}", n)
            line = [command[0], path, "--k", 1, command[1], 2]
            seconds.append(np.median([timed(lab.run, *line)[0] for _ in range(repeats)]))
        yield {
            "file": name,
            "rows or instruments": 10 * size,
            "seconds": seconds[1],
            "over a tenth of the size": seconds[1] / seconds[0],
        }
