"""Times `nmf` and `svd` beside scikit-learn, SciPy and RcppML, each on one core. Our time runs from
opening the file to the end of the solve; theirs starts with the matrix in memory. A pair is seconds and
the error. --real takes RcppML's data/*.rda, and `run/setup.sh peers` installs RcppML."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
from scipy.sparse.linalg import svds
from sklearn.decomposition import NMF
from threadpoolctl import threadpool_limits

from counts import counts, csr_datasets
from harness import Lab, Record, Rows, timed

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


class Case:
    def __init__(self, lab: Lab, name: str, a: Any) -> None:
        self.lab, self.name, self.a = lab, name, a
        self.path = lab.save(**(csr_datasets(a) if sp.issparse(a) else {"A": a}))

    def ours(self, command: str, *options: object, ranks: int = 1, repeats: int = 3) -> Record:
        runs = [self.lab.run(command, self.path, *options, ranks=ranks) for _ in range(repeats)]
        for run in runs:
            run["time"] = run["seconds"]["load"] + run["seconds"]["solve"]
        return sorted(runs, key=lambda run: run["time"])[repeats // 2]

    def scikit(self, k: int, iterations: int, **options: Any) -> tuple[float, float]:
        """Its seconds and its loss."""
        model = NMF(k, init="random", max_iter=iterations, tol=0, random_state=0, **options)
        return timed(model.fit, self.a)[0], float(model.reconstruction_err_) ** 2 / 2

    def rcppml(self, k: int, iterations: int, tol: float = 1e-30, seed: int = 1) -> list[float]:
        """Its seconds and its relative error."""
        columns, path = sp.csc_matrix(self.a, dtype=float), self.lab.work / "A.bin"
        path.write_bytes(
            b"".join(x.tobytes() for x in (columns.indptr, columns.indices, columns.data))
        )
        sizes = map(str, (*columns.shape, columns.nnz, k, iterations, tol, seed))
        text = subprocess.check_output(["Rscript", "-e", RCPPML, path, *sizes], text=True)
        return [float(word) for word in text.split()]

    def squared_error(self, k: int) -> Record:
        line = ("nmf", "--k", k, "--max-iter", 20, "--tol", 0)
        one, two = self.ours(*line), self.ours(*line, ranks=2)
        seconds, loss = self.scikit(k, 20)
        return {
            "case": f"{self.name}, k = {k}",
            "symnmf": [one["time"], one["relative_error"]],
            "scikit-learn": [seconds, one["relative_error"] * loss / one["loss"]],
            "RcppML": self.rcppml(k, 20) if sp.issparse(self.a) else None,
            "GFLOP/s": 4 * self.a.size * k * 20 / one["seconds"]["solve"] / 1e9,
            "two ranks' speed-up": one["time"] / two["time"],
        }

    def to_equal_loss(self, k: int) -> Record:
        """Each peer takes 20 iterations, and we take as many as reach its error."""
        seconds, loss = self.scikit(k, 20)
        peers = {
            "scikit-learn": [seconds, 2 * loss / np.square(self.a.data, dtype=float).sum()],
            "RcppML": self.rcppml(k, 20),
        }
        row: Record = {"case": f"{self.name}, k = {k}: iterations and speed-up to an equal loss"}
        for name, (seconds, error) in peers.items():
            for iterations in range(1, 100):
                line = ("nmf", "--k", k, "--tol", 0, "--max-iter", iterations)
                if self.ours(*line, repeats=1)["relative_error"] <= error:
                    row[name] = [iterations, seconds / self.ours(*line)["time"]]
                    break
        return row

    def divergence(self) -> Record:
        theirs = self.scikit(20, 60, solver="mu", beta_loss="kullback-leibler")
        run = self.ours("nmf", "--k", 20, "--loss", "kl", "--tol", 0, "--max-iter", 20, repeats=1)
        return {
            "case": "KL, 20 iterations to their 60",
            "symnmf": [run["time"], run["loss"]],
            "scikit-learn": theirs,
        }

    def triplets(self) -> Record:
        run, seconds = self.ours("svd", "--k", 10), timed(svds, self.a, 10, random_state=0)[0]
        exact = np.sort(svds(self.a.astype(float), 10, random_state=0)[1])[::-1]
        error = np.abs(run["singular_values"] / exact - 1).max()
        return {"case": "SVD, k = 10", "symnmf": [run["time"], error], "svds": seconds}

    def at_defaults(self, k: int) -> Record:
        runs = [self.ours("nmf", "--k", k, "--seed", seed, repeats=1) for seed in range(5)]
        ours = np.mean([[run["time"], run["relative_error"]] for run in runs], 0)
        theirs = np.mean([self.rcppml(k, 100, 1e-4, seed + 1) for seed in range(5)], 0)
        return {
            "case": f"{self.name}, k = {k}, five seeds",
            "symnmf": list(ours),
            "RcppML": list(theirs),
        }


def study(lab: Lab, real: Sequence[Path] = ()) -> Rows:
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with threadpool_limits(1):
        case = Case(lab, "8 million", counts(5000, 10_000))
        yield from (
            case.squared_error(20),
            case.to_equal_loss(20),
            case.squared_error(64),
            case.triplets(),
            case.divergence(),
        )
        yield Case(lab, "dense", case.a.toarray()).squared_error(20)
        yield Case(lab, "33 million", counts(5000, 40_000)).squared_error(20)
        for path in real:
            subprocess.check_output(["Rscript", "-e", EXPORT, path, lab.work / "A.mtx"])
            yield Case(
                lab, path.stem, scipy.io.mmread(lab.work / "A.mtx").tocsr().astype(float)
            ).at_defaults(10)
