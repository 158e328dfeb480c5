"""Small matrices for the tests of `nmf` and `svd`."""

import h5py
import numpy as np
import scipy.sparse as sp

from support import save


def counts(m=50, n=70, k=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.poisson(rng.gamma(0.6, 1, (m, k)) @ rng.gamma(0.6, 2, (k, n))).astype(float)


def save_sparse(path, matrix, **options):
    with h5py.File(path, "w") as file:
        for name in ("data", "indices", "indptr"):
            file.create_dataset(f"A/{name}", data=getattr(matrix, name), **options)
        file["A"].attrs.update({"shape": matrix.shape, "encoding-type": f"{matrix.format}_matrix"})
    return path


def stored(a, sparse):
    return save_sparse("A.h5", sp.csr_matrix(a)) if sparse else save("A.h5", A=a)


def product(fit):
    return fit["W"].astype(float) * fit["d"] @ fit["H"]


def ring(n):
    links = np.roll(np.eye(n), 1, 0)
    return links + links.T


NOISE = 0.04


def rank_four():
    rng = np.random.default_rng(0)
    return rng.gamma(0.6, 1, (150, 4)) @ rng.gamma(0.6, 1, (4, 60)) + np.abs(
        rng.normal(0, NOISE, (150, 60))
    )
