"""RcppML's sparse benchmark matrix, in shape and density:  counts.py COLUMNS FILE.h5"""

import sys

import h5py
import numpy as np
import scipy.sparse as sp


def counts(m: int, n: int) -> sp.csr_matrix:
    """Poisson counts from 20 sparse factors, a sixth of them not zero."""
    rng = np.random.default_rng(0)
    w, h = rng.gamma(0.5, 1, (m, 20)), rng.gamma(0.5, 1, (20, n))
    h *= 0.185 / (w.mean(0) @ h.mean(1))
    strips = [sp.csr_matrix(rng.poisson(rows @ h), dtype=np.float32) for rows in np.split(w, 10)]
    return sp.vstack(strips, "csr")


def csr_datasets(matrix: sp.csr_matrix, group: str = "A") -> dict[str, object]:
    return {
        f"{group}/{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")
    }


if __name__ == "__main__":
    with h5py.File(sys.argv[2], "w") as file:
        file.update(csr_datasets(counts(5000, int(sys.argv[1]))))
