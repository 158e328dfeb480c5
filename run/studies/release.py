"""Times this build beside another, such as an earlier release's. The two run at once on one core,
and each is charged its processor time. Whatever else slows the machine then slows both alike, so
ratios repeat to about 2%. A figure is the median of its repeats."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from harness import PEARSON, Lab, Rows, program

STREAM = "--measure pearson,tpdm --market keep --transform absolute --tail-index 1 --window 2000"


def seconds_together(programs: list[str], line: list[object], work: Path) -> list[float]:
    started = [
        subprocess.Popen(
            [path, *map(str, line), "-q", "-o", tempfile.mkdtemp(dir=work)],
            stderr=subprocess.DEVNULL,
        )
        for path in programs
    ]
    ends = [os.wait4(process.pid, 0) for process in started]
    if any(status != 0 for _, status, _ in ends):
        raise RuntimeError(f"{line} failed")
    return [usage.ru_utime + usage.ru_stime for _, _, usage in ends]


def study(lab: Lab, other: str, prices: Path | None = None, repeats: int = 3) -> Rows:
    lab.call("matrix", "planted:16000", *PEARSON, "-o", lab.work / "S.h5")
    lab.ranks = 1
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    cases: dict[str, list[object]] = {
        "factor, n = 16,000": ["factor", lab.work / "S.h5", "--k", 24],
        "cluster, n = 10,000": ["cluster", "planted:10000"],
        "the same by absolute Pearson": ["cluster", "planted:10000", *PEARSON],
        "the same, packed": ["cluster", "planted:10000", *PEARSON, "--storage", "packed"],
        "TPDM, n = 50,000": ["cluster", "planted:50000", "--measure", "tpdm"],
        "monitor, planted": ["monitor", "planted:1200", *STREAM.split(), "--stride", 400],
    }
    if prices:
        cases["cluster, real prices"] = ["cluster", prices]
        cases["the same at k = 11"] = ["cluster", prices, "--k", 11]
        cases["monitor, real prices"] = ["monitor", prices, "--stride", 20, "--k", 9]
    for name, line in cases.items():
        runs = [seconds_together([other, program()], line, lab.work) for _ in range(repeats)]
        theirs, ours = np.transpose(runs)
        yield {
            "case": name,
            "other, s": np.median(theirs),
            "this, s": np.median(ours),
            "ratio": np.median(ours / theirs),
        }
