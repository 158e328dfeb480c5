"""Times `nmf` on a .spz file of counts and on the same matrix in HDF5, and takes the peak memory of a
stream as copies of the matrix are set side by side."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp

from counts import csr_datasets
from harness import Lab, Rows, timed
from spz_files import write_sparse


def read_counts(lab: Lab, file: Path) -> sp.csr_matrix:
    """With H held at the identity, W is the matrix."""
    columns = lab.run("svd", file, "--k", 1, ranks=1)["columns"]
    line = ("--init", lab.save(H=np.eye(columns, dtype=np.float32)), "--hold-h", "--max-iter", 1)
    lab.run("nmf", file, *line, ranks=1)
    return sp.csr_matrix(lab.dataset("W"))


def study(lab: Lab, file: Path, repeats: int = 7) -> Rows:
    counts = read_counts(lab, file)
    hdf5 = lab.save(**csr_datasets(counts))
    for k in (10, 20):
        seconds = np.median(
            [
                [timed(lab.run, "nmf", path, "--k", k, ranks=1)[0] for path in (file, hdf5)]
                for _ in range(repeats)
            ],
            0,
        )
        yield {
            "k": k,
            "non-zeros": counts.nnz,
            "sum": int(counts.sum(dtype=float)),
            "seconds: .spz, HDF5": list(seconds),
            "ratio": seconds[0] / seconds[1],
        }
    for copies in (2, 8, 32):
        path = write_sparse(lab.work / "wide.spz", counts, width=256, copies=copies)
        line = ("nmf", path, "--k", 4, "--max-iter", 10, "--tol", 0, "--storage")
        stream, held = (lab.run(*line, storage, ranks=1) for storage in ("stream", "auto"))
        yield {
            "million non-zeros": counts.nnz * copies / 1e6,
            "peak MB: stream, held": [run["peak_memory_bytes"] / 1e6 for run in (stream, held)],
            "seconds to load a stream": stream["seconds"]["load"],
            "seconds a pass: stream, held": [
                run["seconds"]["solve"] / 10 for run in (stream, held)
            ],
        }
