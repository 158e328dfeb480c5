"""Times a folder of one file a ticker beside a pandas loop, and the refusal of hostile files.

`run/setup.sh peers` installs GNU time, which it needs.
"""

import argparse
import os
import subprocess
import tempfile
import time
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from harness import ROOT, Record, hardware, program, summary_of, table, write_record

DAYS = 2500


def write_folder(folder: Path, files: int) -> None:
    """Links to 500 random walks, each with its own first date."""
    rng, days = np.random.default_rng(0), pd.bdate_range("2010-01-04", periods=DAYS, name="Date")
    folder.mkdir()
    for i in range(files):
        if i >= 500:
            (folder / f"S{i}.csv").hardlink_to(folder / f"S{i % 500}.csv")
            continue
        close = pd.Series(100 * np.exp(rng.normal(0, 0.01, DAYS).cumsum()), days, name="Close")
        close[i % 7 :].to_csv(folder / f"S{i}.csv", float_format="%.4f")


def pandas_loop(folder: Path) -> float:
    began = time.perf_counter()
    read = {p.stem: pd.read_csv(p, index_col=0, parse_dates=True).Close for p in folder.iterdir()}
    pd.concat(read, axis=1, sort=True)
    return time.perf_counter() - began


def refusals(work: Path) -> dict[str, list[float]]:
    """Seconds and MB, for 4 GB of rows in gzip, 1 GB in zip, and a damaged HDF5 file."""
    rows, packer = b"1,2\n" * (1 << 22), zlib.compressobj(wbits=31)
    (work / "rows.gz").write_bytes((packer.compress(rows) + packer.flush()) * 256)
    with (
        zipfile.ZipFile(work / "rows.zip", "w", zipfile.ZIP_DEFLATED) as z,
        z.open("a.csv", "w") as out,
    ):
        for _ in range(64):
            out.write(rows)
    found = {}
    for path in (
        work / "rows.gz",
        work / "rows.zip",
        ROOT / "verify/data/awkward/corrupt_header.h5",
    ):
        line = ["/usr/bin/time", "-f", "%e %M", program(), "cluster", os.fspath(path)]
        done = subprocess.run(line, capture_output=True, text=True, cwd=work)
        if done.returncode != 2:
            raise RuntimeError(f"{path} was not refused: {done.stderr}")
        seconds, kilobytes = map(float, done.stderr.split()[-2:])
        found[path.name] = [seconds, kilobytes / 1000]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    seconds: Record = {}
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for files, ranks in ((5000, 1), (5000, 2), (50_000, 1)):
            if not (folder := work / str(files)).exists():
                write_folder(folder, files)
            run = summary_of(["pca", folder, "--k", 1, "--passes", 2], work / "out", ranks)
            seconds[f"{files} files, {ranks} rank(s)"] = run["seconds"]["load"]
        seconds[f"5000 files, pandas {pd.__version__}"] = pandas_loop(work / "5000")
        refused = refusals(work)
    print(table(["Loading", "s"], [[case, f"{value:.2f}"] for case, value in seconds.items()]))
    print(table(["Refusing", "s", "MB"], [[file, *values] for file, values in refused.items()]))
    if arguments.record:
        facts = {"hardware": hardware(run["provenance"]), "commit": run["provenance"]["commit"]}
        write_record(arguments.record, facts | {"seconds": seconds, "refusals": refused})


if __name__ == "__main__":
    main()
