"""Clusters a planted sparse graph: 24 groups, with four edges in five inside a group."""

import argparse
import tempfile
from pathlib import Path

import h5py
import numpy as np
import scipy.sparse

from harness import hardware, summary_of, write_record

GROUPS = 24


def write_graph(path: Path, nodes: int, edges: int) -> None:
    rng = np.random.default_rng(0)
    first = rng.integers(nodes, size=edges)
    inside = rng.integers(nodes // GROUPS, size=edges) * GROUPS + first % GROUPS
    second = np.where(rng.random(edges) < 0.8, inside, rng.integers(nodes, size=edges))
    place = rng.permutation(nodes).astype(np.int32)
    half = scipy.sparse.csr_matrix(
        (np.ones(edges, np.float32), (place[first], place[second])), (nodes, nodes)
    )
    graph = half + half.T
    with h5py.File(path, "w") as file:
        for name in ("data", "indices", "indptr"):
            file[f"S/{name}"] = getattr(graph, name)
        file["labels"] = np.argsort(place) % GROUPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    parser.add_argument("--edges", type=int, default=20_000_000)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--record", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "graph.h5"
        write_graph(path, arguments.nodes, arguments.edges)
        run = summary_of(["factor", path, "--truth", path], Path(name) / "out", arguments.ranks)
    print(
        f"{hardware(run['provenance'])}: k = {run['k']}, ARI {run['ari_vs_truth']:.4f}, "
        f"{run['passes']} passes, {run['seconds']['total']:.0f} s, {run['peak_memory_bytes'] / 1e9:.1f} GB"
    )
    if arguments.record:
        kept = ("n", "k", "ari_vs_truth", "passes", "converged", "seconds", "peak_memory_bytes")
        figures = {"edges": arguments.edges, **{key: run[key] for key in kept}}
        write_record(
            arguments.record, {**figures, "provenance": run["provenance"] | {"arguments": None}}
        )


if __name__ == "__main__":
    main()
