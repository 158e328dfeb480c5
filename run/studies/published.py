"""Times `factor` and the published AdaptGrow on one planted |Pearson| matrix, and recomputes both
errors in FP64. On a GPU, both go from returns to labels instead: ours finds k, while theirs is given
it, may use TF32, and starts warm. PEER is a copy of NVIDIA/SymNMF-factors. It needs PyTorch."""

import sys
from collections.abc import Sequence

import torch
from sklearn.metrics import adjusted_rand_score

from harness import PEARSON, Lab, Rows, pick, timed


def relative_error(s: torch.Tensor, loadings: torch.Tensor) -> float:
    h, misfit, total = loadings.double(), 0.0, 0.0
    for slab, rows in zip(s.split(1000), h.split(1000), strict=True):
        misfit += float((slab - rows @ h.T).square().sum())
        total += float(slab.double().square().sum())
    return misfit / total


def solve(s: torch.Tensor, lr: float, iterations: int) -> tuple[torch.Tensor, int]:
    """From a scale-matched start: the loadings, on the host, and the steps."""
    from adaptgrow import AdaptGrow

    torch.manual_seed(0)
    start = torch.rand(len(s), 24, device=s.device)
    start *= (s.norm() / (start.T @ start).norm()).sqrt()
    solver = AdaptGrow(lr=lr, entry_frac=1.0, max_iter=iterations, verbose=False)
    return solver.optimize(s, 24, H0=start).cpu(), solver.n_iters_


def correlate(returns: torch.Tensor) -> torch.Tensor:
    z = torch.nn.functional.normalize(returns - returns.mean(1, keepdim=True))
    s = torch.mm(z, z.T).abs_()
    torch.cuda.synchronize()
    return s


def study(
    lab: Lab, peer: str, n: int = 16_000, lr: Sequence[float] = (0.1,), iterations: int = 400
) -> Rows:
    sys.path.insert(0, peer)
    torch.set_num_threads(lab.ranks)
    path, on_gpu = lab.work / "input.h5", torch.cuda.is_available()
    if on_gpu:
        lab.call("generate", "-n", n, "-o", path, ranks=1)
        runs = [lab.run("cluster", path, *PEARSON, "--resource", "gpu", ranks=1) for _ in range(3)]
        returns = torch.from_numpy(lab.dataset("returns", path)).cuda()
        torch.backends.cuda.matmul.allow_tf32 = True
        solve(correlate(returns[:2000]), 0.1, 20)
        building, s = timed(correlate, returns)
    else:
        lab.call("matrix", f"planted:{n}", *PEARSON, "-o", path)
        runs = [lab.run("factor", path, "--k", 24, "--resource", "cpu") for _ in range(5)]
        building, s = 0.0, torch.from_numpy(lab.dataset("S", path))
    ours = sorted(run["seconds"]["build"] + run["seconds"]["solve"] for run in runs)[len(runs) // 2]
    fits = {"symnmf, the median": (ours, torch.from_numpy(lab.dataset("H")), runs[0]["passes"])}
    for rate in lr:
        seconds, (loadings, steps) = timed(solve, s, rate, iterations)
        fits[f"published, lr {rate}"] = building + seconds, loadings, steps
    for name, (seconds, loadings, passes) in fits.items():
        labels = lab.dataset("labels") if seconds == ours else loadings.argmax(1)
        scores = {
            "error": relative_error(s, loadings.to(s.device)),
            "ARI": adjusted_rand_score(lab.dataset("labels", path), labels),
        }
        yield {
            "solver": name,
            **pick(runs[0], "n"),
            "seconds": seconds,
            "passes": passes,
            "over ours": seconds / ours,
        } | scores
