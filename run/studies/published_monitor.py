"""Times a window of both measures in `monitor` and in the published notebook's loop, on the same
returns. PEER is a copy of NVIDIA/SymNMF-factors. It needs PyTorch."""

import ast
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harness import STREAM, Lab, Rows, timed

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


def study(lab: Lab, peer: Path, n: int = 4000) -> Rows:
    path, notebook = lab.work / "returns.h5", notebook_functions(peer)
    lab.call("generate", "-n", n, "-T", WINDOW + 29 * STRIDE, "-o", path)
    run = lab.run("monitor", path, *STREAM, "--k", K, "--resource", "cpu")
    returns = torch.from_numpy(lab.dataset("returns", path))
    torch.set_num_threads(lab.ranks)

    def window(start: int) -> None:
        for estimate in ("corr_matrix", "tpdm_matrix"):
            notebook["symnmf_factorize"](
                notebook[estimate](returns[:, start : start + WINDOW]), K
            ).argmax(1)

    ours = run["seconds"]["total"] / run["windows"]
    theirs = np.median([timed(window, at * STRIDE)[0] for at in range(3)])
    yield {"n": n, "symnmf, s a window": ours, "published": theirs, "ratio": theirs / ours}
