"""Times `nmf` and `svd` beside scikit-learn, SciPy and RcppML, each on one core.

Our time runs from opening the file to the end of the solve. Theirs starts with the matrix in memory.
`run/setup.sh peers` installs RcppML.
"""

import argparse
import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io
import scipy.sparse as sp
import sklearn
from scipy.sparse.linalg import svds
from sklearn.decomposition import NMF
from threadpoolctl import threadpool_limits

from counts import counts, save_csr
from harness import Record, hardware, summary_of, table, write_record

RCPPML = """
suppressMessages({library(Matrix); library(RcppML)}); setRcppMLthreads(1)
a <- commandArgs(TRUE); size <- as.numeric(a[-1]); from <- file(a[1], "rb")
A <- new("dgCMatrix", Dim = as.integer(size[1:2]), p = readBin(from, "integer", size[2] + 1),
         i = readBin(from, "integer", size[3]), x = readBin(from, "double", size[3]))
s <- system.time(fit <- nmf(A, size[4], maxit = size[5], tol = size[6], seed = size[7], verbose = FALSE))
w <- fit$w %*% diag(fit$d)
cat(s[[3]], 1 + (sum(crossprod(w) * tcrossprod(fit$h)) - 2 * sum(crossprod(w, A) * fit$h)) / sum(A@x^2))
"""
EXPORT = """
suppressMessages(library(Matrix)); a <- commandArgs(TRUE); x <- get(load(a[1]))
writeMM(as(as(x, "CsparseMatrix"), "generalMatrix"), a[2])
"""


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


class Study:
    def __init__(self, work: Path) -> None:
        self.work, self.path = work, work / "A.h5"
        self.provenance: Record = {}

    def use(self, matrix: Any) -> None:
        self.a = matrix
        if sp.issparse(matrix):
            save_csr(self.path, matrix)
            return
        with h5py.File(self.path, "w") as file:
            file["A"] = matrix

    def ours(self, command: str, *options: object, ranks: int = 1, repeats: int = 3) -> Record:
        line = [command, self.path, *options]
        runs = [summary_of(line, self.work / "out", ranks) for _ in range(repeats)]
        for run in runs:
            run["time"] = run["seconds"]["load"] + run["seconds"]["solve"]
        self.provenance = runs[0]["provenance"]
        return sorted(runs, key=lambda run: run["time"])[repeats // 2]

    def scikit(self, k: int, iterations: int, **options: Any) -> tuple[float, float]:
        """Its seconds and its loss."""
        model = NMF(k, init="random", max_iter=iterations, tol=0, random_state=0, **options)
        return timed(lambda: model.fit(self.a))[0], float(model.reconstruction_err_) ** 2 / 2

    def rcppml(self, k: int, iterations: int, tol: float = 1e-30, seed: int = 1) -> list[float]:
        """Its seconds and its relative error."""
        columns, path = sp.csc_matrix(self.a, dtype=float), self.work / "A.bin"
        path.write_bytes(
            b"".join(x.tobytes() for x in (columns.indptr, columns.indices, columns.data))
        )
        sizes = map(str, (*columns.shape, columns.nnz, k, iterations, tol, seed))
        text = subprocess.check_output(["Rscript", "-e", RCPPML, path, *sizes], text=True)
        return [float(word) for word in text.split()]

    def squared_error(self, case: str, k: int, with_rcppml: bool = True) -> Record:
        line = ("nmf", "--k", k, "--max-iter", 20, "--tol", 0)
        one, two = self.ours(*line), self.ours(*line, ranks=2)
        seconds, loss = self.scikit(k, 20)
        entries = self.a.nnz if sp.issparse(self.a) else self.a.size
        return {
            "case": case,
            "seconds": one["time"],
            "error": one["relative_error"],
            "GFLOP/s": 4 * entries * k * 20 / one["seconds"]["solve"] / 1e9,
            "two ranks' speed-up": one["time"] / two["time"],
            "scikit-learn": [seconds, one["relative_error"] * loss / one["loss"]],
            "RcppML": self.rcppml(k, 20) if with_rcppml else None,
        }

    def divergence(self) -> Record:
        seconds, loss = self.scikit(20, 60, solver="mu", beta_loss="kullback-leibler")
        line = ("nmf", "--k", 20, "--loss", "kl", "--tol", 0, "--max-iter")
        run = self.ours(*line, 20, repeats=1)
        return {
            "case": "KL, 20 iterations to their 60",
            "seconds": run["time"],
            "error": run["loss"],
            "scikit-learn": [seconds, loss],
        }

    def triplets(self) -> Record:
        run = self.ours("svd", "--k", 10)
        seconds, _ = timed(lambda: svds(self.a, 10, random_state=0))
        exact = np.sort(svds(self.a.astype(float), 10, random_state=0)[1])[::-1]
        error = np.abs(run["singular_values"] / exact - 1).max()
        return {"case": "SVD, k = 10", "seconds": run["time"], "error": error, "svds": seconds}

    def real(self, path: Path, k: int) -> Record:
        """Both at their defaults; the mean of five seeds."""
        subprocess.run(
            ["Rscript", "-e", EXPORT, path, self.work / "A.mtx"],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        self.use(scipy.io.mmread(self.work / "A.mtx").tocsr().astype(float))
        runs = [self.ours("nmf", "--k", k, "--seed", seed, repeats=1) for seed in range(5)]
        return {
            "case": f"{path.stem}, k = {k}",
            "seconds": np.mean([run["time"] for run in runs]),
            "error": np.mean([run["relative_error"] for run in runs]),
            "RcppML": np.mean(
                [self.rcppml(k, 100, 1e-4, seed + 1) for seed in range(5)], 0
            ).tolist(),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, nargs="*", default=[], help="RcppML's data/*.rda")
    parser.add_argument("--quick", action="store_true", help="only the first case and the SVD")
    parser.add_argument("--record", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as work, threadpool_limits(1):
        study = Study(Path(work))
        study.use(counts(5000, 10_000))
        cases = [study.squared_error("8 million, k = 20", 20), study.triplets()]
        if not arguments.quick:
            cases += [study.squared_error("8 million, k = 64", 64), study.divergence()]
            study.use(study.a.toarray())
            cases.append(study.squared_error("dense, k = 20", 20, with_rcppml=False))
            study.use(counts(5000, 40_000))
            cases.append(study.squared_error("33 million, k = 20", 20))
        cases += [study.real(path, 10) for path in arguments.real]
    keys = list(dict.fromkeys(key for case in cases for key in case))[1:]
    cells = [
        [" ".join(f"{x:.6g}" for x in np.ravel(case.get(key) or [])) for key in keys]
        for case in cases
    ]
    print(
        table(["", *keys], [[case["case"], *row] for case, row in zip(cases, cells, strict=True)])
    )
    if arguments.record:
        facts = {"hardware": hardware(study.provenance), "commit": study.provenance["commit"]}
        write_record(
            arguments.record, facts | {"scikit-learn": sklearn.__version__, "cases": cases}
        )


if __name__ == "__main__":
    main()
