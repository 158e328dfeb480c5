"""Times `symnmf factor` and the published AdaptGrow on the same planted |Pearson| matrix.

Run it with a Python that has PyTorch and h5py.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import torch

from harness import ROOT, Record, call, hardware, summary_of, write_record


def relative_error(matrix: np.ndarray, loadings: np.ndarray) -> float:
    """In FP64, a slab at a time."""
    h = loadings.astype(np.float64)
    misfit = total = 0.0
    for start in range(0, len(h), 1000):
        slab = matrix[start : start + 1000].astype(np.float64)
        misfit += float(np.sum((slab - h[start : start + 1000] @ h.T) ** 2))
        total += float(np.sum(slab**2))
    return misfit / total


def solve_published(s: torch.Tensor, lr: float, iterations: int) -> tuple[torch.Tensor, int, float]:
    """From a scale-matched start: the loadings, the steps and their seconds."""
    from adaptgrow import AdaptGrow

    torch.manual_seed(0)
    start = torch.rand(len(s), 24, device=s.device)
    start *= (s.norm() / (start.T @ start).norm()).sqrt()
    solver = AdaptGrow(lr=lr, entry_frac=1.0, max_iter=iterations, verbose=False)
    began = time.perf_counter()
    loadings = solver.optimize(s, 24, H0=start)
    return loadings, solver.n_iters_, time.perf_counter() - began


def run_published(matrix: np.ndarray, arguments: argparse.Namespace) -> Record:
    sys.path.insert(0, str(arguments.published))
    torch.set_num_threads(arguments.cores)
    loadings, steps, seconds = solve_published(
        torch.from_numpy(matrix), arguments.lr, arguments.iterations
    )
    return {
        "seconds": seconds,
        "iterations": steps,
        "lr": arguments.lr,
        "error": relative_error(matrix, loadings.numpy()),
        "torch": torch.__version__,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("published", type=Path, help="the folder that holds the adaptgrow package")
    parser.add_argument("-n", type=int, default=16000)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--lr", type=float, default=0.1)
    parser.add_argument("--iterations", type=int, default=400)
    parser.add_argument("--record", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        deck = ROOT / "inputs" / "correlation.toml"
        call(
            ["matrix", f"planted:{arguments.n}", "--config", deck, "-o", work / "S.h5"],
            arguments.cores,
        )
        solve = ["factor", work / "S.h5", "--k", 24, "--resource", "cpu"]
        runs = [summary_of(solve, work / "out", arguments.cores) for _ in range(5)]
        with h5py.File(work / "S.h5") as stored, h5py.File(work / "out" / "result.h5") as result:
            matrix, loadings = stored["S"][:], result["H"][:]
    times = sorted(run["seconds"]["solve"] for run in runs)
    ours = {key: runs[0][key] for key in ("passes", "relative_error", "ari_vs_truth")}
    ours.update(seconds=times[2], all_seconds=times, error=relative_error(matrix, loadings))
    theirs = run_published(matrix, arguments)
    ratio = theirs["seconds"] / ours["seconds"]
    print(f"n = {arguments.n}, {hardware(runs[0]['provenance'])}; errors recomputed in FP64")
    print(
        f"symnmf     {ours['seconds']:8.3f} s  {ours['passes']:4} passes  error {ours['error']:.9f}  (median of 5)"
    )
    print(
        f"published  {theirs['seconds']:8.3f} s  {theirs['iterations']:4} passes  error {theirs['error']:.9f}"
    )
    print(f"symnmf is {ratio:.0f} times as fast")
    if arguments.record:
        record = {"n": arguments.n, "symnmf": ours, "published": theirs, "ratio": ratio}
        write_record(
            arguments.record, {**record, "provenance": runs[0]["provenance"] | {"arguments": None}}
        )


if __name__ == "__main__":
    main()
