"""Times a window of both measures in `symnmf monitor` and in the published notebook's loop.

Run it with a Python that has PyTorch and h5py. Both sides read the same returns.
"""

import argparse
import ast
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch

from harness import ROOT, call, hardware, summary_of, write_record

WINDOW, STRIDE, K = 2000, 40, 24


def notebook_functions(published: Path) -> dict[str, Any]:
    """The notebook's own functions and settings, without running its experiment."""
    sys.path.insert(0, str(published))
    from adaptgrow import AdaptGrow

    notebook = json.loads((published / "notebooks" / "clustering_through_time.ipynb").read_text())
    scope = {"torch": torch, "np": np, "AdaptGrow": AdaptGrow}
    for cell in notebook["cells"]:
        source = "".join(cell["source"]) if cell["cell_type"] == "code" else ""
        for node in ast.parse(source).body:
            setting = isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
            if setting or isinstance(node, ast.FunctionDef):
                exec(compile(ast.Module([node], []), "notebook", "exec"), scope)
    return scope


def published_seconds(returns: np.ndarray, arguments: argparse.Namespace) -> list[float]:
    notebook = notebook_functions(arguments.published)
    torch.set_num_threads(arguments.cores)
    seconds = []
    for start in range(0, 3 * STRIDE, STRIDE):
        began = time.perf_counter()
        window = torch.from_numpy(returns[:, start : start + WINDOW])
        for estimate in ("corr_matrix", "tpdm_matrix"):
            notebook["symnmf_factorize"](notebook[estimate](window), K).argmax(1)
        seconds.append(time.perf_counter() - began)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("published", type=Path, help="a copy of NVIDIA/SymNMF-factors")
    parser.add_argument("-n", type=int, default=4000)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--record", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        path = work / "returns.h5"
        call(["generate", "-n", arguments.n, "-T", WINDOW + 29 * STRIDE, "-o", path])
        deck = ["--config", ROOT / "inputs" / "stream.toml", "--k", K, "--resource", "cpu"]
        run = summary_of(["monitor", path, *deck], work / "out", arguments.cores)
        with h5py.File(path) as file:
            returns = file["returns"][:]
    ours = run["seconds"]["total"] / run["windows"]
    theirs = published_seconds(returns, arguments)
    ratio = float(np.median(theirs)) / ours
    print(f"n = {arguments.n}, {hardware(run['provenance'])}")
    print(f"symnmf     {ours:7.3f} s a window (the whole run of {run['windows']} windows)")
    print(f"published  {np.median(theirs):7.3f} s a window (median of {len(theirs)})")
    print(f"symnmf is {ratio:.0f} times as fast")
    if arguments.record:
        figures = {"n": arguments.n, "symnmf": ours, "published": theirs, "ratio": ratio}
        provenance = run["provenance"] | {"arguments": None, "deck": None}
        write_record(arguments.record, {**figures, "provenance": provenance})


if __name__ == "__main__":
    main()
