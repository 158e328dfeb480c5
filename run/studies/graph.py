"""Clusters a planted sparse graph: 24 groups, with four edges in five inside a group."""

import numpy as np
import scipy.sparse as sp

from counts import csr_datasets
from harness import Lab, Rows, pick

GROUPS = 24


def study(lab: Lab, nodes: int = 1_000_000, edges: int = 20_000_000) -> Rows:
    rng = np.random.default_rng(0)
    first = rng.integers(nodes, size=edges)
    inside = rng.integers(nodes // GROUPS, size=edges) * GROUPS + first % GROUPS
    second = np.where(rng.random(edges) < 0.8, inside, rng.integers(nodes, size=edges))
    place = rng.permutation(nodes).astype(np.int32)
    half = sp.csr_matrix(
        (np.ones(edges, np.float32), (place[first], place[second])), (nodes, nodes)
    )
    path = lab.save(**csr_datasets(half + half.T, "S"), labels=np.argsort(place) % GROUPS)
    run = lab.run("factor", path, "--truth", path)
    figures = pick(run, "n", "k", "ari_vs_truth", "passes", "converged")
    yield figures | {
        "edges": edges,
        "seconds": run["seconds"]["total"],
        "GB": run["peak_memory_bytes"] / 1e9,
    }
