"""What a call from Python costs beside the program's own build and solve, and whether a thousand calls
hold on to memory. It takes the last year of a CSV of dated prices, and needs the package."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

import symnmf
from harness import Lab, Rows, timed


def study(lab: Lab, prices: Path, k: int = 11) -> Rows:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    whole = pd.read_csv(prices, index_col=0, parse_dates=True)
    year = whole.iloc[-253:]
    year.to_csv(lab.work / "year.csv")

    def one_call(frame: pd.DataFrame) -> float:
        return timed(lambda: symnmf.cluster(frame, k).labels)[0]

    # pandas may keep a column in each of many blocks, which a copy joins.
    for name, frame in (("as read", year), ("in one block", year.copy())):
        own, called = [], []
        for _ in range(101):
            seconds = lab.run("cluster", lab.work / "year.csv", "--k", k, ranks=1)["seconds"]
            own.append(seconds["build"] + seconds["solve"])
            called.append(np.median([one_call(frame) for _ in range(3)]))
        yield {
            "frame": name,
            "program, s": np.median(own),
            "call, s": np.median(called),
            "ratio": np.median(np.divide(called, own)),
        }
    for number in range(1, 1101):
        one_call(whole.iloc[number % 20 :][:253])
        if number in (100, 1100):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            yield {"calls": number, "resident MB": pages * os.sysconf("SC_PAGE_SIZE") / 1e6}
