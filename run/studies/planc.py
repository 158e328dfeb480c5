"""Times `factor` and PLANC's two SymNMF solvers on one planted |Pearson| matrix, on one core, since
PLANC needs a square grid of ranks. PROGRAM is the `dense_distnmf` of a build of ramkikannan/planc.
It gets ever more iterations, until its error is within 5% of ours. Neither time includes reading."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np

from harness import PEARSON, Lab, Rows

K, CLOSE_ENOUGH, MOST_ITERATIONS = 24, 1.05, 320
SOLVERS = {"ANLS": 2, "Gauss-Newton": 7}


def relative_error(s: np.ndarray, h: np.ndarray) -> float:
    return float(np.square(s - h @ h.T).sum() / np.square(s).sum())


def study(lab: Lab, program: Path, n: int = 4000) -> Rows:
    lab.ranks = lab.threads = 1
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    lab.call("matrix", f"planted:{n}", *PEARSON, "-o", path := lab.work / "S.h5")
    s = lab.dataset("S", path).astype(float)
    s.tofile(raw := lab.work / "S.bin")
    ours = np.median([lab.run("factor", path, "--k", K)["seconds"]["solve"] for _ in range(5)])
    least = relative_error(s, lab.dataset("H").astype(float))
    yield {"solver": "symnmf", "n": n, "seconds": ours, "error": least}
    for name, number in SOLVERS.items():
        iterations, error = 5, np.inf
        while error > CLOSE_ENOUGH * least and iterations < MOST_ITERATIONS:
            iterations *= 2
            line = [program, "-a", number, "--symm", 0, "-i", raw, "-d", f"{n} {n}", "-p", "1 1"]
            line += ["-k", K, "-t", iterations, "-o", lab.work / "planc"]
            printed = subprocess.check_output(list(map(str, line)), text=True)
            error = relative_error(s, np.fromfile(lab.work / "planc_H").reshape(K, n).T)
        seconds = float(re.findall(r"NMF took (\S+) secs", printed)[0])
        yield {
            "solver": f"PLANC, {name}",
            "n": n,
            "seconds": seconds,
            "error": error,
            "iterations": iterations,
            "over ours": seconds / ours,
        }
