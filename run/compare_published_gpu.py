"""Times `symnmf cluster` and the published AdaptGrow on one GPU, from the same planted returns to
labels by |Pearson|. Run it with a Python that has PyTorch, h5py and scikit-learn.

Our time is the build and the solve, and finds k. Theirs is given k, may use TF32, and starts warm.
Both start with the returns read.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import h5py
import torch
from sklearn.metrics import adjusted_rand_score

from compare_published import solve_published
from harness import ROOT, Record, call, hardware, summary_of, write_record


def run_published(returns: torch.Tensor, truth: object, lr: float, iterations: int) -> Record:
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.cuda.synchronize()
    began = time.perf_counter()
    z = torch.nn.functional.normalize(returns - returns.mean(1, keepdim=True))
    s = torch.mm(z, z.T).abs_()
    loadings, steps, _ = solve_published(s, lr, iterations)
    labels = loadings.argmax(1).cpu()
    seconds = time.perf_counter() - began
    torch.backends.cuda.matmul.allow_tf32 = False
    misfit = total = 0.0
    for slab, rows in zip(s.split(2000), loadings.split(2000), strict=True):
        misfit += float((slab - rows @ loadings.T).double().square().sum())
        total += float(slab.double().square().sum())
    scores = {"relative_error": misfit / total, "ari_vs_truth": adjusted_rand_score(truth, labels)}
    return {"lr": lr, "seconds": seconds, "passes": steps} | scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("published", type=Path, help="the folder that holds the adaptgrow package")
    parser.add_argument("-n", type=int, default=100_000)
    parser.add_argument("--lr", type=float, nargs="+", default=[0.1, 2.0])
    parser.add_argument("--iterations", type=int, default=400)
    parser.add_argument("--record", type=Path, help="also write the figures here")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.published))
    with tempfile.TemporaryDirectory() as name:
        stored = Path(name) / "returns.h5"
        call(["generate", "-n", arguments.n, "-o", stored])
        deck = ROOT / "inputs" / "correlation.toml"
        run = summary_of(["cluster", stored, "--config", deck, "--resource", "gpu"], Path(name) / "out")
        with h5py.File(stored) as file:
            returns, truth = torch.from_numpy(file["returns"][:]).cuda(), file["labels"][:]
    ours = {key: run[key] for key in ("k", "passes", "relative_error", "ari_vs_truth")}
    ours["seconds"] = run["seconds"]["build"] + run["seconds"]["solve"]
    run_published(returns[:2000], truth[:2000], 0.1, 20)
    theirs = [run_published(returns, truth, lr, arguments.iterations) for lr in arguments.lr]
    ratio = min(each["seconds"] for each in theirs) / ours["seconds"]
    print(f"symnmf: {ours}", *(f"published: {each}" for each in theirs), sep="\n")
    print(f"symnmf is {ratio:.0f} times as fast as the faster")
    if arguments.record:
        facts = {"hardware": hardware(run["provenance"]), "commit": run["provenance"]["commit"]}
        figures = {"n": arguments.n, "symnmf": ours, "published": theirs, "ratio": ratio}
        write_record(arguments.record, facts | {"torch": torch.__version__} | figures)


if __name__ == "__main__":
    main()
